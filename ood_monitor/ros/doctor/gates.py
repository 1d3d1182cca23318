"""`doctor`'s checks of gates and reactions: is each in the way of the commands? No ROS here."""

from collections.abc import Iterator

from ood_monitor.ros.doctor.wiring import (
    NOTE,
    OK,
    PROBLEM,
    Finding,
    Sighting,
    Topic,
    actors,
    check_qos,
    listed,
    nodes,
)


def check_gates(sighting: Sighting) -> Iterator[Finding]:
    """Report whatever keeps a command or a reaction from reaching the robot."""
    for gate, report in sorted(sighting.gates.items()):
        said = [text for key, text in report.items() if key.startswith("problem")]
        problems = [text for text in said if not text.startswith("No monitor")]  # only a note
        yield from (Finding(PROBLEM, f"{gate}: {text}") for text in problems)
        if not problems and report.get("reactions", "0") != "0":
            yield Finding(OK, f"{gate} can deliver all its reactions ({report['reactions']}).")
    for gate, source, output in _paths(sighting):
        yield from _check_path(sighting, gate, source, output)
    for label, problem in sighting.reactions:
        yield Finding(PROBLEM, problem) if problem else Finding(OK, f"{label} is in order.")


def check_command_path(sighting: Sighting, key: str) -> Iterator[Finding]:
    """Check that the commands that the model watches have come through the gate, if any."""
    topic = sighting.inputs[key]
    writers = nodes(topic.publishers)
    for gate, source, output in _paths(sighting):
        alike = {each.type_name for each in topic.publishers} & {
            each.type_name for each in (*source.publishers, *output.publishers)
        }
        if source.name == topic.name:
            yield Finding(
                PROBLEM,
                f"The monitor is wired before the gate: {topic.name} is the input of {gate}, so "
                "slowing and ramping would look like faults. Remap the monitor to the gate's "
                f"output: --ros-args -r {key}:={output.name}",
            )
        elif alike and not writers & {*sighting.gates, *nodes(output.subscribers)}:
            yield Finding(
                PROBLEM,
                f"{topic.name} comes from {listed(sorted(writers))}, not through {gate}. Send "
                f"those commands to {source.name}, and set `command_out` to {topic.name}.",
            )
    if len(writers) > 1 and not writers & sighting.gates.keys():
        yield Finding(
            NOTE,
            f"{topic.name} has duplicate publishers: {listed(sorted(writers))}. The monitor takes "
            "the latest command, so only one should publish at a time.",
        )


def _paths(sighting: Sighting) -> Iterator[tuple[str, Topic, Topic]]:
    """Yield each gate that carries commands, with its input and its output."""
    for gate, report in sorted(sighting.gates.items()):
        if report.get("command_in"):
            names = report["command_in"], report["command_out"]
            source, output = (sighting.topics.get(name, Topic(name)) for name in names)
            yield gate, source, output


def _check_path(sighting: Sighting, gate: str, source: Topic, output: Topic) -> Iterator[Finding]:
    if not source.publishers:
        yield Finding(
            PROBLEM,
            f"Nothing publishes {source.name}, the input of {gate}. Send the policy's commands "
            "there or, if only reactions stop this robot, set `command_in` to ''.",
        )
    robot = [each for each in output.subscribers if each.node not in sighting.monitors]
    yield from check_qos(output, robot)
    if not actors(robot):
        yield Finding(
            PROBLEM,
            f"No robot reads {output.name}, the output of {gate}. Set the gate's `command_out` "
            "to what the robot subscribes to.",
        )
    if others := nodes(output.publishers) - {gate}:
        yield Finding(
            PROBLEM,
            f"{output.name} has duplicate publishers: {listed(sorted(others))} can move the robot "
            f"past the gate {gate}. Send their commands to {source.name}.",
        )
