"""The model folder: read with every hash checked, and written atomically."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from pydantic import ValidationError

from ood_monitor.errors import MonitorError
from ood_monitor.files import atomic_output
from ood_monitor.model.arrays import Files, unpack
from ood_monitor.model.manifest import FORMAT, READERS, Manifest
from ood_monitor.paths import share_dir
from ood_monitor.robot.description import Description, parse_description
from ood_monitor.robot.layout import Layout

SHIPPED = share_dir() / "models"
MANIFEST, DESCRIPTION, CALIBRATION = "manifest.json", "robot.yaml", "calibration.npz"
PAGE = "report.html"  # for people; no hash covers it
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
        manifest = _read_manifest(folder / MANIFEST)
        files = {file: _read(folder / file) for file in manifest.files}
        for file, content in files.items():
            if digest(content) != manifest.files[file]:
                raise MonitorError(
                    f"{folder / file}: it has changed since training (its hash is not the one in "
                    f"{MANIFEST}). {REMEDY}"
                )
        return cls(manifest, files, str(folder))

    def save(self, folder: Path) -> None:
        """Write the model to `folder`, replacing an older model there."""
        check_replaceable(folder)
        with atomic_output(folder) as draft:
            draft.mkdir()
            (draft / MANIFEST).write_text(self.manifest.model_dump_json(indent=1), "utf-8")
            for name, content in self.files.items():
                (draft / name).write_bytes(content)

    def with_files(self, files: Files) -> "Model":
        """Return this model with `files` added, or replacing those of the same names."""
        joined = {**self.files, **files}
        hashes = {name: digest(content) for name, content in joined.items()}
        return Model(self.manifest.model_copy(update={"files": hashes}), joined, self.origin)

    @cached_property
    def description(self) -> Description:
        """The robot description that the model was trained with."""
        return parse_description(self.files[DESCRIPTION].decode(), DESCRIPTION)

    @property
    def layout(self) -> Layout:
        """The signals, rates and timeouts that training settled."""
        return self.manifest.layout

    @property
    def warning_level(self) -> float:
        """The share of the stop threshold at which evidence is a warning."""
        return self.manifest.calibration.warning_level

    @cached_property
    def hash(self) -> str:
        """Identifies all that changes a verdict: files, settings, signals and timeouts."""
        # Without defaults, so that a field that a later release adds changes no model's hash.
        layout = self.layout.model_dump(mode="json", exclude_defaults=True)
        parts = [self.format_1_hash, self.warning_level, layout]
        return digest(json.dumps(parts, sort_keys=True).encode())

    @cached_property
    def format_1_hash(self) -> str:
        """The hash by which the first release's incident bags name their model."""
        manifest = self.manifest
        return digest(json.dumps([manifest.files, manifest.rule, manifest.ood_level]).encode())

    @cached_property
    def calibration(self) -> dict[str, NDArray[Any]]:
        """The arrays that turn detector scores into p-values and evidence."""
        return unpack(self.files[CALIBRATION])


def digest(content: bytes) -> str:
    """Return the SHA-256 of `content`."""
    return hashlib.sha256(content).hexdigest()


def find_model(name: str | Path) -> Path:
    """Return the folder that `name` means: itself, or else a shipped model."""
    shipped = {path.parent.name: path.parent for path in sorted(SHIPPED.glob(f"*/{MANIFEST}"))}
    folder = Path(name).expanduser()
    if (folder / MANIFEST).is_file():
        return folder
    if (short := folder.as_posix().removeprefix("models/").lower()) in shipped:
        return shipped[short]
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
    own = set()
    if (folder / MANIFEST).is_file():
        own = {MANIFEST, PAGE, *_read_manifest(folder / MANIFEST).files}
    if others := sorted(path.name for path in folder.iterdir() if path.name not in own):
        raise MonitorError(
            f"{folder}: it holds {others[0]}, which is no part of a model and would be lost. "
            "Give a new folder."
        )


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise MonitorError(f"{path}: {error.strerror}. {REMEDY}") from error


def _read_manifest(path: Path) -> Manifest:
    try:
        fields = json.loads(_read(path))
        if (version := fields["format"]) not in READERS:
            raise MonitorError(
                f"{path}: the model has format {version}, and this release reads formats up to "
                f"{FORMAT}. Upgrade ood_monitor."
            )
        manifest = READERS[version](fields)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise MonitorError(f"{path}: {place}: {first['msg']}. {REMEDY}") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise MonitorError(f"{path}: it is not a model's manifest. {REMEDY}") from error
    if strays := [name for name in manifest.files if Path(name).name != name]:
        raise MonitorError(f"{path}: files: {strays[0]} lies outside the model. {REMEDY}")
    return manifest
