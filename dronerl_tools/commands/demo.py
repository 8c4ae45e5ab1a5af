"""`dronerl demo`: sim.launch.py, one flight from engagement to release, and what it leaves behind."""

from __future__ import annotations

import argparse
import functools
import math
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import length
from dronerl_core.parameters.settings import PRESETS, Settings
from dronerl_core.parameters.simulator import Simulator
from dronerl_tools.common.outputs import writing
from dronerl_tools.common.overrides import add_override_arguments, flight_overrides

if TYPE_CHECKING:
    from dronerl_nodes.operator.client import Client
    from dronerl_sim.evaluation.flight import FlightResult
    from dronerl_sim.scenarios import Scenario

SPEED = 2.0
LOG = "launch.log"
PAGE_WAIT, RELOAD_TIME = 30.0, 3.0  # s


def add_arguments(parser: argparse.ArgumentParser) -> None:
    point: dict[str, Any] = {"type": float, "nargs": 3, "metavar": ("X", "Y", "Z")}
    parser.add_argument(
        "--world",
        help="thesis, slalom, forest-N, clutter, canopy, boughs, walls, or a CSV, LAS, LAZ, PLY, PCD, OBJ, STL or GLB "
        "file (forest-25)",
    )
    parser.add_argument("--movers", help="walker, van, crowd or another in docs/movers.md, or a CSV file (none)")
    parser.add_argument(
        "--start", **point, help="in the world file's coordinates, or metres east, north and up (drawn)"
    )
    parser.add_argument("--goal", **point, help="likewise (drawn)")
    parser.add_argument("--heading", type=float, nargs=1, metavar="DEGREES", help="by compass, at the start (drawn)")
    parser.add_argument("--speed", type=float, help=f"m/s ({SPEED:g})")
    parser.add_argument("--airframe", type=str.lower, choices=list(PRESETS), help="(m300)")
    parser.add_argument("--model", help="a shipped model's name, straight, or an ONNX file (navigator)")
    parser.add_argument("--no-guard", action="store_true", help="turn the obstacle guard off")
    parser.add_argument("--conditions", help="clean, thesis, field, gusty, outdoor or stereo (field)")
    parser.add_argument("--seed", type=int, help="as for `dronerl eval` (0)")
    parser.add_argument("--flight", type=int, help="which of that seed's flights in `dronerl eval` to fly (0)")
    parser.add_argument("--pace", type=float, help="1 is real time (as fast as the computer allows; 1 with --view)")
    parser.add_argument("--view", action="store_true", help="watch in a browser, and then fly on by clicking")
    parser.add_argument("--rviz", action="store_true", help="watch in RViz, if this ROS 2 has it")
    parser.add_argument("--out", type=Path, default=Path("out/demo"), metavar="DIR", help="(out/demo)")
    add_override_arguments(parser, "other parameters")


def run(arguments: argparse.Namespace) -> int:
    from dronerl_sim.evaluation.rules import fence_values
    from dronerl_tools.flying.graph_flight import simulated_graph

    values, options = _values(arguments), _options(arguments)
    settings = Settings.from_values(values)
    scenario = _scenario(options, settings, arguments.start, arguments.goal)
    if arguments.start or arguments.goal:
        start, goal = scenario.world.coordinates.to_file([scenario.start, scenario.goal]).tolist()
        options.update(start=start, goal=goal)
    out = _prepared(arguments.out)
    fence = fence_values(scenario)
    launch = {**options, **fence, **values, "recording.directory": out.resolve() / "bag", "rviz": arguments.rviz}
    launch.update(record=settings.recording.enabled, view=arguments.view)

    world, speed = Path(options.get("world", Simulator.world)).name, settings.flight.speed
    caption = f"{settings.airframe.name} in {world}, {length(scenario.goal - scenario.start):.0f} m at {speed:g} m/s"
    _describe(world, scenario)
    print(f"Launching sim.launch.py: {caption}.", flush=True)
    with simulated_graph(launch, out / LOG) as graph:
        leave_it_to_the_page = _wait_for_page(graph.client, out / LOG) if arguments.view else lambda: None
        flight, released = graph.fly(scenario, speed)
        print(_outcome(flight), flush=True)
        leave_it_to_the_page()
    _save(out, scenario, flight, caption, settings.recording.enabled)
    return 0 if flight.outcome == "arrived" and released else 1


def _wait_for_page(client: Client, log: Path) -> Callable[[], None]:
    """Gives what to call after the flight, which keeps the simulation running for as long as a page is open."""
    from dronerl_tools.view.live import PAGES
    from dronerl_tools.view.server import address_in

    pages, alive = [0], client.alive
    client.subscribe(PAGES, lambda message: pages.append(message.data))
    address = client.wait_for(lambda: address_in(log.read_text(errors="replace")), "the view")
    print(f"The view is at {address}\nThe flight starts when you open it, or in {PAGE_WAIT:g} s.", flush=True)
    client.linger(lambda: pages[-1] or not alive(), PAGE_WAIT)
    client.wait_for(alive, "the launch")

    def stay() -> None:
        if pages[-1] and alive():
            print("The page can now engage and fly it. Close the page, or press Ctrl-C, to end.", flush=True)
        while pages[-1] and alive():
            client.linger(lambda: not (pages[-1] and alive()), math.inf)
            client.linger(lambda: pages[-1] or not alive(), RELOAD_TIME)

    return stay


def _values(arguments: argparse.Namespace) -> dict[str, Any]:
    return {"flight.speed": SPEED, **flight_overrides(arguments)}


def _options(arguments: argparse.Namespace) -> dict[str, Any]:
    names = "world", "movers", "conditions", "seed", "flight", "heading", "pace"
    given = {name: getattr(arguments, name) for name in names}
    return {"pace": float(arguments.view), **{name: value for name, value in given.items() if value is not None}}


def _scenario(options: dict[str, Any], settings: Settings, start: Any, goal: Any) -> Scenario:
    """An end that is not given is the one that would have been drawn."""
    from dronerl_sim.scenarios import draw_scenario

    simulator = Simulator().updated(options)
    flight = simulator.world, settings.airframe, simulator.conditions, simulator.seed, simulator.flight
    draw = functools.partial(draw_scenario, *flight, movers=simulator.movers, speed=settings.flight.speed)
    if start and goal:
        return draw(route=(start, goal))
    drawn = draw()
    drawn_start, drawn_goal = drawn.world.coordinates.to_file([drawn.start, drawn.goal]).tolist()
    route = (start or drawn_start, goal or drawn_goal)
    return draw(route=route) if start or goal else drawn


def _describe(name: str, scenario: Scenario) -> None:
    if scenario.world.summary:
        ends = scenario.world.coordinates.to_file([scenario.start, scenario.goal])
        start, goal = (" ".join(f"{value:.2f}" for value in end) for end in ends)
        print(f"{name}: {scenario.world.summary}.\nRoute: --start {start} --goal {goal}")
    if scenario.path is None:
        print("No path that fits the airframe was found to this goal, so the flight has no pace.")


def _prepared(out: Path) -> Path:
    """An earlier demo's bag is replaced. Any other is someone's flight."""
    bag = out / "bag"
    with writing(out / LOG) as log:
        if bag.exists():
            if not log.exists():
                raise InputError(f"{bag} is not from a demo, so it is left alone: choose another --out")
            shutil.rmtree(bag)
        log.touch()
    return out


def _outcome(flight: FlightResult) -> str:
    ending = flight.outcome.replace("_", " ").capitalize()
    clearance = f", never closer than {flight.least_clearance:.2f} m to anything" if flight.least_clearance > 0 else ""
    return f"{ending} after {flight.time:.1f} s{clearance}." + (f" Reason: {flight.reason}." if flight.reason else "")


def _save(out: Path, scenario: Scenario, flight: FlightResult, caption: str, recorded: bool) -> None:
    from dronerl_sim.evaluation.picture import draw_flights
    from dronerl_sim.evaluation.results import write_results
    from dronerl_tools.report.page import write_report

    with writing(out / "flight.png") as picture:
        write_results(out, [flight], scenario.world.coordinates)
        draw_flights(picture, [(scenario, flight, caption)])
        print(f"Picture: {picture}", flush=True)
        if recorded:
            write_report(out / "bag", out / "report.html", scenario.world)
            print(f"Report:  {out / 'report.html'}\nBag:     {out / 'bag'}")
