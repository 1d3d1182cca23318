"""`sensitivity.json`: what a quick check found that a model can see, and how to say it."""

import json
from collections.abc import Sequence
from statistics import median

from pydantic import BaseModel, ValidationError

from ood_monitor.errors import MonitorError
from ood_monitor.model.folder import REMEDY, Model, digest

FILE = "sensitivity.json"
_LISTED = 8


class Probe(BaseModel):
    """One gross fault on one signal, and the seconds until it was noticed; None for never."""

    fault: str  # such as "a frozen state"
    signal: str
    warns: float | None  # or stops, if that comes first
    stops: float | None


class Sensitivity(BaseModel):
    """The quick check's results."""

    basis: str  # `basis_of` the model that was checked
    wait: float  # seconds for which each fault was watched
    probes: list[Probe]


def basis_of(model: Model) -> str:
    """Hash the rest of the model, so that a check made with other thresholds is never shown."""
    files = {name: each for name, each in model.manifest.files.items() if name != FILE}
    return digest(json.dumps([files, model.manifest.rule], sort_keys=True).encode())


def read_sensitivity(model: Model) -> Sensitivity | None:
    """Return the quick check, if this very model has had one."""
    if FILE not in model.files:
        return None
    try:
        found = Sensitivity.model_validate_json(model.files[FILE])
    except ValidationError as error:
        raise MonitorError(f"{model.origin}: {FILE} is damaged. {REMEDY}") from error
    return found if found.basis == basis_of(model) else None


def sensitivity_lines(model: Model) -> list[str]:
    """Return paragraphs on what the model can see, and on where it is blind."""
    found = read_sensitivity(model)
    if found is None:
        return []
    if not found.probes:
        return ["The quick check could try no fault: the monitor stops in its own nominal data."]
    tallies = "; ".join(f"{fault}, {tally(probes)}" for fault, probes in by_fault(found).items())
    lines = [
        f"Quick check, with gross faults edited into the nominal data and no feedback. It stops "
        f"within {found.wait:.3g} s for {tallies}. `ood-monitor evaluate` finds the smallest "
        "faults, on new recordings."
    ]
    seen = {probe.signal for probe in found.probes if probe.warns}
    if blind := list(dict.fromkeys(p.signal for p in found.probes if p.signal not in seen)):
        more = f" and {len(blind) - _LISTED} more" if len(blind) > _LISTED else ""
        lines.append(
            f"Warning: it is blind to these faults on {', '.join(blind[:_LISTED])}{more}. "
            "More nominal recordings, or a larger --false-stops-per-hour, let it see more."
        )
    return lines


def by_fault(found: Sensitivity) -> dict[str, list[Probe]]:
    """Group the probes by their fault."""
    groups: dict[str, list[Probe]] = {}
    for probe in found.probes:
        groups.setdefault(probe.fault, []).append(probe)
    return groups


def tally(probes: Sequence[Probe]) -> str:
    """Write how many stopped and how soon, such as `9 of 12 (median 0.2 s)`."""
    delays = [probe.stops for probe in probes if probe.stops]
    when = f" (median {median(delays):.2g} s)" if delays else ""
    return f"{len(delays)} of {len(probes)}{when}"
