"""Colour images from a bag, a video or a folder; and from a bag also what its pilot did about them."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Iterator, Mapping, NamedTuple, Sequence

import cv2
import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import rotation_of, turned, yaw_of
from dronerl_core.common.messages import FINE_COLOUR
from dronerl_core.perception import colour
from dronerl_learn.monocular.dataset import Dataset
from dronerl_sim.tasks.monocular.expert import FORWARD, shares_of
from dronerl_tools.bags import foreign
from dronerl_tools.bags.flight import RecordedFlight, open_flight
from dronerl_tools.bags.reader import STORAGE_SUFFIXES

MOST_IMAGES = 6000  # of longer footage, an even sample
PERIOD = 0.19  # s; neighbouring frames teach the same
SHOWN = (320, 180)
PICTURE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
ANSWER = (0.3, 1.0)  # s after an image, in which the aircraft shows what the pilot made of it
SLOWEST = 0.4  # m/s forward, below which the pilot was not dodging


class Footage(NamedTuple):
    images: np.ndarray  # at the finest size that a model sees
    stills: list[np.ndarray]  # a few at a size for people, each of them also in `images`
    view_across: float | None  # degrees, if the footage says


def read_footage(path: Path, topic: str = "") -> Footage:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if not _is_bag(path):
        pictures = _pictures(path) if path.is_dir() or path.suffix.lower() in PICTURE_SUFFIXES else _video(path)
        return _sampled(pictures, None)
    with open_flight(path) as flight:
        topic = _colour_topic(flight, topic)
        return _sampled((image for _, image in _in_bag(flight, topic)), _view_across(flight, topic))


def piloted_dataset(bags: Sequence[Path], chosen: Mapping[str, str]) -> Dataset | None:
    """The label is the way that the aircraft went next, which suits a pilot who turns as well as one who slides."""
    images: list[np.ndarray] = []
    sideways: list[float] = []
    for path in bags:
        with open_flight(path, chosen) as flight:
            if flight.lacks("odometry"):
                raise InputError(f"{path} lacks {flight.lacks('odometry')[0]}")
            stamps = np.array([each.stamp for each in flight.odometry])
            places = np.array([each.position for each in flight.odometry])
            ours = np.array([(status.time, status.engagement) for status in flight.statuses] or [(0.0, 0)])
            count = len(images)
            for stamp, image in _in_bag(flight, _colour_topic(flight, chosen["colour"])):
                now, begin, end = np.searchsorted(stamps, stamp + np.array([0, *ANSWER])).tolist()
                if end >= len(stamps) or stamps[now] > stamp + PERIOD or np.interp(stamp, *ours.T):
                    continue
                heading = yaw_of(rotation_of(flight.odometry[now].orientation))
                ahead, left, _ = turned(places[end] - places[begin], -heading)
                if ahead > SLOWEST * max(stamps[end] - stamps[begin], PERIOD):
                    images.append(colour.resized(image, FINE_COLOUR))
                    sideways.append(FORWARD * left / ahead)
            if len(images) == count:
                raise InputError(f"{path} has no image taken while the pilot flew forward at {SLOWEST} m/s or more")
    return Dataset(np.array(images), shares_of(np.array(sideways))) if images else None


def _is_bag(path: Path) -> bool:
    files = list(path.iterdir()) if path.is_dir() else [path]
    return any(file.suffix in STORAGE_SUFFIXES or file.name in ("metadata.yaml", "bag") for file in files)


def _sampled(pictures: Iterator[np.ndarray], view_across: float | None) -> Footage:
    """Memory stays bounded: whenever a list is full, every other one goes, and so does every other one to come."""
    images: list[np.ndarray] = []
    stills: list[np.ndarray] = []
    kept_each = shown_each = 1
    for number, picture in enumerate(pictures):
        if number % kept_each == 0:
            images.append(colour.resized(picture, FINE_COLOUR))
        if number % shown_each == 0:
            stills.append(colour.resized(picture, SHOWN))
        if len(images) > MOST_IMAGES:
            images, kept_each = images[::2], 2 * kept_each
        if len(stills) > 10:
            stills, shown_each = stills[::2], 2 * shown_each
    return Footage(np.array(images), stills, view_across)


def _pictures(path: Path) -> Iterator[np.ndarray]:
    candidates = sorted(path.rglob("*")) if path.is_dir() else [path]
    files = [file for file in candidates if file.suffix.lower() in PICTURE_SUFFIXES and not file.name.startswith(".")]
    if not files:
        raise InputError(f"{path} holds no bag and no picture ({', '.join(PICTURE_SUFFIXES)})")
    for file in files[:: math.ceil(len(files) / MOST_IMAGES)]:
        yield _rgb(cv2.imread(str(file)), file)


def _video(path: Path) -> Iterator[np.ndarray]:
    video = cv2.VideoCapture(str(path.absolute()))
    skipped = max(round(video.get(cv2.CAP_PROP_FPS) * PERIOD), 1) - 1
    found, picture = video.read()
    if not found:
        raise InputError(f"{path} is not a bag, a picture or a video that OpenCV can read")
    while found:
        yield _rgb(picture, path)
        for _ in range(skipped):
            video.grab()
        found, picture = video.read()


def _rgb(picture: np.ndarray | None, source: object) -> np.ndarray:
    if picture is None:
        raise InputError(f"{source} is damaged, or is not a picture")
    return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)


def _in_bag(flight: RecordedFlight, topic: str) -> Iterator[tuple[float, np.ndarray]]:
    """From its colour topic or, where only a monocular flight's own record has colour, from that."""
    latest = -math.inf
    if not topic:
        yield from ((frame.depth.stamp, frame.colour) for frame in flight.frames() if frame.colour.size)
    for _, recorded, message in flight.bag.messages([topic]):
        stamp = foreign.stamp_of(message, recorded)
        if abs(stamp - latest) >= PERIOD:
            latest = stamp
            if hasattr(message, "format"):
                yield stamp, _rgb(cv2.imdecode(message.data, cv2.IMREAD_COLOR), f"an image on {topic}")
            else:
                size = min(message.width, SHOWN[0]), min(message.height, SHOWN[1])
                yield (
                    stamp,
                    colour.decode(message.data, message.encoding, message.width, message.height, message.step, size),
                )


def _colour_topic(flight: RecordedFlight, chosen: str) -> str:
    bag = flight.bag
    images = [
        topic for topic, stored in bag.topics.items() if stored.type in (IMAGE, COMPRESSED_IMAGE) and stored.count
    ]
    firsts = {topic: next(bag.messages([topic]))[2] for topic in images}
    fitting = [
        topic
        for topic, first in firsts.items()
        if ("depth" not in first.format.lower() if hasattr(first, "format") else first.encoding in colour.ENCODINGS)
    ]
    if chosen and chosen not in fitting:
        raise InputError(f"{chosen} does not hold colour images; these do: {', '.join(fitting) or 'none'}")
    if not chosen and len(fitting) > 1:
        raise InputError(f"{bag.path} has several colour topics: choose with --colour among {', '.join(fitting)}")
    if not fitting and not any(frame.colour.size for frame, _ in zip(flight.frames(), range(1))):
        raise InputError(f"{bag.path} holds no colour images: record them with recording.colour_topic")
    return chosen or "".join(fitting)


def _view_across(flight: RecordedFlight, topic: str) -> float | None:
    calibrations = foreign.calibrations_of(flight.bag, topic)
    return calibrations[0].view_across if len(calibrations) == 1 and calibrations[0].fx > 0 else None
