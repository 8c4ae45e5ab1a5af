"""Stands for a browser on another computer: it takes the view's updates and answers them, but draws nothing.

Run as a module with the page's address. When it is stopped, it prints the bandwidth as JSON.
"""

from __future__ import annotations

import argparse
import asyncio
import contextlib
import json
import signal
import time

import numpy as np
from tornado import httpclient, websocket


async def watch(address: str, operate: bool, updates: list[tuple[float, int]]) -> None:
    """Adds the time and the size of each update."""
    origin = address.rstrip("/")
    request = httpclient.HTTPRequest(f"{origin.replace('http', 'ws', 1)}/socket/stand_in", headers={"Origin": origin})
    connection = await websocket.websocket_connect(request)
    while (text := await connection.read_message()) is not None:
        updates.append((time.monotonic(), len(text)))
        update = json.loads(text)
        answer = {"seen": update["number"]}
        if operate and update["parts"].get("progress", {}).get("phase") == "flying":
            answer["action"], operate = "resume", False  # It changes nothing but who the operator is.
        await connection.write_message(json.dumps(answer))


def bandwidth(updates: list[tuple[float, int]]) -> dict[str, float]:
    times, sizes = np.array(updates).T
    sums, seconds = np.cumsum([0, *sizes]), times[-1] - times[0]
    busiest = (sums[np.searchsorted(times, times + 1.0)] - sums[:-1]).max()
    return {"mean_mbit_s": 8e-6 * sums[-1] / seconds, "peak_mbit_s": 8e-6 * busiest, "updates_s": len(times) / seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address")
    parser.add_argument("--operate", action="store_true", help="become the operator of a goal that is being flown")
    arguments = parser.parse_args()
    updates: list[tuple[float, int]] = []
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(watch(arguments.address, arguments.operate, updates))
    print(json.dumps(bandwidth(updates)))


if __name__ == "__main__":
    main()
