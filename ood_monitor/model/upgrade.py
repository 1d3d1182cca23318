"""Models of formats 1 and 2, as format 3. Nothing else knows those formats.

They hold no training data. COTD and EDSVM are kept as they are, and the forward network becomes an
ensemble of one. Each window's reach is estimated from the stored spread of the errors.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ood_monitor.model.arrays import pack, unpack
from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Floats

Arrays = dict[str, NDArray[Any]]
Fields = dict[str, Any]

_TIMES = np.array([[0.1], [0.5], [2.5]])  # format 3's windows
_EFFECT, _MARGIN, _ALONE = 0.005, 2.5, 1.25  # a small effect, as these models stopped for any
_MARGIN_ON_JOINTS = 7.0
_PEAKS = np.array([[2.5], [1.6], [1.0]])  # of each window, over its errors' upper quartile
_FORWARD = 128  # of the stored hidden units; the others belong to an inverse model
_SHARPEST = 0.05  # of the linear map's error: one network alone is trusted no further
_NOTE = (
    "Upgraded from format {}, which stored too little to check the limits or to bound the "
    "commands. Train again, or calibrate, to get those."
)


def upgrade(fields: Fields, files: Mapping[str, bytes]) -> tuple[Fields, dict[str, bytes]]:
    """Return the manifest's fields and the files of the same model in format 3."""
    layout, names = Layout.model_validate(fields["layout"]), fields["detectors"]
    old = {name: unpack(files[name]) for name in files if name.endswith(".npz")}
    new = {name: files[name] for name in ("robot.yaml", "cotd.onnx", "edsvm.pkl") if name in files}
    arrays = _sizes(old, layout)
    servos = old.get("diagnosis.npz", {}).get("servo_commands", ())
    # As in training, a robot whose readings are its joints' angles, speeds and efforts gets room.
    joints = len(servos) > len(layout.action_names) / 2 and len(arrays["steps"]) == 3 * len(servos)
    if "dynamics" in names:
        dynamics = _dynamics(old["dynamics.npz"], arrays["ranges"], layout)
        new["dynamics.npz"] = pack(dynamics | {"servo_joints": joints})
    if "regime" in names:
        new["regime.npz"] = pack(_regime(arrays["signals"], layout))
    new["calibration.npz"] = pack(arrays | _limits(old["calibration.npz"], new, names, layout))

    conditions = json.loads(files.get("conditions.json", b"[]"))
    for number, entry in enumerate(conditions, 1):
        inner = {name: files[f"condition-{number}.{name}"] for name in entry["manifest"]["files"]}
        entry["manifest"], upgraded = upgrade(entry["manifest"], inner)
        own, original = (unpack(x["dynamics.npz"])["weight0"] for x in (inner, files))
        if np.array_equal(own, original):  # made from an incident, by shifting what format 3 drops
            upgraded["calibration.npz"] = _widened(new, unpack(inner["calibration.npz"]), names)
        inner = upgraded
        new |= {f"condition-{number}.{name}": content for name, content in inner.items()}
    if conditions:
        new["conditions.json"] = json.dumps(conditions).encode()

    was = fields["calibration"]
    calibration = {
        "false_stops_per_hour": was["false_stops_per_hour"],
        "hours": was["hours"],
        "stretches": 0,
        "observed_stops": 0,
        "supported_per_hour": None,
        "hours_to_settle": was["hours_to_settle"],
        "notes": [*was["notes"], _NOTE.format(fields["format"])],
    }
    return fields | {"format": 3, "files": dict.fromkeys(new, ""), "calibration": calibration}, new


def _widened(original: Mapping[str, bytes], shifted: Arrays, names: list[str]) -> bytes:
    """Return the original's calibration, with room for the errors that a condition showed."""
    arrays, first = unpack(original["calibration.npz"]), np.flatnonzero(shifted["standard"][2])
    worst = shifted["tables"][first[names.index("dynamics")] + 1]
    peaks = np.sqrt(np.expm1(np.interp(np.log(4), *worst[::-1]))) * _PEAKS
    thresholds = arrays["thresholds"]
    thresholds[1:] = np.maximum(thresholds[1:], np.multiply.outer((1, 1.25, 1.6), peaks))
    thresholds[2, np.isinf(thresholds[3])] = np.inf  # nothing says how far those have moved
    return pack(arrays)


def _sizes(old: Mapping[str, Arrays], layout: Layout) -> Arrays:
    """Return the states' ranges and usual steps, and the mean and spread of states and commands."""
    states, signals = (
        len(layout.state_features),
        len(layout.state_features + layout.action_features),
    )
    usual, steps = np.array([np.zeros(signals), np.ones(signals)]), np.zeros(states)
    ranges = np.zeros((2, states))
    if dynamics := old.get("dynamics.npz"):
        usual[1, dynamics["columns"] % signals] = dynamics["signal_scale"]
    if regime := old.get("regime.npz"):
        usual = np.roll([regime["centre"], regime["scale"]], states, axis=1)
        steps = (regime["scale"] * regime["roughness"])[-states:]
        middle, per_half = regime["ranges"]
        ranges = middle + np.array([[-1], [1]]) / np.where(per_half > 0, per_half, np.inf)
    ranges = old["ranges.npz"]["ranges"] if "ranges.npz" in old else ranges
    return {"ranges": ranges, "signals": usual, "steps": steps}


def _dynamics(old: Arrays, ranges: Floats, layout: Layout) -> Fields:
    """Rewrite the forward model, which read *taps* (a lag and a column each), on the new inputs."""
    to_states, lags, columns = old["to_states"], old["lags"], old["columns"]
    states, size = len(to_states), len(old["floor"])
    is_state, is_next = columns < states, columns >= states + len(layout.action_features)
    is_command = ~is_state & ~is_next
    earlier = np.unique(lags[is_command & (lags > 0)])
    now, last_step = is_command & (lags == 0), bool((is_state & (lags == 1)).any())

    # With s' taken as s, the old residual is minus the predicted step.
    same = (is_state | is_next) & (columns % (states + len(layout.action_features)) == _up(states))
    blocks = [same, *(_taps(is_command & (lags == lag)) for lag in (0, *earlier))]
    blocks[1] = sum(blocks[1:])
    blocks += [-1.0 * (same & (lags == 1))] * last_step
    to_taps, first = np.vstack(blocks), size + np.arange(states + now.sum())
    to_inputs = old["linear"][:, size : size + len(old["weight0"])]
    known = 1 / (to_taps[: len(first)] @ old["linear"][:, first]).diagonal()
    scale = np.concatenate((known, np.tile(2 * known[states:], len(earlier))))
    scale = np.append(scale, known[:states]) if last_step else scale
    centre = np.pad(-old["offset"][first] * known, (0, len(scale) - len(known)))

    def on_inputs(matrix: Floats, offset: Floats) -> tuple[Floats, Floats]:
        return scale[:, None] * to_taps @ matrix, centre @ to_taps @ matrix + offset

    linear, offset = on_inputs(
        -old["linear"][:, :states] @ to_states, -old["offset"][:states] @ to_states
    )
    weight, bias = on_inputs(to_inputs, old["offset"][size : size + len(old["weight0"])])
    variances = to_states**2
    error = np.sqrt(variances.sum(axis=0))
    heads = np.zeros((old["weight2"].shape[1], 2 * states))
    heads[:states, :states], heads[size : size + states, states:] = to_states, variances / error**2
    units = slice(_FORWARD)
    layers = [
        (weight @ old["weight0"][:, units], bias @ old["weight0"][:, units] + old["bias0"][units]),
        (old["weight1"][units, units], old["bias1"][units]),
        (old["weight2"][units] @ heads, old["bias2"] @ heads + np.log([*[1] * states, *error])),
    ]
    kept = np.clip(1 + linear.diagonal() / scale[:states], 0, 1)
    adds_up = (kept[:, None] ** np.arange(max(1, round(0.2 * layout.rate)))).sum(axis=1)
    widths = np.where(ranges.any(), ranges[1] - ranges[0], 4 * scale[:states])
    arrays: Fields = {
        "lags": earlier,
        "last_step": last_step,
        "choices": old["choices"][now] if layout.discrete else np.empty(0),
        "centre": centre,
        "scale": scale,
        "linear": linear[None],
        "offset": offset[None, None],
        "members": np.ones(1),
        "bent": np.ones(states, bool),
        "usual": _SHARPEST * error,
        "bare": np.vstack((linear[: len(first)], offset)),
        "bare_usual": 3 * error + 0.1 * scale[:states],
        "effect": _EFFECT * widths / adds_up / error,
        "widths": widths,
        "repeats": np.where(old["weights"] > 0.9, 1.0, np.inf),
        "servo_span": 2,
    }
    arrays |= {
        f"servo_{name}": np.empty(0, int) for name in ("commands", "states", "sag", "unit", "brisk")
    }
    arrays |= {  # nothing is new to it
        "novelty_middle": np.zeros(1),
        "novelty_weights": np.zeros((1, 2)),
        "novelty_products": np.zeros((1, 2)),
        "novelty_lengths": np.zeros(2),
    }
    for depth, (weight, bias) in enumerate(layers):
        arrays |= {f"weight{depth}": weight[None], f"bias{depth}": bias[None, None]}
    return arrays


def _up(count: int) -> NDArray[np.intp]:
    return np.arange(count)[:, None]


def _taps(chosen: NDArray[np.bool_]) -> Floats:
    return np.eye(len(chosen))[chosen]


def _regime(signals: Floats, layout: Layout) -> Fields:
    """Judge each command's and each state's level, as the old detector did."""
    states, count = len(layout.state_features), signals.shape[1]
    mean, spread = np.roll(signals, -states, axis=1)
    return {
        "linear": np.vstack((np.zeros((states, count)), np.diag(1 / spread))),
        "offset": [-mean / spread],
        "to_poses": np.zeros((states + count, 1)),
        "pose_offset": np.zeros(1),
        "spread": np.tile(spread[: count - states], (2, 1)),
        "targets": np.zeros(count, bool),
        "columns": np.roll(np.arange(count), -states),
    }


def _limits(old: Arrays, files: Mapping[str, bytes], names: list[str], layout: Layout) -> Fields:
    """Estimate thresholds, and give `calibrate` stretches with those peaks to add to."""
    tables, (means, deviations, weights) = old["tables"], old["standard"]
    firsts = dict(zip(names, np.flatnonzero(weights), strict=True))  # each detector's own score
    noise = 1 / np.sqrt(np.maximum(_TIMES * layout.rate, 1.0))  # what is left of it in a window
    parts: list[tuple[Any, ...]] = []  # centre, signed reach, unsigned reach, effect, margin
    for name, first in firsts.items():
        if name == "cotd":
            reach = np.exp(np.interp([[8.0], [6.0], [5.0]], *tables[first, ::-1]) / 2)
            parts.append((0.0, reach, reach, 0.0, np.inf))
        elif name == "edsvm":
            reach = deviations[first] * (2 + 4 * noise)
            parts.append((means[first], reach, reach, 0.0, np.inf))
        elif name == "regime":
            reach = np.full((3, len(unpack(files["regime.npz"])["columns"])), 3.0) + 3 * noise
            parts.append((0.0, reach, reach, 0.1, np.inf))
        else:
            dynamics = unpack(files["dynamics.npz"])
            effect = np.append(dynamics["effect"], (0.0, 0.0))
            room = _MARGIN_ON_JOINTS if dynamics["servo_joints"] else _MARGIN
            # The next table is of log(1 + z^2) for the worst state: its tail says how wild z gets.
            rare = np.sqrt(np.expm1(np.interp([5.0, 7.0], *tables[first + 1, ::-1])))
            wild = max(np.prod(rare ** [0.8, 0.2]), 4.0) * noise
            signed = np.tile(0.35 + 0.6 * wild, len(effect))
            signed[:, -2] += 1.0
            parts.append((0.0, signed, 1 + 0.5 * wild, effect, np.where(effect, room, np.inf)))
    centre, signed, unsigned, effect, margin = np.dstack([np.broadcast_arrays(*x) for x in parts])
    reach, effect, margin = np.hstack((signed, unsigned)), np.tile(effect, 2), np.tile(margin, 2)
    stop = (margin if np.isfinite(margin).any() else _ALONE) * reach + effect
    typical, commands, copies = 0.3 * reach, len(layout.action_names), 5
    score = np.linspace(-1, 2, tables.shape[2])
    ranks = [(values, np.exp(-surprise)) for values, surprise in tables[[*firsts.values()]]]
    return {
        "thresholds": [typical, reach, np.minimum(reach + effect, 0.9 * stop), stop],
        "typical": typical,
        "centre": centre[0],
        "spikes": 30 * unsigned[0],
        "tables": [(score, np.minimum(0.5 * 50**-score, 1.0)), *ranks],
        "bounds": np.tile([[np.inf], [-np.inf], [np.inf]], commands),
        "followers": np.full(commands, -1),
        "peaks": [reach] * copies,
        "commands": np.full((copies, 3, commands), np.nan),
        "seconds": np.zeros(copies),
        "fold": np.zeros(copies, int),
        "usual": np.ones(copies, bool),
        "fingerprints": old["sketch"],
        "fault_names": np.empty(0, str),
        "fault_peaks": np.empty((0, *reach.shape)),
        "fault_stopped": np.empty(0, bool),
    }
