"""Whether each source is fresh and valid, and if not, why."""

from collections.abc import Iterator, Sequence
from math import inf

from ood_monitor.inputs.events import Problem, Step
from ood_monitor.inputs.stillness import Stillness
from ood_monitor.inputs.stream import Stream
from ood_monitor.robot.layout import FreezeLimits, Layout

_FROZEN = "{} repeats one frozen sample while the robot should be moving"


def stale(stream: Stream, since: float) -> Problem:
    """Return the problem of a source, or of some of its joints, that has been silent `since`."""
    part, signals = stream.silent_part()
    detail = f"nothing new from {part} for {stream.timeout:.3g} s"
    return Problem("stale", detail, since + stream.timeout, since, stream.index, "timing", signals)


def unheard(streams: Sequence[Stream]) -> str:
    """Name those sources that are needed and have not come. They are awaited, and not stale."""
    missing = (s for s in streams if s.oldest() == -inf and not isinstance(s.idle, tuple))
    return ", ".join(dict.fromkeys(stream.silent_part()[0] for stream in missing))


class Health:
    """The checks of single sources. Nothing can go wrong by itself before `expiry`."""

    def __init__(self, layout: Layout, streams: Sequence[Stream]) -> None:
        self.expiry, self._streams = inf, streams
        self.watchers = [
            Stillness(layout, stream.index)
            for stream in streams
            if stream.layout.freeze != FreezeLimits() and stream.idle is None
        ]

    def watch(self, step: Step) -> Step:
        """Look for a frozen source, and mark the step if one has begun to look so."""
        for watcher in self.watchers:
            if watcher.watch(step) and watcher.suspect:
                step = step._replace(frozen=_FROZEN.format(self._streams[watcher.source].label))
            if watcher.frozen:
                self.expiry = -inf
        return step

    def problem(self, now: float, await_commands: bool) -> Problem | None:
        """Find the earliest thing that is wrong now. Silent commands may be awaited instead."""
        problems = [*self._silent_or_invalid(now, await_commands), *self._frozen(now)]
        expiries = (stream.oldest() + stream.timeout for stream in self._streams)
        self.expiry = min((time for time in expiries if time >= now), default=inf)
        return min(problems, key=lambda problem: problem.time, default=None)

    def _silent_or_invalid(self, now: float, await_commands: bool) -> Iterator[Problem]:
        # A controller may send nothing until the monitor says go, and each would wait for the
        # other. So an invalid command expires, and a silent one can be forgotten.
        for stream in self._streams:
            if stream.is_command and now > stream.rejected + stream.timeout:
                stream.fault = ""
            if stream.fault:
                named = tuple(name for name in stream.names if f"`{name}`" in stream.fault)
                yield Problem("invalid", stream.fault, now, now, stream.index, "unknown", named)
            elif now > stream.oldest() + stream.timeout > -inf and stream.idle is None:
                if stream.is_command and await_commands:
                    stream.postpone(-inf)
                else:
                    yield stale(stream, stream.oldest())

    def _frozen(self, now: float) -> Iterator[Problem]:
        for watcher in self.watchers:
            stream = self._streams[watcher.source]
            # With no commands there are no steps, and the watcher would not see a recovery.
            at_rest = now > watcher.seen + stream.timeout and not any(stream.values)
            if at_rest or list(stream.values) != watcher.sample:
                watcher.thaw()
            if watcher.frozen:
                since = now - max(watcher.moving, watcher.commanded)
                detail = _FROZEN.format(stream.label)
                yield Problem("stale", detail, now, since, stream.index, "stuck", stream.names)
