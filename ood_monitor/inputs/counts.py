"""The counts of skipped messages and transitions, as sentences for the user."""

from collections.abc import Mapping

_SENTENCES = {
    "gaps": "Gaps between states, not scored as motion",
    "mistimed": "Transitions not scored because their times were in doubt",
    "recording_gaps": "Gaps where nothing was recorded or its clock was set, not the robot's fault",
    "backward_jumps": "Jumps back in time, not scored as motion",
    "duplicates": "Duplicate messages, ignored",
    "late": "Messages that came out of order, ignored",
    "invalid": "Messages with NaN, infinity or a wrong length, not scored",
    "thinned": "States that came faster than the trained rate, skipped",
    "unpaired": "Transitions not scored because a state source had no current value",
    "uncommanded": "Transitions not scored because no command was in force",
    "unready": "Transitions not scored while the input was stale, frozen or invalid",
    "ended_early": "Tables that ended a little before the rest of their run",
    "paused": "Transitions not scored because `monitor_when` was false",
}

CHECK_TIMES = "Check `time_unit`, and that a spreadsheet has not rounded the time column."


def counted(count: int, noun: str) -> str:
    """Write a number with its noun, such as `1 row` or `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def describe_counts(counts: Mapping[str, int]) -> list[str]:
    """Give a sentence for each count above zero."""
    return [f"{text}: {counts[key]:,}." for key, text in _SENTENCES.items() if counts.get(key)]
