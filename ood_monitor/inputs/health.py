"""Whether each source is fresh and valid, and if not, why."""

from collections.abc import Iterator, Sequence
from math import inf

from ood_monitor.inputs.events import Problem
from ood_monitor.inputs.stillness import Stillness
from ood_monitor.inputs.stream import Stream
from ood_monitor.robot.layout import FreezeLimits, Layout


class Health:
    """The checks of single sources. A source that has never been heard is awaited, not stale."""

    def __init__(self, layout: Layout, states: Sequence[Stream], streams: Sequence[Stream]) -> None:
        self.watchers = [
            Stillness(layout, i)
            for i, stream in enumerate(states)
            if stream.layout.freeze != FreezeLimits() and stream.feed.idle is None
        ]
        self.excused = [-inf] * len(streams)  # a command's silence counts from then at the earliest
        self.started = False  # the input has been ready
        self._states, self._streams = states, streams

    def excuse(self, until: float, culprit: int | None) -> None:
        """Let commands stay silent until then, except for the source `culprit`."""
        for i, stream in enumerate(self._streams):
            if stream.is_command and i != culprit:
                self.excused[i] = max(self.excused[i], until)

    def unheard(self, commands: bool) -> list[str]:
        """Name the states, or the commands, that are needed and have never come."""
        streams = [s for s in self._streams if s.is_command] if commands else self._states
        missing = (s for s in streams if s.oldest() == -inf and not isinstance(s.feed.idle, tuple))
        return list(dict.fromkeys(stream.silent_part()[0] for stream in missing))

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
        """Return the sentence that reports a watcher's source as frozen."""
        label = self._streams[watcher.source].label
        return f"{label} repeats one frozen sample while the robot should be moving"

    def _expiry(self, source: int) -> float:
        stream = self._streams[source]
        heard = stream.oldest()
        if heard == -inf or stream.feed.idle is not None:
            return inf
        return max(heard, self.excused[source]) + stream.timeout

    def _let_commands_lapse(self, now: float) -> None:
        # A controller may send nothing until the monitor says go. So an invalid command expires,
        # and so does one from before the start, or each would wait for the other.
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
                newest = list(stream.samples[-1].values)
                if newest != watcher.sample or not any(newest):
                    watcher.thaw()

    def _problems(self, now: float) -> Iterator[Problem]:
        for i, stream in enumerate(self._streams):
            expiry = self._expiry(i)
            if stream.fault:
                named = tuple(name for name in stream.names if f"`{name}`" in stream.fault)
                yield Problem("invalid", stream.fault, now, now, i, "unknown", named)
            elif now > expiry:
                part, signals = stream.silent_part()
                detail = f"nothing new from {part} for {stream.timeout:.3g} s"
                yield Problem(
                    "stale", detail, expiry, expiry - stream.timeout, i, "timing", signals
                )
        for watcher in self.watchers:
            if watcher.frozen:
                since, i = now - max(watcher.moving, watcher.commanded), watcher.source
                signals = tuple(self._streams[i].names)
                yield Problem("stale", self.frozen_detail(watcher), now, since, i, "stuck", signals)
