"""Real ROS processes and a node that watches them, on a DDS domain of the test's own."""

import fcntl
import itertools
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from importlib.metadata import version
from pathlib import Path

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

PATIENCE = 60  # seconds; only a failing test waits this long
_KILTED = 9  # rclpy's version, from which on Fast DDS has that name throughout
_DOMAINS = itertools.count(os.getpid())


def wait_for(condition, what="the condition", timeout=PATIENCE):
    """Poll until `condition()` is true, and return it. `what` may be a function."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what() if callable(what) else what}")
        time.sleep(0.005)
    return result


def ros_args(*remaps, **parameters):
    """`ros_args("a:=b", x=1)` is `--ros-args -r a:=b -p x:=1`."""
    words = ["--ros-args"]
    for remap in remaps:
        words += ["-r", remap]
    for name, value in parameters.items():
        words += ["-p", f"{name}:={str(value).lower() if isinstance(value, bool) else value}"]
    return words


class Process(subprocess.Popen):
    """A child whose standard output and error are in `output`."""

    def __init__(self, command, log, **options):
        self._log = log
        with log.open("w") as file:
            super().__init__(list(map(str, command)), stdout=file, stderr=file, **options)

    @property
    def output(self):
        return self._log.read_text()

    def interrupt(self):
        """Press Ctrl-C, and return the exit status."""
        self.send_signal(signal.SIGINT)
        return self.wait(PATIENCE)


class Graph:
    """Starts processes and ends them. `node` spins in a thread, so tests only wait and look."""

    def __init__(self, folder):
        self.folder = folder
        self._claim, domain = _claim_domain()
        os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
        name = "FASTDDS" if int(version("rclpy").partition(".")[0]) >= _KILTED else "FASTRTPS"
        os.environ[f"{name}_DEFAULT_PROFILES_FILE"] = str(Path(__file__).with_name("dds.xml"))
        self.environment = {
            **os.environ,
            "ROS_DOMAIN_ID": str(domain),
            "ROS_HOME": str(folder / "ros_home"),
            "ROS_PYTHON_CHECK_FIELDS": "1",  # as on Humble, where messages always check types
        }
        self._processes = []
        self.context = rclpy.Context()
        rclpy.init(
            args=["--ros-args", "--disable-external-lib-logs"],
            context=self.context,
            domain_id=domain,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        self.node = rclpy.create_node("test", context=self.context, start_parameter_services=False)
        self._executor = SingleThreadedExecutor(context=self.context)
        self._executor.add_node(self.node)
        self._closing = threading.Event()
        self._spinner = threading.Thread(target=self._spin, daemon=True)
        self._spinner.start()

    def start(self, *arguments):
        """Run `ood-monitor ARGUMENTS`."""
        return self.python("-m", "ood_monitor", *arguments)

    def python(self, *arguments):
        """Run `python ARGUMENTS`."""
        log = self.folder / f"process_{len(self._processes)}.log"
        command = [sys.executable, *arguments]
        self._processes.append(Process(command, log, env=self.environment, cwd=self.folder))
        return self._processes[-1]

    def listen(self, message_type, topic, qos=1000):
        """Return a list that grows by each message on `topic`."""
        heard = []
        self.node.create_subscription(message_type, topic, lambda each: heard.append(each), qos)
        return heard

    def publisher(self, message_type, topic, qos=100):
        return self.node.create_publisher(message_type, topic, qos)

    def call(self, service_type, name, **fields):
        """Call a service, and return its response."""
        known = (client for client in self.node.clients if client.srv_name == name)
        client = next(known, None) or self.node.create_client(service_type, name)
        wait_for(client.service_is_ready, f"the service {name}")
        future = client.call_async(service_type.Request(**fields))
        wait_for(future.done, f"an answer from {name}")
        return future.result()

    def another_node(self, name):
        """Return a node with parameters, which spins beside `node`."""
        node = rclpy.create_node(name, context=self.context)
        self._executor.add_node(node)
        return node

    def between_callbacks(self, action):
        """Run `action` in the node's thread, as destroying a subscription or a service must be."""
        task = self._executor.create_task(action)
        wait_for(task.done, "the node's thread")
        return task.result()

    def close(self):
        for process in self._processes:
            # A killed process leaves its shared-memory segments behind, so ask first.
            process.send_signal(signal.SIGCONT)
            process.terminate()
        for process in self._processes:
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
            print(process.args, process.output, sep="\n")  # noqa: T201 - shown when a test fails
        self._closing.set()
        self._executor.wake()
        self._spinner.join()
        nodes = self._executor.get_nodes()
        self._executor.shutdown()
        for node in nodes:
            node.destroy_node()
        self.context.shutdown()
        self._claim.close()

    def _spin(self):
        while not self._closing.is_set():
            self._executor.spin_once(timeout_sec=0.1)


def _claim_domain():
    """Lock a domain against other test runs on this machine, until the file is closed.

    Each graph takes the next one: a killed process leaves its domain's shared memory half open.
    """
    for _ in range(60):
        domain = 40 + next(_DOMAINS) % 60
        claim = Path(tempfile.gettempdir(), f"ood_monitor_domain_{domain}.lock").open("w")  # noqa: SIM115
        try:
            fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            claim.close()
        else:
            return claim, domain
    raise RuntimeError("every test domain is in use")
