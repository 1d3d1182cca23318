"""One run of a robot on disk, read as the messages that a description needs."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ood_monitor.errors import MonitorError, printable
from ood_monitor.inputs.messages import Message
from ood_monitor.progress import Report, silent
from ood_monitor.recordings.checks import too_large
from ood_monitor.recordings.reader import Format, Kind
from ood_monitor.recordings.tables.reader import TableReader
from ood_monitor.recordings.tables.table import Table
from ood_monitor.recordings.topics import TopicReader
from ood_monitor.robot.description import GYM_STATE, Description

Reader = TopicReader | TableReader


@dataclass
class Recording:
    """One run, opened only when it is read. An `.npz` has no messages: use `npz.read_npz`."""

    path: Path  # finds this recording again; an episode's ends like `@12`
    format: Format
    files: tuple[Path, ...]  # every input; for a run of tables, in the description's order
    notes: list[str] = field(default_factory=list)  # complete once it has been read
    problem: str = ""  # why it cannot be read
    episode: int | None = None  # its number in a data set
    start: float = 0.0  # on the clock of `Message.arrival`; set before the first message

    @property
    def kind(self) -> Kind:
        """Whether it holds topics, columns or transitions."""
        return self.format.kind

    def bag(self, msg_paths: Sequence[Path] = ()) -> TopicReader:
        """Open it for its topics."""
        self._check("bag", "it has no topics.")
        storage = [file for file in self.files if file.name != "metadata.yaml"]
        reader: TopicReader = self.format.load()(self.path, storage, msg_paths)
        return reader

    def tables(self, expected: Collection[str] = ()) -> list[Table]:
        """Open it for its columns. Those `expected` help to find a CSV's header."""
        self._check("table", "it has no columns.")
        return [self.format.load()(file, self.episode, expected) for file in self.files]

    def open(self, msg_paths: Sequence[Path] = (), expected: Collection[str] = ()) -> Reader:
        """Open it, whatever its format."""
        return TableReader(self.tables(expected)) if self.kind == "table" else self.bag(msg_paths)

    def messages(
        self,
        description: Description,
        msg_paths: Sequence[Path] = (),
        report: Report = silent,
        extra_topics: Collection[str] = (),
    ) -> Iterator[Message]:
        """Stream the description's topics or columns, and any `extra_topics`, as they arrived."""
        columns = [column for feed in description.inputs for column in feed.cells]
        vectors = description.state[0].topic == GYM_STATE and self.kind == "table"
        if not (vectors and self.open().signals()):
            wanted = "the columns of a table" if description.tabular else "the topics of a bag"
            self._check(
                "table" if description.tabular else "bag",
                f"the robot description names {wanted}, which this kind of recording does not "
                f"have. `ood-monitor init {self.path} -o robot.yaml` writes one for it.",
            )
        reader = self.open(msg_paths, [*columns, *description.time_column])
        return self._stream(reader, reader.read(description, report, extra_topics))

    def _check(self, kind: Kind, otherwise: str) -> None:
        if self.problem or self.kind != kind:
            raise MonitorError(f"{self.path}: {self.problem or otherwise}")

    def _stream(self, reader: Reader, messages: Iterator[Message]) -> Iterator[Message]:
        try:
            for first in messages:
                self.start = reader.start or 0.0
                yield first
                yield from messages
        except OSError as error:
            reason = error.strerror or error
            raise MonitorError(f"{self.path}: cannot read it ({reason}).") from error
        except MemoryError as error:
            raise too_large(self.path) from error
        finally:  # it may be read more than once
            self.notes = list(dict.fromkeys(map(printable, [*self.notes, *reader.notes])))
