"""Where `analyze` writes, checked before any work is done."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ood_monitor.analysis.collect import HEADER
from ood_monitor.analysis.replay import Job
from ood_monitor.analysis.status_bag import PREFIX
from ood_monitor.errors import MonitorError
from ood_monitor.model.folder import Model
from ood_monitor.recordings.destination import check_text_file, check_writable, recording_at
from ood_monitor.recordings.sources import Recording, find_recordings
from ood_monitor.scoring.residuals import Predictor


def check_outputs(
    outputs: Mapping[str, Path | None], recordings: Sequence[Recording], model_folder: Path
) -> None:
    """Refuse an output, given by its option, that cannot be written or would destroy something."""
    files = {file.resolve() for recording in recordings for file in recording.files}
    files.update(file.resolve() for file in model_folder.iterdir())
    holders = files.union(*(file.parents for file in files))
    bags = {each.path.resolve() for each in recordings if each.files and each.path.is_dir()}
    taken: dict[Path, str] = {}
    for option, given in outputs.items():
        if given is None:
            continue
        path = given.resolve()
        if path in holders or (option == "--bag" and bags.intersection(path.parents)):
            raise MonitorError(
                f"{option} {given}: that would change an input. Choose another path."
            )
        if option != "--bag":
            check_text_file(option, given, HEADER if option == "--scores" else "")
        if taken.setdefault(path, option) != option:
            raise MonitorError(f"{option} and {taken[path]} both name {given}. Choose two paths.")
    if bag := outputs.get("--bag"):
        for own in _status_bags(bag, recordings):
            _check_bag(own)
            if inside := [taken[path] for path in taken if own.resolve() in path.parents]:
                raise MonitorError(f"{inside[0]} lies inside the bag {own}. Choose another path.")


def exported_signals(model: Model, has_output: bool) -> list[str]:
    """Return the signals that `--residuals` writes, or refuse it."""
    if not has_output:
        raise MonitorError("--residuals adds to --scores and --bag. Give one of them too.")
    if not (names := Predictor(model).names):
        raise MonitorError(
            f"--residuals: {model.origin} has no dynamics detector, so it predicts no signal. "
            "Train it with that detector."
        )
    return names


def _status_bags(bag: Path, recordings: Sequence[Recording]) -> list[Path]:
    if len(recordings) == 1:
        return [bag]
    if bag.suffix.lower() == ".mcap" or bag.is_file():
        raise MonitorError(
            f"--bag {bag}: {len(recordings)} recordings need a folder, for a bag each."
        )
    return [bag / f"{n}_{each.path.resolve().stem}.mcap" for n, each in enumerate(recordings, 1)]


def _check_bag(path: Path) -> None:
    """Let a status bag replace only an earlier one."""
    check_writable("--bag", path)
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    found, topics = find_recordings([path]), {}
    with suppress(MonitorError):
        topics = found[0].bag().topics() if len(found) == 1 else {}
    if not topics:
        raise MonitorError(f"--bag {path}: something else is there already. Choose a new path.")
    if not all(topic.startswith(PREFIX) for topic in topics):
        raise recording_at("--bag", path)


@contextmanager
def plan_jobs(
    recordings: Sequence[Recording], scores: Path | None, bag: Path | None
) -> Iterator[list[Job]]:
    """Yield a job for each recording. The parts of the scores last until the block ends."""
    bags = _status_bags(bag, recordings) if bag else [None] * len(recordings)
    with ExitStack() as stack:
        parts = Path(stack.enter_context(_scratch_beside(scores))) if scores else None
        jobs = []
        for index, recording in enumerate(recordings):
            part = parts / f"{index}.csv" if parts else None
            jobs.append(Job(str(recording.path), recording, part, bags[index]))
        yield jobs


def _scratch_beside(target: Path) -> "tempfile.TemporaryDirectory[str]":
    """Make a folder that a cluster's workers can reach if they can reach `target`."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(dir=target.parent, prefix=".writing-")
    except OSError as error:
        raise MonitorError(
            f"{target}: cannot write it ({error.strerror}). Choose another path."
        ) from error
