"""What every node has in common: settings, clocks, topics, diagnostics and an orderly end."""

from __future__ import annotations

import contextlib
import gc
import os
import secrets
import sys
import time
from typing import Any, Callable, Mapping, Tuple

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node, PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.declare import Section
from dronerl_core.parameters.reference import declarations
from dronerl_core.parameters.settings import Settings
from dronerl_nodes.ros import convert, lockstep, spinning, topics

Diagnosis = Tuple[bytes, str, Mapping[str, Any]]
OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR

GIVING_WAY = 0.001  # s
DIAGNOSTIC_PERIOD = 1.0  # s
PARAMETER_SERVER = "supervisor"  # all nodes have the same settings, and this one shows them to `ros2 param`
_ROS_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides.")


def qos_profile(qos: topics.Qos) -> QoSProfile:
    durability = DurabilityPolicy.TRANSIENT_LOCAL if qos.durable else DurabilityPolicy.VOLATILE
    return QoSProfile(depth=qos.depth, reliability=ReliabilityPolicy.RELIABLE, durability=durability)


class _Polled(ReentrantCallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        return False


POLLED = _Polled()  # hides subscriptions from the executor, whose waking for each message costs more than taking it


class GraphNode(Node):
    """A node of the flight, or a client of it. It joins the process's one executor by itself."""

    def __init__(self, name: str, namespace: str = topics.AIRCRAFT, **options: Any) -> None:
        # Each pass of rclpy's executor visits every entity, which costs more than our callbacks do. So a node has no
        # service or event handler that it does not need.
        overrides = [Parameter("start_type_description_service", value=False), *options.pop("parameter_overrides", ())]
        options.setdefault("start_parameter_services", name == PARAMETER_SERVER)
        super().__init__(name, namespace=namespace, parameter_overrides=overrides, **options)
        self.sender = 1 + secrets.randbelow(2**31 - 1)
        self.every_real(spinning.WAKE_PERIOD, lambda: None)
        rclpy.get_global_executor().add_node(self)

    @property
    def simulated_time(self) -> bool:
        return bool(self.get_clock().ros_time_is_active)

    def now(self) -> float:
        """On the clock of the stamps."""
        if not self.simulated_time:
            return time.time()  # the same clock, without rclpy's objects around it
        seconds, nanoseconds = self.get_clock().now().seconds_nanoseconds()
        return float(seconds + nanoseconds / 1e9)

    def steady(self) -> float:
        """On a clock that cannot jump, for watchdogs."""
        return self.now() if self.simulated_time else time.monotonic()

    def every(self, period: float, callback: Callable[[], None]) -> Any:
        """A timer on the clock of `steady`."""
        return self.create_timer(period, callback) if self.simulated_time else self.every_real(period, callback)

    def every_real(self, period: float, callback: Callable[[], None]) -> Any:
        return self.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def create_publisher(self, *arguments: Any, **options: Any) -> Any:
        options.setdefault("event_callbacks", PublisherEventCallbacks(use_default_callbacks=False))
        return super().create_publisher(*arguments, **options)

    def create_subscription(self, *arguments: Any, **options: Any) -> Any:
        options.setdefault("event_callbacks", SubscriptionEventCallbacks(use_default_callbacks=False))
        return super().create_subscription(*arguments, **options)

    def publisher(self, topic: topics.Topic) -> Any:
        return self.create_publisher(convert.ros_type(topic.type), topic.name, qos_profile(topic.qos))

    def subscribe(
        self, topic: topics.Topic, callback: Callable[[Any], None], complete: bool = False, **options: Any
    ) -> Any:
        """Of a stream, the newest message from any kind of publisher; with `complete`, all that is kept or follows."""
        if topic.qos.stream and not complete:
            depth = 1 if topic.qos.durable else topic.qos.depth
            qos = QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
        else:
            qos = qos_profile(topic.qos)
        return self.create_subscription(convert.ros_type(topic.type), topic.name, callback, qos, **options)

    def give_way(self) -> None:
        """After handing a frame or a command on. The next stage is often woken on this very core, and comes first."""
        if not self.simulated_time:
            time.sleep(GIVING_WAY)

    def linger(self, done: Callable[[], object], seconds: float) -> bool:
        """Keeps callbacks running until `done()`, even after Ctrl-C. Not for use inside a callback."""
        return spinning.spin_until(done, seconds)

    def close(self) -> None:
        """Runs last, however the process ends, while messages can still be sent."""

    def destroy_node(self) -> None:
        rclpy.get_global_executor().remove_node(self)
        super().destroy_node()


class FlightNode(GraphNode):
    """Its `settings` come from ROS parameters, which cannot be changed afterwards.

    `own` is a section that only this node has, whose parameters are named after the node: `simulator.world`.
    """

    def __init__(self, name: str, own: Section | None = None, **options: Any) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True, **options)
        given = {
            key: p.value for key, p in self.get_parameters_by_prefix("").items() if not key.startswith(_ROS_PARAMETERS)
        }
        for key in given:
            self.undeclare_parameter(key)
        self.own: Any = own
        if own is not None:
            prefix = f"{name}."
            self.own = own.updated(
                {key[len(prefix) :]: given.pop(key) for key in list(given) if key.startswith(prefix)}
            )
        self.settings = Settings.from_values(given)
        self._refuse_the_wrong_graph()
        if name == PARAMETER_SERVER:
            self._declare_settings()
        self._checks: dict[str, Callable[[], Diagnosis]] = {}
        if self.simulated_time and name in lockstep.RING[:-1]:
            lockstep.join(self, name)

    def _declare_settings(self) -> None:
        summaries = {declared.name: declared.summary for declared in declarations(Settings())}
        for key, value in ros_parameters(self.settings.values()).items():
            descriptor = ParameterDescriptor(description=summaries[key], read_only=True)
            self.declare_parameter(key, value, descriptor, ignore_override=True)

    def _refuse_the_wrong_graph(self) -> None:
        autopilot = self.settings.hardware.autopilot
        if autopilot != "sim" and self.simulated_time:
            raise InputError(f"use_sim_time would stop the watchdogs of a real aircraft (autopilot:={autopilot})")
        simulated = self.get_namespace() in (topics.SIMULATION, topics.REPLAY)
        if simulated != (autopilot == "sim"):
            raise InputError(
                f"autopilot:={autopilot} cannot run in {self.get_namespace()}: "
                f"{topics.SIMULATION} and {topics.REPLAY} are for autopilot:=sim, which runs nowhere else"
            )

    def diagnose(self, name: str, check: Callable[[], Diagnosis]) -> None:
        """Puts what `check` returns on /diagnostics once a second: a level, a line of text and some values.

        diagnostic_updater would do this, but ros-base lacks it, and apt has no Humble for a Xavier.
        """
        if not self._checks:
            self._diagnostics = self.publisher(topics.DIAGNOSTICS)
            self.every(DIAGNOSTIC_PERIOD, self._publish_diagnostics)
        self._checks[name] = check

    def _publish_diagnostics(self) -> None:
        report = DiagnosticArray(header=convert.header_message(self.now(), ""))
        for name, check in self._checks.items():
            level, text, values = check()
            shown = [
                KeyValue(key=key, value=f"{value:.4g}" if isinstance(value, float) else str(value))
                for key, value in values.items()
            ]
            names = {"name": f"{self.get_name()}: {name}", "hardware_id": self.get_namespace()}
            report.status.append(DiagnosticStatus(level=level, message=text, values=shown, **names))
        self._diagnostics.publish(report)


class CompanionNode(FlightNode):
    """Shares a process with `host`, and reads its clock, so that the two never disagree about a simulated time."""

    def __init__(self, name: str, host: FlightNode) -> None:
        self._host = host
        real_time = [Parameter("use_sim_time", value=False)]
        super().__init__(name, parameter_overrides=real_time)

    def now(self) -> float:
        return self._host.now()


def ros_parameters(values: Mapping[str, Any]) -> dict[str, Any]:
    """ROS cannot tell the type of an empty list, so those are left to their default, which is empty."""
    return {key: list(value) if isinstance(value, tuple) else value for key, value in values.items() if value != ()}


def run(make_node: Callable[[], Any]) -> int:
    """Spins until a signal comes, a callback raises, or the launch that started this process is gone."""
    parent = os.getppid()
    try:
        with spinning.ros_context(), contextlib.ExitStack() as cleanup:
            node = make_node()
            cleanup.callback(node.destroy_node)
            cleanup.callback(node.close)
            gc.freeze()  # A full collection over everything imported would be a stall.
            spinning.spin_until(lambda: spinning.interrupted() or os.getppid() != parent)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0
