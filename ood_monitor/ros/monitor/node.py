"""The lifecycle node `ood_monitor`.

One thread scores and sends the heartbeat, so the heartbeat cannot outlive the scoring.
"""

import gc
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from threading import Event
from typing import Any, TypeVar

from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import ParameterException
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from ood_monitor.errors import MonitorError
from ood_monitor.model.folder import Model
from ood_monitor.msg import Finding as FindingMessage
from ood_monitor.ros.bond import Bond
from ood_monitor.ros.monitor.active import ActiveMonitor
from ood_monitor.ros.monitor.diagnostics import Diagnostics
from ood_monitor.ros.monitor.outbox import Outbox
from ood_monitor.ros.monitor.polling import Requests
from ood_monitor.ros.parameters import Parameters
from ood_monitor.ros.process import ros_session
from ood_monitor.ros.settings import REASON, MonitorSettings
from ood_monitor.safety.latch import Latch
from ood_monitor.safety.states import Cause, Machine, trouble
from ood_monitor.safety.states import Trigger as On
from ood_monitor.scoring.finding import DEGRADED, Explanation, Finding
from ood_monitor.scoring.scorer import Scorer

_SUCCESS = TransitionCallbackReturn.SUCCESS
Result = TypeVar("Result")


class MonitorNode(LifecycleNode):  # type: ignore[misc]
    """Says "hold" from its first moment to its last, unless an `ActiveMonitor` says "go"."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        super().__init__("ood_monitor")
        self._active: ActiveMonitor | None = None
        self._loaded: Scorer | None = None
        self._idle_reason = "The monitor is not configured."
        self.failure = ""  # why the last lifecycle transition failed
        self._options = Parameters(self, MonitorSettings, given, self._why_locked)
        self.settings = self._options.read()
        self._folder = self.settings.folder(self.get_fully_qualified_name())
        self._latch = Latch(self._folder)
        self._bond = None if self.settings.autostart else Bond(self)
        self._outbox = Outbox(self)
        self._diagnostics = Diagnostics(self, self._outbox, self._latch)
        self.declare_parameter(REASON, "", ParameterDescriptor(description="For the next reset."))
        self.create_service(Trigger, "~/reset", self._on_reset)
        refusals = self.create_subscription(FindingMessage, "~/refused", self._on_refused, 10)
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = partial(_change_or_refuse, service.callback)
        self._requests = Requests(self, refusals)
        self._beat()

    def on_configure(self, _: LifecycleState) -> TransitionCallbackReturn:
        """Load the model."""
        self._idle_reason = "The monitor is inactive."
        return self._attempt(self._load)

    def on_activate(self, _: LifecycleState) -> TransitionCallbackReturn:
        """Begin to watch, with the parameters as they are now."""
        return self._attempt(self._activate)

    def on_deactivate(self, _: LifecycleState) -> TransitionCallbackReturn:
        """Hold the robot, and latch nothing."""
        return self._rest("The monitor is inactive.")

    def on_cleanup(self, _: LifecycleState) -> TransitionCallbackReturn:
        """Drop the model."""
        return self._rest("The monitor is not configured.")

    def on_shutdown(self, _: LifecycleState) -> TransitionCallbackReturn:
        """Hold the robot, and latch nothing."""
        return self._rest("The monitor has shut down.")

    def run(self, interrupted: Event) -> None:
        """Alternate between scoring and, once a heartbeat, everything else."""
        beat_due = report_due = time.monotonic()
        while not interrupted.is_set():
            period = 1 / self.settings.heartbeat_rate
            beat_due = max(beat_due + period, time.monotonic() + period / 2)
            rest_until = beat_due
            with self._holding_on_error():
                if self._active:
                    self._active.work(until=beat_due, early=period / 4)
                    rest_until = 0.0
            if (left := rest_until - time.monotonic()) > 0:
                time.sleep(left)
            with self._holding_on_error():
                self._beat()
                self._requests.answer()
                if beat_due >= report_due:
                    report_due = max(report_due + 1, beat_due + 0.5)
                    self._report()
            self._diagnostics.log_state()

    def close(self, orderly: bool) -> None:
        """Say the last word, which is never "go"."""
        self._rest("The monitor has shut down.", orderly)
        self._outbox.flush()
        self._requests.close()
        self.destroy_node()

    def _load(self) -> None:
        self._loaded, self.settings = None, self._options.read()
        self._outbox.status.model_hash = ""
        if not (name := self.settings.model):
            raise MonitorError(
                "No model is given. Set `model` to a folder that `ood-monitor train` wrote. "
                "To see the monitor work first, run `ood-monitor demo`."
            )
        rule = self.settings.rule
        monitor = self._while_beating(lambda: Scorer(Model.load(name).with_rule(rule)))
        if monitor.model.description.tabular:
            raise MonitorError(
                f"{self.settings.model}: this model reads table columns, not topics. "
                "Give it topics with `ood-monitor connect`."
            )
        self._outbox.introduce(monitor.model.hash, monitor.detectors, monitor.model.layout.rate)
        self._loaded = monitor
        # Later collections skip what exists now, and so take microseconds and not milliseconds.
        gc.unfreeze()
        gc.collect()
        gc.freeze()

    def _activate(self) -> None:
        if self._loaded is None or self.settings != self._options.read():
            self._load()
        assert self._loaded
        latch = None if self.settings.shadow else self._latch
        if latch:
            self._while_beating(latch.begin)
        try:
            self._active = ActiveMonitor(
                self, self._loaded, self.settings, self._outbox, latch, self._folder / "incidents"
            )
        except MonitorError:
            self._while_beating(self._latch.end)
            raise

    def _attempt(self, step: Callable[[], None]) -> TransitionCallbackReturn:
        self.failure = ""
        try:
            step()
        except Exception as error:  # rclpy would swallow it
            self.failure = _explain(error)
        self._beat()
        return TransitionCallbackReturn.FAILURE if self.failure else _SUCCESS

    def _rest(self, reason: str, orderly: bool = True) -> TransitionCallbackReturn:
        active, self._active, self._loaded, self._idle_reason = self._active, None, None, reason
        self._beat()
        if active:
            active.close()
            self._while_beating(active.finish)
        if orderly:
            self._while_beating(self._latch.end)
        return _SUCCESS

    def _while_beating(self, slow: Callable[[], Result]) -> Result:
        """Do slow work while not active. A gate would take the silence for our death."""
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(slow)
            while wait([future], 1 / self.settings.heartbeat_rate).not_done:
                self._beat()
        return future.result()

    def _beat(self) -> None:
        if self._active:
            self._active.beat()
        else:
            machine = Machine(self.settings.shadow)
            failure = trouble(Cause.ERROR, self.failure) if self.failure else None
            machine.on(On.WAIT, failure, self._idle_reason)
            if self._latch.stop and not self.settings.shadow:
                machine.on(On.STOP, self._latch.stop)
            self._outbox.announce(machine)
        if self._bond:
            self._bond.beat(active=self._active is not None)

    def _report(self) -> None:
        self._requests.spin_once()
        if self._latch.problem:
            self._latch.save()
        if self._active:
            self._active.inbox.follow_graph()
        self._diagnostics.publish(self._active)

    @contextmanager
    def _holding_on_error(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # whatever it was, the robot must be held
            if self._active:
                self._active.fail(_explain(error))
            else:
                self.get_logger().error(_explain(error))

    def _why_locked(self) -> str:
        return "Deactivate the monitor first." if self._active else ""

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        reason = self.get_parameter(REASON).value or "none given"
        self.set_parameters([Parameter(REASON, value="")])
        if self._active:
            response.success, response.message = self._active.reset(reason)
        else:
            response.message = f"refused: {self.failure or self._idle_reason}"
        self.get_logger().warning(f"Reset, for the reason {reason!r}: {response.message}")
        return response

    def _on_refused(self, refusal: FindingMessage) -> None:
        known = Explanation(refusal.detail, "command", tuple(refusal.signals))
        stop = Finding(Cause.COMMAND.value, DEGRADED, known)
        if self._active:
            self._active.stop(stop)
        elif not (self._latch.stop or self.settings.shadow):
            self._latch.set(stop)


def _change_or_refuse(change: Callable[..., Any], request: Any, response: Any) -> Any:
    try:
        return change(request, response)
    except RuntimeError:  # before Kilted, rclpy's answer to a transition that does not exist
        response.success = False
        return response


def _explain(error: Exception) -> str:
    return str(error) if isinstance(error, MonitorError) else f"The node failed: {error!r}"


def run_monitor(given: Mapping[str, Any]) -> None:
    """Run the node, with `given` in place of those parameters.

    A bad model that was given ends the process. One named by a parameter leaves the node up and
    holding, for a lifecycle manager to correct.
    """
    with ros_session() as interrupted:
        try:
            node = MonitorNode(given)
        except (RuntimeError, ParameterException) as error:  # such as a misspelt QoS override
            raise MonitorError(f"ROS cannot start the node: {error}") from error
        try:
            if node.settings.autostart and node.trigger_configure() == _SUCCESS:
                node.trigger_activate()
            if node.failure and "model" in given:
                raise MonitorError(node.failure)
            node.run(interrupted)
        finally:
            node.close(orderly=interrupted.is_set())
