"""Propose a description from a bag: topics are told apart by their types and names."""

from collections.abc import Sequence

from ood_monitor.errors import MonitorError
from ood_monitor.progress import Report
from ood_monitor.proposal.draft import Draft, Entry, Role, listing
from ood_monitor.proposal.evidence import common_start, mentions
from ood_monitor.proposal.fields import idle_value, is_recognised, roles_of, select
from ood_monitor.proposal.sampling import Topic, sample_topics
from ood_monitor.recordings.bags.bag import Bag

_PACE_SETTERS = ("JointState", "LowState", "JointTrajectoryControllerState", "VehicleOdometry")
_ONE_OF_A_KIND = ("Twist", "Odometry", "Imu", "LowState")  # others repeat the same motion
_BEFORE_THE_BASE = ("nav", "smoothed", "teleop", "joy", "raw", "key", "in", "unsafe")
_SLOWEST, _LEAST_COVER = 2.0, 0.8  # Hz, and share of the recording, for a state


def draft_from_bag(bag: Bag, report: Report) -> Draft:
    """Choose among the bag's topics, and list as candidates those that it cannot."""
    topics, last = sample_topics(bag, report)
    chooser = _Chooser(topics, last)
    for role in ("state", "action"):
        chooser.fill(role)
    chooser.offer_the_rest()
    draft = chooser.draft
    draft.remarks += bag.notes
    if not draft.chosen("state"):
        found = [f"{topic} ({kind})" for topic, kind in sorted(bag.topics().items())]
        raise MonitorError(
            f"{bag.path}: no topic has numbers that change and arrive steadily, as a robot's state "
            f"does. Its topics: {listing(found, 40) or 'none'}. {' '.join(draft.remarks)}".rstrip()
        )
    if not draft.chosen("action"):
        _use_effort(draft)
    return draft


class _Chooser:
    def __init__(self, topics: Sequence[Topic], last: float) -> None:
        self.draft = Draft()
        self._topics = topics
        self._span = min((topic.arrivals[0] for topic in topics), default=0.0), last
        self._taken: list[tuple[Topic, Role]] = []
        self._seen: set[str] = set()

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
        for topic in self._topics:
            if topic.name not in self._seen:
                role = (roles_of(topic) or ["state"])[0]
                doubt = "Not needed to start with." if roles_of(topic) else "State or command?"
                for entry in self._entries(topic, role, select(topic, role)[0]):
                    entry.comments.append(doubt)
                    self.draft.candidates.append(entry)

    def _rank(self, topic: Topic) -> tuple[object, ...]:
        lead = self._taken[0][0].name if self._taken else ""
        near = common_start([lead.split("/")[:-1], topic.name.split("/")[:-1]])
        kind = (
            _PACE_SETTERS.index(topic.kind) if topic.kind in _PACE_SETTERS else len(_PACE_SETTERS)
        )
        upstream = mentions(topic.name, _BEFORE_THE_BASE)
        return kind, topic.kind != "Odometry", -len(near), upstream, len(topic.name), topic.name

    def _consider(self, topic: Topic, role: Role, *remarks: str) -> None:
        self._seen.add(topic.name)
        entries, findings = select(topic, role)
        used = False
        for entry in self._entries(topic, role, entries):
            doubt = self._doubt(topic, entry)
            entry.comments += [doubt] if doubt else remarks
            (self.draft.candidates if doubt else self.draft.entries).append(entry)
            used = used or not doubt
        if used:
            self._taken.append((topic, role))
        if used or not entries:
            self.draft.note_left_out(topic.name, findings)

    def _entries(self, topic: Topic, role: Role, entries: list[Entry]) -> list[Entry]:
        for entry in entries:
            entry.comments.insert(0, f"{topic.type_name}, {entry.rate:.4g} Hz.")
            if role == "action" and (idle := idle_value(topic, entry, self._span)):
                entry.keys["idle"] = idle[0]
                entry.comments.append(idle[1])
        return entries

    def _doubt(self, topic: Topic, entry: Entry) -> str:
        duration = self._span[1] - self._span[0]
        cover = (topic.arrivals[-1] - topic.arrivals[0]) / (duration or 1)
        chosen = self.draft.chosen(entry.role)
        if entry.role == "state" and len(topic.arrivals) < 10:
            return "It has too few messages."
        if entry.role == "state" and chosen and (entry.rate < _SLOWEST or cover < _LEAST_COVER):
            return "It is too slow, or missing for much of the recording."
        joints = set(entry.keys.get("joints", ()))
        for other in chosen:
            if joints & set(other.keys.get("joints", ())):
                return f"{other.keys['topic']} has these joints already."
        for rival, role in self._taken:
            alike = any(kind in topic.kind and kind in rival.kind for kind in _ONE_OF_A_KIND)
            if alike and role == entry.role:
                return f"{rival.name} was taken instead. Use the one nearest to the hardware."
        return ""


def _use_effort(draft: Draft) -> None:
    """With no command topic, what the motors exert explains the motion."""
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
