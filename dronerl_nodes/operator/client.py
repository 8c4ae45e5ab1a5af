"""A program's way into a running graph: what `engage`, `release`, `goto`, `mission` and the demo are built on."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import Any, Callable, Iterator, Sequence

from dronerl.action import FlyTo
from dronerl.srv import Engage, NarrowFence, TakeOff
from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.action import ActionClient
from rclpy.parameter import Parameter, parameter_value_to_python
from std_srvs.srv import Trigger

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import Phase, Progress, Waypoint
from dronerl_core.common.records import MissionStatus
from dronerl_core.parameters.settings import Settings
from dronerl_core.planning.status_line import how_sure, outcome_of_release
from dronerl_core.safety.messages import AircraftState, State, Status, Zone
from dronerl_nodes.ros import convert, spinning, topics
from dronerl_nodes.ros.runtime import PARAMETER_SERVER, GraphNode

GRAPHS = {"aircraft": topics.AIRCRAFT, "simulation": topics.SIMULATION}
TIMEOUT = 10.0  # real seconds for a node to answer
SEARCH_TIME = 8.0  # DDS repeats a lost announcement only after a second or more
DISCOVERY_TIME = 0.5  # after one graph is found, for another to show itself


class Unanswered(InputError):
    """The graph is not there, or has gone."""


@contextlib.contextmanager
def connect(on: str | None = None) -> Iterator[Client]:
    """To the one graph that is running, or the one that `on` names."""
    with spinning.ros_context([]):
        found = find_graphs(on)
        if len(found) > 1:
            raise InputError(
                "an aircraft and a simulation are both running: choose with --on aircraft or --on simulation"
            )
        with contextlib.closing(Client(GRAPHS[found[0]])) as client:
            client.wait_for_supervisor()
            client.follow_clock()
            if spinning.interrupted():
                raise KeyboardInterrupt
            yield client


def find_graphs(on: str | None, discovery_time: float = DISCOVERY_TIME) -> list[str]:
    scout = GraphNode("scout")

    def running() -> list[str]:
        nodes = scout.get_node_names_and_namespaces()
        return [name for name, namespace in GRAPHS.items() if ("supervisor", namespace) in nodes and on in (None, name)]

    scout.every_real(0.01, lambda: None)
    if scout.linger(lambda: running() or spinning.interrupted(), SEARCH_TIME) and on is None:
        scout.linger(lambda: len(running()) > 1, discovery_time)
    found = running()
    scout.destroy_node()
    if not found:
        if spinning.interrupted():
            raise KeyboardInterrupt
        raise Unanswered(
            f"no {on or 'flight'} is running here: launch one, with this terminal's ROS_DOMAIN_ID and DRONERL_NETWORK"
        )
    return found


class Client(GraphNode):
    """Calls the services and the action of the graph in `namespace`, and waits for each answer.

    It keeps the newest `status` and `mission`, which are None until one has come.
    """

    def __init__(self, namespace: str, simulated_time: bool = False) -> None:
        clock = [Parameter("use_sim_time", value=simulated_time)]
        super().__init__("operator", namespace, parameter_overrides=clock)
        self.graph = {namespace: name for name, namespace in GRAPHS.items()}.get(namespace, namespace)
        self.patience = TIMEOUT
        self.alive: Callable[[], bool] = lambda: True  # whoever launched the graph can tell sooner that it is gone
        self.status: Any = None
        self.mission: Any = None
        self._aircraft: Any = None
        # A reply is lost if its server has not discovered us yet. These come first, so a message on one of the topics
        # below shows that its node has.
        self._callers = {
            name: self.create_client(Trigger, name)
            for name in (topics.RELEASE, topics.PAUSE, topics.RESUME, topics.CANCEL, topics.HOME)
        }
        self._engage = self.create_client(Engage, topics.ENGAGE)
        self._take_off = self.create_client(TakeOff, topics.TAKE_OFF)
        self._narrow_fence = self.create_client(NarrowFence, topics.NARROW_FENCE)
        self._parameter_reader = self.create_client(GetParameters, f"{PARAMETER_SERVER}/get_parameters")
        self._parameter_lister = self.create_client(ListParameters, f"{PARAMETER_SERVER}/list_parameters")
        self._fly_to = ActionClient(self, FlyTo, topics.FLY_TO)
        self.subscribe(topics.AIRCRAFT_STATE, lambda message: setattr(self, "_aircraft", message))
        self.subscribe(topics.STATUS, lambda message: setattr(self, "status", convert.from_message(message)))
        self.subscribe(topics.MISSION_STATUS, lambda message: setattr(self, "mission", convert.from_message(message)))

    def close(self) -> None:
        self._fly_to.destroy()
        self.destroy_node()

    def wait_for(self, condition: Callable[[], Any], what: str) -> Any:
        """Returns the condition's value once it is true."""
        self.linger(lambda: condition() or not self.alive(), self.patience)
        if not condition():
            raise Unanswered(f"{what} did not answer")
        return condition()

    def wait_for_supervisor(self) -> Status:
        return self.wait_for(lambda: self.status, "the supervisor")

    def wait_for_mission(self) -> MissionStatus:
        """Once it knows of the current engagement."""

        def current() -> Any:
            return self.mission and self.mission.engagement == self.status.engagement and self.mission

        return self.wait_for(current, "the mission node, which needs depth and odometry,")

    def aircraft(self) -> AircraftState:
        return convert.from_message(self.wait_for(lambda: self._aircraft, "the bridge"))

    def settings(self) -> Settings:
        """Those of the launch. An empty list is not a ROS parameter, so the names come first."""
        declared = self.call(self._parameter_lister, ListParameters.Request()).result.names
        return Settings.from_values(self._read_parameters([name for name in Settings().values() if name in declared]))

    def follow_clock(self) -> None:
        if self._read_parameters(["use_sim_time"]).get("use_sim_time"):
            self.set_parameters([Parameter("use_sim_time", value=True)])
            self.wait_for(self.now, "the simulator's clock")

    def call(self, service: Any, request: Any) -> Any:
        self.wait_for(service.service_is_ready, service.srv_name)
        future = service.call_async(request)
        self.wait_for(future.done, service.srv_name)
        return future.result()

    def engage(self) -> list[str]:
        """Every reason why the computer did not get control; none if it has it now."""
        self.wait_for(self._engage.service_is_ready, "the supervisor")
        reply = self.call(self._engage, Engage.Request(stamp=self.now()))
        if not reply.accepted:
            return list(reply.refusals)
        # A status from before the request may still be on its way.
        after = self.now() + 0.1
        self.wait_for(
            lambda: self.status.engagement or (self.status.time > after and self.status.state is not State.ENGAGING),
            "the aircraft",
        )
        return [] if self.status.engagement else [self.status.summary]

    def take_off(self, confirmed: bool) -> list[str]:
        """STARTS THE MOTORS. Returns once the take-off has begun or failed; or else every reason for refusing it."""
        self.wait_for(self._take_off.service_is_ready, "the supervisor")
        refusals = self.call(self._take_off, TakeOff.Request(stamp=self.now(), confirmed=confirmed)).refusals
        after = self.now() + 0.1
        self.wait_for(lambda: refusals or self.status.time > after, "the supervisor")
        return list(refusals)

    def release(self) -> bool:
        """Whether the aircraft confirms that the pilot has control."""
        service = self._callers[topics.RELEASE]
        self.wait_for(service.service_is_ready, "the supervisor")
        service.call_async(Trigger.Request())  # The aircraft's own word is what counts, so the reply is not awaited.
        self._aircraft = None

        def confirmed() -> bool:
            telemetry = self._aircraft and self._aircraft.telemetry
            return bool(telemetry and telemetry.age < 1.0 and not telemetry.in_control)

        if not self.linger(confirmed, self.patience / 2) and self.status and self.status.state is State.HOLD:
            self.linger(confirmed, self.patience / 2)  # It is still braking.
        return confirmed()

    def trigger(self, service: str) -> Any:
        return self.call(self._callers[service], Trigger.Request())

    def pause(self) -> bool:
        return bool(self.trigger(topics.PAUSE).success)

    def resume(self) -> bool:
        return bool(self.trigger(topics.RESUME).success)

    def cancel(self) -> bool:
        """Whatever is being flown, whoever asked for it."""
        return bool(self.trigger(topics.CANCEL).success)

    def return_home(self) -> Return:
        """A refusal comes as its outcome."""
        self.wait_for_mission()
        return Return(self, self.trigger(topics.HOME).message)

    def fly_to(self, waypoints: Sequence[Waypoint]) -> Goal:
        """Returns once the goal is sent, which may be straight after `engage`. A refusal comes as its outcome."""
        self.wait_for(lambda: self.status.fence.zones or not self.status.engagement, "the supervisor")
        return self.send_goal(waypoints, self.wait_for_mission().engagement)

    def land(self) -> Goal:
        """Beneath where it is now."""
        report = self.wait_for_mission()
        return self.fly_to([dataclasses.replace(Waypoint.in_map(report.body.position, report.localization), land=True)])

    def send_goal(self, waypoints: Sequence[Waypoint], engagement: int) -> Goal:
        self.wait_for(self._fly_to.server_is_ready, "the mission node")
        request = FlyTo.Goal(waypoints=[convert.to_message(point) for point in waypoints], engagement=engagement)
        goal = Goal()
        future = self._fly_to.send_goal_async(request, feedback_callback=goal.on_feedback)
        self.wait_for(future.done, "the mission node")
        goal.on_accepted(future.result())
        return goal

    def narrow_fence(self, zones: Sequence[Zone]) -> list[str]:
        """Until the engagement ends. Returns every reason why not."""
        request = NarrowFence.Request(zones=[convert.to_message(zone) for zone in zones])
        return list(self.call(self._narrow_fence, request).refusals)

    def _read_parameters(self, names: list[str]) -> dict[str, Any]:
        reply = self.call(self._parameter_reader, GetParameters.Request(names=names))
        return dict(zip(names, map(parameter_value_to_python, reply.values)))


class Goal:
    """One FlyTo goal. `progress` is the last reported of this very goal, and stays after it has ended."""

    def __init__(self) -> None:
        self.progress: Progress | None = None

    def on_accepted(self, handle: Any) -> None:
        self._handle = handle
        self._result = handle.get_result_async()

    def on_feedback(self, message: Any) -> None:
        progress = convert.from_message(message.feedback.status.progress)
        if progress.waypoints:
            self.progress = progress

    @property
    def phase(self) -> Phase:
        return self.progress.phase if self.progress else Phase.IDLE

    @property
    def outcome(self) -> str:
        """Empty while it is being flown; then arrived, refused, cancelled, replaced or released."""
        return str(self._result.result().result.outcome) if self._result.done() else ""

    @property
    def reason(self) -> str:
        return str(self._result.result().result.reason) if self._result.done() else ""

    def cancel(self) -> None:
        self._handle.cancel_goal_async()


class Return:
    """The return that has just begun, whoever began it, as the mission reports it. It is used as a `Goal` is."""

    def __init__(self, client: Client, refusal: str = "") -> None:
        self._client, self._refusal, self._began = client, refusal, client.now()
        self._engagement = client.status.engagement

    @property
    def progress(self) -> Progress | None:
        report = self._client.mission
        return report.progress if report.time > self._began and report.progress.returning else None

    @property
    def phase(self) -> Phase:
        return self.progress.phase if self.progress else Phase.IDLE

    @property
    def outcome(self) -> str:
        return self._ending()[0]

    @property
    def reason(self) -> str:
        return self._ending()[1]

    def cancel(self) -> None:
        self._client.cancel()

    def _ending(self) -> tuple[str, str]:
        status, report = self._client.status, self._client.mission
        if self._refusal:
            return "refused", self._refusal
        if self._engagement != status.engagement:
            return outcome_of_release(status)
        if self.phase is Phase.ARRIVED:
            return "arrived", f"hovering over home, {how_sure(report.localization)}"
        if self.progress or report.time <= self._began or report.engagement != self._engagement:
            return "", ""
        return (
            ("cancelled", "hovering") if report.progress.phase is Phase.IDLE else ("replaced", "another goal was given")
        )
