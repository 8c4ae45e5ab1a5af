"""Can the model run here, and was it trained for this camera and this airframe?"""

from __future__ import annotations

from pathlib import Path

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import Intrinsics
from dronerl_core.common.records import ModelInfo
from dronerl_core.parameters.settings import Settings
from dronerl_core.policy.model import Model
from dronerl_core.policy.policy import Policy
from dronerl_tools.doctor.findings import Finding, Level, judged


def check_model(settings: Settings) -> Finding:
    """Starts it as the policy node would."""
    try:
        policy = Policy(settings)
    except InputError as error:
        return Finding(
            Level.FAIL, "model", str(error), "set flight.model and flight.provider to what this computer has"
        )
    return _running(settings, policy.provider if policy.model else "")


def check_running_model(info: ModelInfo | None, settings: Settings, intrinsics: Intrinsics | None) -> list[Finding]:
    """The policy node has accepted the parameters. Here the real camera's view takes the place of the declared one."""
    if info is None:
        return [Finding(Level.FAIL, "model", "the policy has not started", "see the launch's log")]
    findings = [_running(settings, info.provider if info.sha256 else "")]
    if info.sha256 and intrinsics is not None:
        mismatch = Model(Path(info.path)).metadata.camera_mismatch(intrinsics) if intrinsics.fx > 0 else "uncalibrated"
        fix = "check the camera's calibration, or train a model for this view (docs/training.md)"
        findings.append(judged(not mismatch, "field of view", mismatch or "within what the model was trained for", fix))
    return findings


def _running(settings: Settings, provider: str) -> Finding:
    if not provider:
        return Finding(Level.WARN, "model", "`straight` avoids nothing", "use model:=navigator")
    return Finding(Level.OK, "model", f"{settings.flight.model} on {provider}, for {settings.airframe.name}")
