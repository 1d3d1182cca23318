"""Hard limits that the recordings stay well inside, as lines of robot.yaml, commented out."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import yaml

from ood_monitor.robot.layout import Layout
from ood_monitor.robot.tracking import followers
from ood_monitor.robot.transitions import Transitions

_MARGIN = 0.5  # of what was recorded, added to it
_SECONDS = 0.1
_HEADING = """\
# Hard limits stop the robot whatever the model has learnt. These add half of the recorded range on
# each side. Uncomment `limits:` and those that you want, and check them against the data sheet.
"""


def propose_limits(runs: Sequence[Transitions], layout: Layout) -> str:
    """Return a commented-out `limits` section, or nothing if no signal has a range."""
    seconds = max(_SECONDS, _round_up(2 / layout.rate, 1 / layout.rate))
    entries = [{**entry, "seconds": seconds} for entry in _limits(Transitions.join(runs), layout)]
    flat: dict[str, Any] = {"default_flow_style": True, "sort_keys": False, "width": math.inf}
    lines = [f"#   - {yaml.safe_dump(entry, **flat)}" for entry in entries]
    return "".join((_HEADING, "# limits:\n", *lines)) if lines else ""


def _limits(run: Transitions, layout: Layout) -> Iterator[dict[str, Any]]:
    encoding, states = layout.state_encoding, run.next_states
    turning = {*encoding.angles, *(at for each in encoding.quaternions for at in each.wxyz)}
    plain = [at for at in range(states.shape[1]) if at not in turning]
    for at in plain:
        values = states[np.isfinite(states[:, at]), at]
        if len(np.unique(values)) > 2:  # not a constant or a flag
            low, high = values.min(), values.max()
            margin = _MARGIN * (high - low)
            bounds = {
                "min": -_round_up(margin - low, margin),
                "max": _round_up(high + margin, margin),
            }
            yield {"signal": layout.state_names[at], **bounds}
    for command, at in ({} if layout.discrete else followers(states, run.actions)).items():
        distance = np.nanmax(np.abs(states[:, at] - run.actions[:, command]))
        if at in plain and distance > 0:
            names = {"signal": layout.state_names[at], "command": layout.action_names[command]}
            yield {**names, "within": _round_up((1 + 2 * _MARGIN) * distance, distance)}


def _round_up(value: float, scale: float) -> float:
    """Round to the place of the second digit of `scale`."""
    places = 1 - math.floor(math.log10(scale))
    return round(math.ceil(value * 10.0**places) / 10.0**places, places)
