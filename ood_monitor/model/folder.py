"""The model folder: read with every hash checked, and written atomically."""

import hashlib
import json
import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from ood_monitor.errors import MonitorError
from ood_monitor.files import atomic_output
from ood_monitor.model.arrays import Files, unpack
from ood_monitor.model.manifest import FORMAT, Manifest
from ood_monitor.model.upgrade import upgrade
from ood_monitor.paths import share_dir
from ood_monitor.robot.description import Description, parse_description
from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Floats

SHIPPED = share_dir() / "models"
MANIFEST, DESCRIPTION, CALIBRATION = "manifest.json", "robot.yaml", "calibration.npz"
EARLIER = "earlier.npz"  # the calibration before this one
PAGE = "report.html"  # for people; no hash covers it
_OWN = re.compile(
    r"(condition-\d+\.)?(manifest\.json|robot\.yaml|report\.html|cotd\.onnx|edsvm\.pkl|"
    r"(conditions|sensitivity)\.json|"
    r"(calibration|earlier|dynamics|regime|changes|ranges|diagnosis|sample)\.npz)"
)
_MAY_BE_NAN = "commands", "choices", "actions", "states", "next_states"  # no limits
REMEDY = "Copy the whole model folder again, or train it again."


@dataclass(frozen=True)
class Model:
    """A manifest and the bytes of the files that it lists."""

    manifest: Manifest
    files: Files
    origin: str = field(default="the model", compare=False)  # for messages

    @classmethod
    def load(cls, name: str | Path) -> "Model":
        """Read a model folder, or the shipped model of that name."""
        folder = find_model(name)
        fields = _read_manifest(folder / MANIFEST)
        files = {file: _read(folder / file) for file in fields["files"]}
        for file, content in files.items():
            if digest(content) != fields["files"][file]:
                raise MonitorError(
                    f"{folder / file}: it has changed since training (its hash is not the one in "
                    f"{MANIFEST}). {REMEDY}"
                )
        try:
            _refuse_nan(files)
            if fields["format"] != FORMAT:
                fields, files = upgrade(fields, files)
            model = cls(Manifest.model_validate(fields), {}, str(folder)).with_files(files)
            model._check_signals()
            return model
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            raise MonitorError(f"{folder / MANIFEST}: {place}: {first['msg']}. {REMEDY}") from error
        except (ValueError, LookupError, TypeError, OSError, EOFError, BadZipFile) as error:
            raise MonitorError(f"{folder}: its files do not match ({error}). {REMEDY}") from error

    def _check_signals(self) -> None:
        """Raise `ValueError` if the description or the calibration is another robot's."""
        layout, feeds, arrays = self.layout, self.description.feeds, self.calibration
        given = [name for each in self.description.state for name in each.names]
        topics = [each.key for each in feeds] == [each.topic for each in layout.sources]
        if not topics or not {*given} <= {*layout.state_names}:
            raise ValueError(f"{DESCRIPTION} describes other signals")
        commands, states = len(layout.action_names), len(layout.state_features)
        shapes = {"bounds": (3, commands), "followers": (commands,), "ranges": (2, states)}
        if any(arrays[name].shape != shape for name, shape in shapes.items()):
            raise ValueError(f"{CALIBRATION} is for other signals")

    def save(self, folder: Path) -> None:
        """Write the model to `folder`, or where that links to, replacing an older model there."""
        check_replaceable(folder)
        with atomic_output(folder.resolve() if folder.is_symlink() else folder) as draft:
            draft.mkdir()
            (draft / MANIFEST).write_text(self.manifest.model_dump_json(indent=1), "utf-8")
            for name, content in self.files.items():
                (draft / name).write_bytes(content)

    def with_files(self, files: Files) -> "Model":
        """Return this model with `files` added, or replacing those of the same names."""
        joined = {**self.files, **files}
        hashes = {name: digest(content) for name, content in joined.items()}
        return Model(self.manifest.model_copy(update={"files": hashes}), joined, self.origin)

    def with_rule(self, rule: str | None) -> "Model":
        """Return this model with another change-point test, if one is given."""
        manifest = self.manifest.model_copy(update={"rule": rule or self.manifest.rule})
        return Model(manifest, self.files, self.origin)

    @cached_property
    def description(self) -> Description:
        """The robot description that the model was trained with."""
        return parse_description(self.files[DESCRIPTION].decode(), DESCRIPTION)

    @property
    def layout(self) -> Layout:
        """The signals, rates and timeouts that training settled."""
        return self.manifest.layout

    @property
    def scales(self) -> tuple[Floats, Floats]:
        """For each state: its standard deviation, and the least step that is surely motion."""
        steps = self.calibration["steps"]
        spread = self.calibration["signals"][1, : len(steps)]
        return spread, np.maximum(0.1 * spread, 3 * steps)

    @cached_property
    def hash(self) -> str:
        """Identifies all that changes a verdict: files, settings, signals and timeouts."""
        manifest = self.manifest
        files = {name: each for name, each in manifest.files.items() if name != EARLIER}
        # Without defaults, so that a field that a later release adds changes no model's hash.
        layout = self.layout.model_dump(mode="json", exclude_defaults=True)
        parts = [files, manifest.rule, manifest.ood_level, layout, *manifest.modes]
        return digest(json.dumps(parts, sort_keys=True).encode())

    @cached_property
    def calibration(self) -> dict[str, NDArray[Any]]:
        """The thresholds, the evidence that they rest on, and the sizes of the signals."""
        return unpack(self.files[CALIBRATION])


def digest(content: bytes) -> str:
    """Return the SHA-256 of `content`."""
    return hashlib.sha256(content).hexdigest()


def find_model(name: str | Path) -> Path:
    """Return the folder that `name` means: itself or, for a bare name, a shipped model."""
    shipped = {path.parent.name: path.parent for path in sorted(SHIPPED.glob(f"*/{MANIFEST}"))}
    folder = Path(name).expanduser()
    if (folder / MANIFEST).is_file():
        return folder
    # Only a bare name: a path that is wrong must never give another robot's model.
    if isinstance(name, str) and name.lower() in shipped and not os.path.lexists(folder):
        return shipped[name.lower()]
    problem = f"it holds no {MANIFEST}" if folder.exists() else "no such model"
    raise MonitorError(
        f"{name}: {problem}. Give a folder that `ood-monitor train` wrote, or a shipped model: "
        f"{', '.join(shipped)}."
    )


def check_replaceable(folder: Path) -> None:
    """Refuse an output folder that holds anything but a model."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise MonitorError(f"{folder}: it is a file. Give a folder for the model.")
    # By name, not by the manifest, so that a damaged model can be trained over.
    names = sorted(path.name for path in folder.iterdir())
    only_ours = {CALIBRATION, "dynamics.npz", "regime.npz"}  # the others might be a user's own
    damaged_at_most = only_ours & {*names} or (MANIFEST in names and len(names) > 2)
    if others := [name for name in names if not (damaged_at_most and _OWN.fullmatch(name))]:
        raise MonitorError(
            f"{folder}: it holds {others[0]}, which is no part of a model and would be lost. "
            "Give a new folder."
        )


def _refuse_nan(files: Files) -> None:
    for file, content in files.items():
        for name, array in (unpack(content) if file.endswith(".npz") else {}).items():
            if name not in _MAY_BE_NAN and array.dtype.kind == "f" and np.isnan(array).any():
                raise ValueError(f"`{name}` of {file} holds NaN")


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise MonitorError(f"{path}: {error.strerror}. {REMEDY}") from error


def _read_manifest(path: Path) -> dict[str, Any]:
    try:
        fields: dict[str, Any] = json.loads(_read(path))
        if not 1 <= fields["format"] <= FORMAT:
            raise MonitorError(
                f"{path}: the model has format {fields['format']}, and this release reads formats "
                f"up to {FORMAT}. Upgrade ood_monitor."
            )
        strays = [name for name, _ in fields["files"].items() if Path(name).name != name]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise MonitorError(f"{path}: it is not a model's manifest. {REMEDY}") from error
    if strays:
        raise MonitorError(f"{path}: files: {strays[0]} lies outside the model. {REMEDY}")
    return fields
