"""Where `analyze` writes, checked before any work is done."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ood_monitor.analysis.replay import Job
from ood_monitor.errors import MonitorError
from ood_monitor.recordings.sources import Recording


def check_outputs(
    outputs: Mapping[str, Path | None], recordings: Sequence[Recording], model_folder: Path
) -> None:
    """Refuse an output, given by its option, that would change an input or another output."""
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
        if option != "--bag" and path.is_dir():
            raise MonitorError(f"{option} {given}: that is a folder. Give a file name.")
        if taken.setdefault(path, option) != option:
            raise MonitorError(f"{option} and {taken[path]} both name {given}. Choose two paths.")


@contextmanager
def plan_jobs(
    recordings: Sequence[Recording], scores: Path | None, bag: Path | None
) -> Iterator[list[Job]]:
    """Yield a job for each recording. The parts of the scores last until the block ends."""
    if bag and len(recordings) > 1 and (bag.suffix.lower() == ".mcap" or bag.is_file()):
        raise MonitorError(
            f"--bag {bag}: {len(recordings)} recordings need a folder, for a bag each."
        )
    with ExitStack() as stack:
        parts = Path(stack.enter_context(_scratch_beside(scores))) if scores else None
        jobs = []
        for index, recording in enumerate(recordings):
            own_bag = bag
            if bag and len(recordings) > 1:
                own_bag = bag / f"{index + 1}_{recording.path.resolve().stem}.mcap"
            part = parts / f"{index}.csv" if parts else None
            jobs.append(Job(str(recording.path), recording, part, own_bag))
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
