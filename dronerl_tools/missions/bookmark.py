"""How far a mission has got, kept in a file, so that it survives a release, a restart and a change of battery."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_tools.missions.frame import Anchor
from dronerl_tools.missions.items import MissionPlan
from dronerl_tools.missions.options import Options


@dataclass(frozen=True)
class Bookmark:
    step: int  # the first that is not done
    origin: Anchor  # that the mission was laid out from
    offset: tuple[float, ...]  # from there to where it left the leg to that step, in the map; empty if not on a leg
    reached: int = 0  # waypoints, in earlier flights
    missed: tuple[tuple[int, float], ...] = ()  # their items' numbers, and by how many metres


class BookmarkFile:
    """One for each mission and graph. It goes by what the file says, so an edited mission starts afresh."""

    def __init__(self, plan: MissionPlan, options: Options, graph: str) -> None:
        meaning = repr((plan.axes, plan.items, dataclasses.replace(options, first=None)))
        state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
        self.path = state / "dronerl" / "missions" / f"{graph}-{hashlib.sha256(meaning.encode()).hexdigest()[:16]}.json"

    def read(self) -> Bookmark:
        try:
            saved = json.loads(self.path.read_text())
            position, *numbers = saved["origin"]
            *numbers, map_began = map(float, numbers)
            yaw, heading, latitude, longitude, height = numbers
            place = np.array(position, float).reshape(3)
            origin = Anchor(place, yaw, heading, latitude, longitude, height, map_began=map_began)
            offset = tuple(np.array(saved["offset"], float).reshape(3).tolist()) if saved["offset"] else ()
            missed = tuple((int(number), float(by)) for number, by in saved["missed"])
            return Bookmark(int(saved["step"]), origin, offset, int(saved["reached"]), missed)
        except FileNotFoundError:
            raise InputError(
                "--resume: no flight of this mission, with these options, has been left unfinished; "
                "to start part of the way, use --from N"
            ) from None
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"--resume: {self.path} cannot be read ({error}): use --from N") from None

    def write(self, bookmark: Bookmark | None) -> None:
        """Whole or not at all, since the battery may be pulled at any moment. None: nothing is left to fly."""
        if bookmark is None:
            self.path.unlink(missing_ok=True)
            return
        at = bookmark.origin
        origin = at.position.tolist(), at.yaw, at.heading, at.latitude, at.longitude, at.height, at.map_began
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_suffix(".new")
        with draft.open("w") as file:
            json.dump({**vars(bookmark), "origin": origin}, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path)
