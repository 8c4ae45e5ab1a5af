import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings
from two_hosts import two_hosts

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

# The same examples every time, and no deadline for a first call that compiles a kernel.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """The long runs are left out of any choice of markers that does not name them."""
    chosen = config.option.markexpr
    if "exhaustive" not in chosen:
        config.option.markexpr = f"({chosen}) and not exhaustive" if chosen else "not exhaustive"


@pytest.fixture(scope="session", autouse=True)
def own_bookmarks(tmp_path_factory):
    """A test's missions must not leave theirs in the user's home."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def test_data():
    """Other people's recordings and worlds, which are not in the repository."""
    folder = os.environ.get("DRONERL_TEST_DATA", "")
    if not folder or not Path(folder).is_dir():
        pytest.skip("DRONERL_TEST_DATA does not name a folder of outside data")
    return Path(folder)


@pytest.fixture(scope="session")
def pretrained_model(tmp_path_factory):
    """The shipped head on its backbone, which comes from the hub or its cache."""
    from dronerl_core.common.errors import InputError
    from dronerl_learn.backbone import Backbone
    from dronerl_learn.monocular.shipping import join_shipped

    try:
        backbone = Backbone.pretrained()
    except InputError as error:
        pytest.skip(str(error))
    join_shipped(backbone, out := tmp_path_factory.mktemp("joined") / "pretrained.onnx")
    return out


@pytest.fixture(scope="module")
def hosts():
    with two_hosts() as prefixes:
        yield prefixes


@pytest.fixture
def node():
    """In a ROS domain of its own."""
    from harness import ros  # Most tests need no ROS.

    from dronerl_nodes.ros.runtime import GraphNode

    with ros():
        node = GraphNode("listener")
        yield node
        node.destroy_node()


@pytest.fixture
def interrupt_second_round(monkeypatch):
    """Call it with a trainer's class."""

    def patch(trainer):
        plain_round = trainer.round

        def interrupted_round(self, progress):
            if self.rounds == 1:
                os.kill(os.getpid(), signal.SIGINT)
            return plain_round(self, progress)

        monkeypatch.setattr(trainer, "round", interrupted_round)

    return patch
