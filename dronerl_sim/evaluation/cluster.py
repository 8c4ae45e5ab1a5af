"""Flights on a Dask cluster, whose workers must hold the same code and the same files."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import socket
from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable, Iterator, Sequence, TypeVar

import dronerl_core
from dronerl_core.common.errors import InputError
from dronerl_core.common.resources import share_path
from dronerl_sim.evaluation.engine import ENGINE

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")

CONNECTING, AWAITING_WORKERS = 10.0, 60.0  # s
MOST_QUEUED = 2000  # flights, so that the cluster holds few results that have not been collected
PACKAGES = ("dronerl_core", "dronerl_sim", "dronerl_learn", "dronerl_tools")
INSTALLATION = "dronerl's code or shipped models"


@contextlib.contextmanager
def on_cluster(address: str | None, inputs: Sequence[str | None]) -> Iterator[None]:
    """Inside, `each_flight` flies there, if there is an address. Those of `inputs` that are files are compared."""
    if address is None:
        yield
        return
    from distributed import Client

    names = [INSTALLATION, *(name for name in inputs if name and os.path.isfile(os.path.expanduser(name)))]
    try:
        client = Client(address, timeout=CONNECTING, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--cluster: found no Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, AWAITING_WORKERS)
        except TimeoutError:
            raise InputError(f"--cluster: no worker has joined {address}; start one with `dask worker`") from None
        token = ENGINE.set(functools.partial(_on_workers, client, {name: _digest(name) for name in names}))
        try:
            yield
        finally:
            ENGINE.reset(token)


def _on_workers(client: Client, digests: dict[str, str], job: Callable[[int], T], numbers: range) -> Iterator[T]:
    import cloudpickle
    from distributed import KilledWorker

    # As bytes, so that it travels once, and is not opened by a worker that has other code.
    packed, queued = client.submit(bytes, cloudpickle.dumps(job), pure=False), deque()  # type: ignore[var-annotated]
    try:
        for number in numbers:
            queued.append(client.submit(_fly, packed, digests, number, pure=False))
            if len(queued) == MOST_QUEUED:
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()
    except KilledWorker as error:
        raise InputError(f"--cluster: workers keep dying, perhaps for want of memory: {error}") from None


def _fly(packed: bytes, digests: dict[str, str], number: int) -> Any:
    for name, digest in digests.items():
        if _digest(name) != digest:
            raise InputError(
                f"--cluster: a worker on {socket.gethostname()} has another copy of {name}, or none. "
                "Give it this one, under the same path, and restart it"
            )
    return _unpacked(packed)(number)


@functools.lru_cache(maxsize=1)
def _unpacked(packed: bytes) -> Callable[[int], Any]:
    import cloudpickle

    return cloudpickle.loads(packed)


@functools.lru_cache(maxsize=None)
def _digest(name: str) -> str:
    """As it was when this process first needed it, which is how the process goes on using it."""
    if name == INSTALLATION:
        root = Path(dronerl_core.__file__).parents[1]
        paths = [path for package in PACKAGES for path in sorted((root / package).rglob("*.py"))]
        paths += sorted(share_path("models").glob("*.onnx"))
    else:
        paths = [Path(name).expanduser()]
    digest = hashlib.sha256()
    for path in filter(Path.is_file, paths):
        with path.open("rb") as file:
            while piece := file.read(1 << 20):
                digest.update(piece)
    return digest.hexdigest()
