"""Propose a description from bags: topics are told apart by their types and names."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.progress import Report
from ood_monitor.proposal.behaviour import Commands, Signal
from ood_monitor.proposal.draft import Draft, Entry, Role
from ood_monitor.proposal.fields import Selection, is_recognised, roles_of
from ood_monitor.proposal.idle import Silence, idle_keys, is_silence
from ood_monitor.proposal.known_types import ALIKE, PREFERRED
from ood_monitor.proposal.names import VELOCITY, common_start, mentions
from ood_monitor.proposal.sampling import Topic, sample_topics, spread
from ood_monitor.recordings.topics import TopicReader
from ood_monitor.robot.field_paths import compile_path

_BEFORE_THE_BASE = ("nav", "smoothed", "teleop", "joy", "raw", "key", "in", "unsafe")
_SLOWEST, _LEAST_COVER = 2.0, 0.8  # Hz, and share of the recording, for a state
_MOST_BAGS = 6


def draft_from_bags(bags: Sequence[TopicReader], report: Report) -> Draft:
    """Choose among the topics, and list as candidates those that the bags do not settle."""
    topics, unread = sample_topics(spread(bags, _MOST_BAGS), report)
    names = [topic.name for topic in topics]
    chooser = _Chooser(topics, {name: bag.path.name for bag in bags for name in bag.missing(names)})
    for role in ("state", "action"):
        chooser.fill(role)
    chooser.offer_the_rest()
    draft = chooser.draft
    draft.leave_out("the topics", unread, "pictures, scans, text and the like, or no message")
    draft.remarks += [note for bag in bags for note in bag.notes]
    if not draft.chosen("state"):
        found = ", ".join(f"{topic} ({kind})" for topic, kind in sorted(bags[0].topics().items()))
        raise MonitorError(
            f"{bags[0].path}: no topic has numbers that change and arrive steadily, as a robot's "
            f"state does. Its topics: {found or 'none'}. {' '.join(draft.remarks)}".rstrip()
        )
    if not draft.chosen("action"):
        _use_effort(draft)
    return draft


class _Chooser:
    def __init__(self, topics: Sequence[Topic], lacking: dict[str, str]) -> None:
        self.draft = Draft()
        self._topics, self._lacking = topics, lacking
        self._taken: list[tuple[Topic, Role]] = []
        self._seen: set[str] = set()
        self._speeds: list[Signal] = []
        self._spans: dict[int, tuple[float, float]] = {}  # of each run's first state source
        self._actions = {t.name: Selection(t, "action") for t in topics if "action" in roles_of(t)}
        commands = self._actions.items()
        self._commands = Commands({t + n: s for t, a in commands for n, s in a.signals.items()})

    def fill(self, role: Role) -> None:
        """Take every topic that is plainly of `role` or, failing those, the likeliest one."""
        ranked = sorted(self._topics, key=self._rank)
        for topic in ranked:
            if role in roles_of(topic) and (is_recognised(topic) or "MultiArray" in topic.kind):
                self._consider(topic, role)
        guesses = [topic for topic in ranked if topic.name not in self._seen]
        guesses.sort(key=lambda topic: (not roles_of(topic), -round(topic.main.rate / 5)))
        for topic in guesses:
            by_default: Role = "action" if "Twist" in topic.kind and self._taken else "state"
            if role in (roles_of(topic) or [by_default]) and not self.draft.chosen(role):
                self._consider(topic, role, "A guess: check it.")

    def offer_the_rest(self) -> None:
        """List what was neither taken nor refused."""
        for topic in [topic for topic in self._topics if topic.name not in self._seen]:
            doubt = "Not needed to start with." if roles_of(topic) else "State or command?"
            self._consider(topic, (roles_of(topic) or ["state"])[0], doubt=doubt)

    def _rank(self, topic: Topic) -> tuple[object, ...]:
        lead = self._taken[0][0].name if self._taken else ""
        near = common_start([lead.split("/")[:-1], topic.name.split("/")[:-1]])
        kind = PREFERRED.index(topic.kind) if topic.kind in PREFERRED else len(PREFERRED)
        upstream = mentions(topic.name, _BEFORE_THE_BASE)
        return kind, -len(near), upstream, len(topic.name), topic.name

    def _consider(self, topic: Topic, role: Role, *remarks: str, doubt: str = "") -> None:
        self._seen.add(topic.name)
        selection = (role == "action" and self._actions.get(topic.name)) or Selection(topic, role)
        entries, findings = selection.entries(self._commands)
        used = False
        for entry in entries:
            entry.comments.insert(0, f"{topic.type_name}, {entry.rate:.4g} Hz.")
            if role == "action":
                entry.add(*self._idle(topic, entry.keys["fields"]))
            objection = doubt or self._doubt(topic, entry)
            entry.comments += [objection] if objection else remarks
            (self.draft.candidates if objection else self.draft.entries).append(entry)
            used = used or not objection
        if used:
            self._taken.append((topic, role))
            runs = topic.main.runs.items()
            self._spans = self._spans or {n: (r.arrivals[0], r.arrivals[-1]) for n, r in runs}
            speeds = (n for n in findings.kept if role == "state" and mentions(n, VELOCITY))
            self._speeds += [selection.signals[name] for name in speeds]
        if used or not entries:
            self.draft.note_left_out(topic.name, findings)

    def _idle(self, topic: Topic, fields: Sequence[str]) -> tuple[dict[str, object], str]:
        silences, getters = [], list(map(compile_path, fields))
        for number, run in topic.main.runs.items():
            usual = float(np.median(np.diff(run.arrivals).tolist() or 0))
            for (_, start, body), end in run.before_gaps:
                # A command that is sent only on change has no usual gap to speak of.
                if is_silence(
                    end - start, usual * (usual < 0.5 or np.ptp(np.diff(run.arrivals)) < usual)
                ):
                    with suppress(IndexError):
                        zero = not any(np.any(get(body)) for get in getters)
                        silences.append(Silence(number, start, end, zero))
        velocity = "Twist" in topic.kind or all(re.search("vel|speed", path) for path in fields)
        late = topic.name in self._lacking or self._absent(topic)[0] > 1 + 3 / (
            topic.main.rate or 1
        )
        return idle_keys(silences, velocity, late, self._speeds)

    def _absent(self, topic: Topic) -> tuple[float, float]:
        """Give the most that a topic misses at the ends of a run, in seconds and as a share."""
        found = [(0.0, 0.0)]
        for number, (first, last) in self._spans.items():
            times = run.arrivals if (run := topic.main.runs.get(number)) else [last, first]
            seconds = max(times[0] - first, 0) + max(last - times[-1], 0)
            found.append((seconds, seconds / (last - first or 1)))
        return max(found)

    def _doubt(self, topic: Topic, entry: Entry) -> str:
        chosen, state = self.draft.chosen(entry.role), entry.role == "state"
        if state and topic.name in self._lacking:
            return f"{self._lacking[topic.name]} does not have it."
        if state and len(topic.main) < 10:
            return "It has too few messages."
        if (
            state
            and chosen
            and (entry.rate < _SLOWEST or self._absent(topic)[1] > 1 - _LEAST_COVER)
        ):
            return "It is too slow, or missing for much of a recording."
        joints = set(entry.keys.get("joints", ()))
        for other in chosen:
            if joints & set(other.keys.get("joints", ())):
                return f"{other.keys['topic']} has these joints already."
        for rival, role in self._taken:
            alike = any(re.search(k, topic.kind) and re.search(k, rival.kind) for k in ALIKE)
            if alike and role == entry.role:
                return f"{rival.name} was taken instead. Use the one nearest to the hardware."
        return ""


def _use_effort(draft: Draft) -> None:
    """With no command topic, take the joints' measured effort as the command."""
    for entry in draft.chosen("state"):
        fields = entry.keys["fields"]
        plain = "allow_nan" not in entry.keys
        if "effort" in fields and len(fields) > 1 and plain and "joints" in entry.keys:
            fields.remove("effort")
            keys = {key: entry.keys[key] for key in ("topic", "joints")} | {"fields": ["effort"]}
            comment = "No command topic was found, so the joints' effort stands in for one."
            draft.entries.append(Entry("action", keys, entry.rate, [comment]))
    if not draft.chosen("action"):
        draft.remarks.append("No command was found. Recording one makes faults easier to see.")
