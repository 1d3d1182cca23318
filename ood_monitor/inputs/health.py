"""Whether the input is fresh and valid, and if not, why."""

from collections.abc import Iterator, Sequence
from math import inf
from typing import NamedTuple

from ood_monitor.inputs.alignment import Aligner
from ood_monitor.inputs.memory import Resumable
from ood_monitor.inputs.stillness import Stillness
from ood_monitor.inputs.stream import Stream
from ood_monitor.robot.layout import FreezeLimits, Layout

_LOST_FRAMES = 10  # in a row, at the least, before input that cannot be scored is stale


class Problem(NamedTuple):
    """Why the input cannot be trusted."""

    cause: str  # "stale" or "invalid"
    detail: str
    time: float
    since: float  # when the input was last good
    source: int  # index into `Description.feeds`


class Health(Resumable):
    """The input checks. A source that has never been heard is awaited, not stale."""

    REMEMBERS = ("watchers", "excused", "started")

    def __init__(
        self, layout: Layout, states: Sequence[Stream], streams: Sequence[Stream], aligner: Aligner
    ) -> None:
        self.watchers = [
            Stillness(layout, i)
            for i, stream in enumerate(states)
            if stream.layout.freeze != FreezeLimits() and stream.feed.idle is None
        ]
        self.excused = [-inf] * len(streams)  # a command's silence counts from then at the earliest
        self.started = False  # the input has been ready
        self._states, self._streams, self._aligner = states, streams, aligner

    def excuse(self, until: float, culprit: int | None) -> None:
        """Let commands stay silent until then, except for the source `culprit`."""
        for i, stream in enumerate(self._streams):
            if stream.is_command and i != culprit:
                self.excused[i] = max(self.excused[i], until)

    def unheard(self, commands: bool) -> list[str]:
        """Name the states, or the commands, that are needed and have never come."""
        streams = [s for s in self._streams if s.is_command] if commands else self._states
        parts = [s.oldest() for s in streams if not isinstance(s.feed.idle, tuple)]
        return list(dict.fromkeys(name for heard, name in parts if heard == -inf))

    def next_expiry(self, now: float) -> float:
        """Say when the next source turns stale if nothing more comes."""
        expiries = map(self._expiry, range(len(self._streams)))
        return min((time for time in expiries if time >= now), default=inf)

    def problem(self, now: float) -> Problem | None:
        """Find the earliest thing that is wrong now."""
        self._let_commands_lapse(now)
        self._thaw(now)
        return min(self._problems(now), key=lambda problem: problem.time, default=None)

    def suspicion(self) -> str:
        """Name a source that has begun to look frozen, if there is one."""
        return next((self.frozen_detail(each) for each in self.watchers if each.suspect), "")

    def frozen_detail(self, watcher: Stillness) -> str:
        """Say that a watcher's source is frozen."""
        label = self._streams[watcher.source].label
        return f"{label} repeats one frozen sample while the robot should be moving"

    def _expiry(self, source: int) -> float:
        stream = self._streams[source]
        heard = stream.oldest()[0]
        if heard == -inf or stream.feed.idle is not None:
            return inf
        return max(heard, self.excused[source]) + stream.timeout

    def _let_commands_lapse(self, now: float) -> None:
        # A controller may send nothing until it is told to go, so its past must not block that.
        for i, stream in enumerate(self._streams):
            if stream.is_command and now > stream.rejected + stream.timeout:
                stream.fault = ""
            if stream.is_command and not self.started and now > self._expiry(i):
                stream.forget()

    def _thaw(self, now: float) -> None:
        # With no commands there are no steps, and a watcher would not see its source recover.
        for watcher in self.watchers:
            stream = self._streams[watcher.source]
            if watcher.sample and stream.samples and now > watcher.seen + stream.timeout:
                newest = list(stream.samples[-1][2])
                if newest != watcher.sample or not any(newest):
                    watcher.thaw()

    def _problems(self, now: float) -> Iterator[Problem]:
        for i, stream in enumerate(self._streams):
            expiry = self._expiry(i)
            if stream.fault:
                yield Problem("invalid", stream.fault, now, now, i)
            elif now > expiry:
                detail = f"nothing new from {stream.oldest()[1]} for {stream.timeout:.3g} s"
                yield Problem("stale", detail, expiry, expiry - stream.timeout, i)
        for watcher in self.watchers:
            if watcher.frozen:
                since = now - max(watcher.moving, watcher.commanded)
                yield Problem("stale", self.frozen_detail(watcher), now, since, watcher.source)
        aligner, lead = self._aligner, self._aligner.lead
        blind = aligner.lost >= _LOST_FRAMES and now - aligner.lost_since > 2 * lead.timeout
        if blind and not self.unheard(commands=False):
            detail = (
                f"{lead.label} cannot be scored: it comes slower than the trained "
                f"{lead.layout.rate:.4g} Hz, or other sources do not line up with it in time"
            )
            yield Problem("stale", detail, now, aligner.lost_since, self._streams.index(lead))
