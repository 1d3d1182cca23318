"""`doctor`'s checks of what gates say of themselves, and of a reactions file. No ROS here."""

from collections.abc import Iterator

from ood_monitor.ros.doctor.wiring import OK, PROBLEM, Finding, Sighting

# `doctor` finds these for itself, and a monitor that is not running yet is only a note.
_OF_MONITORS = ("No monitor publishes", "Several monitors publish")


def check_gates(sighting: Sighting) -> Iterator[Finding]:
    """Report whatever keeps a command or a reaction from reaching the robot."""
    for gate, report in sorted(sighting.gates.items()):
        problems = [
            text
            for key, text in report.items()
            if key.startswith("problem") and not text.startswith(_OF_MONITORS)
        ]
        yield from (Finding(PROBLEM, f"{gate}: {text}") for text in problems)
        if not problems and report.get("reactions", "0") != "0":
            yield Finding(OK, f"{gate} can deliver all its reactions ({report['reactions']}).")
    for label, problem in sighting.reactions:
        yield Finding(PROBLEM, problem) if problem else Finding(OK, f"{label} can be delivered.")
