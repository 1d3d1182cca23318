"""Accepted conditions: whole models, such as one for a payload, kept inside a model's folder."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel, TypeAdapter, ValidationError

from ood_monitor.errors import MonitorError
from ood_monitor.model.folder import REMEDY, Model
from ood_monitor.model.manifest import Manifest

FILE = "conditions.json"
ORIGINAL = "original"  # the name of the condition that the model was trained in
_PREFIX = "condition-"


class Accepted(NamedTuple):
    """A condition that `adapt --add` accepted."""

    name: str
    mode: str  # the value of the description's `mode` that selects it, besides its name
    model: Model


class _Entry(BaseModel):
    name: str
    mode: str
    manifest: Manifest  # of the files `condition-N.*`, where N is the entry's number


_ENTRIES = TypeAdapter(list[_Entry])


def read_conditions(model: Model) -> list[Accepted]:
    """Return the conditions that `model` accepts besides its original one."""
    try:
        entries = _ENTRIES.validate_json(model.files.get(FILE, b"[]"))
        return [
            Accepted(entry.name, entry.mode, _inner(model, number, entry.manifest))
            for number, entry in enumerate(entries, 1)
        ]
    except (ValidationError, KeyError) as error:
        raise MonitorError(f"{model.origin}: {FILE} is damaged. {REMEDY}") from error


def without_conditions(model: Model) -> Model:
    """Return the model of the original condition alone."""
    kept = [name for name in model.files if name != FILE and not name.startswith(_PREFIX)]
    hashes = {name: model.manifest.files[name] for name in kept}
    files = {name: model.files[name] for name in kept}
    return Model(model.manifest.model_copy(update={"files": hashes}), files, model.origin)


def with_conditions(model: Model, conditions: Sequence[Accepted]) -> Model:
    """Return `model` with these conditions in place of those that it had."""
    entries = [_Entry(name=name, mode=mode, manifest=m.manifest) for name, mode, m in conditions]
    files = {FILE: _ENTRIES.dump_json(entries, indent=1)}
    for number, each in enumerate(conditions, 1):
        files |= {f"{_PREFIX}{number}.{name}": file for name, file in each.model.files.items()}
    return without_conditions(model).with_files(files)


def is_widened(condition: Model, original: Model) -> bool:
    """Say whether `condition` came from too little data, and so was made of the original."""
    own = condition.manifest
    return own.training == original.manifest.training and not own.calibration.supported_per_hour


def condition_lines(model: Model) -> list[str]:
    """Return a sentence on each accepted condition."""
    lines = []
    for name, mode, inner in read_conditions(model):
        seconds = 3600 * inner.manifest.calibration.hours
        chosen = f" `mode` selects it with the value {mode or name}." * bool(model.description.mode)
        first = f"Also accepts the condition `{name}`, from {seconds:,.0f} s of data.{chosen}"
        lines.append(" ".join([first, *inner.manifest.calibration.notes]))
    return lines


def _inner(model: Model, number: int, manifest: Manifest) -> Model:
    files = {name: model.files[f"{_PREFIX}{number}.{name}"] for name in manifest.files}
    return Model(manifest, {}, model.origin).with_files(files)
