"""Which groups are the robot's state, which its commands, and which only repeat another."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from ood_monitor.proposal import names as words
from ood_monitor.proposal.behaviour import Relations, Signal
from ood_monitor.proposal.draft import Draft, Group
from ood_monitor.proposal.from_bag import TYPES
from ood_monitor.proposal.idle import idle_keys
from ood_monitor.proposal.judge import Judge
from ood_monitor.proposal.names import mentions

_SLOWEST, _LEAST_COVER = 2.0, 0.8  # Hz, and share of the recording, for a state
_ALIKE = "Twist", "Odometry|LocalPosition", "Imu", "LowState", "Attitude$"  # tell the same motion


class Chooser:
    """Fills a draft. What the signals do counts first, then their types, then their names."""

    def __init__(self, draft: Draft, groups: Sequence[Group], relations: Relations) -> None:
        self.draft, self.relations = draft, relations
        self.groups = sorted(groups, key=_rank)
        self._find_leaders()
        self._drop_copies()
        if not any(self._is_command(group) for group in self.groups):
            self.groups = list(_with_effort_as_command(self.groups))
        self.commands = [signal for group in self.groups for signal in _orders(group).values()]
        self._slider = self._take_slider()

    def choose(self) -> None:
        """Take each group that is plainly of a role or, failing those, the likeliest one."""
        left, draft = self.groups, self.draft
        for role in ("state", "action"):
            plain = [group for group in left if group.role == role and self._is_known(group)]
            left = [group for group in left if group not in plain]
            for group in plain:
                self._consider(group)
            for group in sorted(left, key=lambda each: (not each.role, -round(each.rate / 5))):
                likely = "action" if "Twist" in group.kind and draft.chosen("state") else "state"
                if (group.role or likely) == role and not draft.chosen(role):
                    left.remove(group)
                    comments = [*group.comments, "A guess: check it."]
                    self._consider(replace(group, role=role, comments=comments))
        for group in left:
            doubt = "Not needed to start with." if group.role else "State or command?"
            self._consider(replace(group, role=group.role or "state", doubt=doubt))
        if not draft.chosen("action"):
            draft.notes.append("No command was found, so the response to commands is not watched.")
        # A reference that has positions and speeds is the controller's own, and already slowed.
        mixed = (
            len(set(map(words.is_velocity, each.signals))) > 1 and each.kind != "JointTrajectory"
            for each in draft.chosen("action")
        )
        if self._slider and not any(mixed):
            draft.settings["speed_scale"] = self._slider, "The driver's speed slider."

    @staticmethod
    def _is_command(group: Group) -> bool:
        likely = group.role == "action" or (not group.role and "Twist" in group.kind)
        return likely and any(signal.finite.any() for signal in group.signals.values())

    def _find_leaders(self) -> None:
        """Take the readings of an arm that another follows as the other's commands."""
        arms = [each for each in self.groups if re.match("JointState|Pose", each.kind)]
        orders = [each for each in self.groups if each.role == "action"]
        for leader, follower in permutations(arms, 2):
            free = "action" not in (leader.role, follower.role)
            if free and self._follows(follower, leader):
                driven = any(self._follows(leader, each) for each in orders)  # so it is a robot
                if not (driven or mentions(follower.origin, words.UPSTREAM)):
                    leader.role, follower.role, leader.leads = "action", "state", True
                    leader.comments = [*leader.comments, f"{follower.origin} follows it."]
        for each in arms:
            each.leads |= each.role == "action" and mentions(each.origin, words.LEADER)
            if each.leads and each.joints:  # its speeds and efforts are the person's
                each.signals = {n: s for n, s in each.signals.items() if n.endswith(".position")}
        self.groups.sort(key=lambda each: each.leads)

    def _follows(self, follower: Group, leader: Group) -> bool:
        pairs = _pairs(follower, leader)
        return sum(self._responds(*pair) for pair in pairs) > len(pairs) / 2

    def _drop_copies(self) -> None:
        """Refuse as a command what was filled in from the measured state."""
        states = [group for group in self.groups if group.role == "state"]
        measured = [item for each in states for item in each.signals.items() if item[1].varies]
        for group in self.groups:
            moving = _orders(group)
            originals = {
                name: state
                for name, command in moving.items()
                for state, signal in measured
                if self.relations.close(signal, command) and command.copies(signal)
            }
            # A policy's vector may end with its last action, and that is no measurement.
            first = [name for name, _ in measured[:1]]
            real = (
                name in first or mentions(name, words.JOINT | words.POSITION) or not group.whole
                for name in originals.values()
                if not mentions(name, words.COMMAND)
            )
            copies = list(originals) * any(real)
            if copies and not group.leads:
                self.draft.notes.append(
                    f"{group.origin}: {', '.join(copies[:8])} only copy the measured state, so the "
                    "response to them is not watched. Record the commands that were sent."
                )
                group.signals = {} if len(copies) > len(moving) / 2 else group.signals

    def _responds(self, state: Signal, command: Signal) -> bool:
        return self.relations.lags(state, command) and not (
            command.copies(state) or state.copies(command)
        )

    def _take_slider(self) -> dict[str, str] | None:
        for group in (group for group in self.groups if not group.whole):
            for name in group.signals:
                if words.SLIDER.search(f"{group.origin if group.kind else ''} {name}"):
                    del group.signals[name]
                    return group.keys | {"field" if group.kind else "column": name}
        return None

    def _is_known(self, group: Group) -> bool:
        if not group.kind.startswith("Pose") or group.leads or mentions(group.origin, words.TOOL):
            return not group.kind or group.kind in TYPES or "MultiArray" in group.kind
        # Not a place on a map, nor a goal there.
        followed = (
            self.relations.close(s, c) for s in group.signals.values() for c in self.commands
        )
        return group.rate >= _SLOWEST if group.role == "action" else any(followed)

    def _consider(self, group: Group) -> None:
        judge, earlier = Judge(group, self.commands, self.relations), list(self.draft.sources)
        if group.kind == "ActuatorOutputs":  # every motor and surface, but each only once
            taken = [s for each in self.draft.chosen("action") for s in each.signals.values()]
            for name, signal in group.signals.items():
                if any(self.relations.alike(signal, other) > 0.99 for other in taken):
                    judge.objections[name] = "it repeats another command"
        sources = list(judge.sources())
        for source in sources:
            source.doubt = source.doubt or self._doubt(source, earlier)
            if source.role == "action" and (source.kind or {"file", "sparse"} & source.keys.keys()):
                source.add(*self._idle(source))
            self.draft.sources.append(source)
        if not sources or not all(source.doubt for source in sources):
            for reason in dict.fromkeys(judge.objections.values()):
                names = [name for name, own in judge.objections.items() if own == reason]
                if group.whole:
                    self.draft.remarks.append(
                        f"Kept, as part of the policy's vector: {', '.join(names)} ({reason})."
                    )
                else:
                    self.draft.leave_out(group.origin, names, reason)

    def _doubt(self, source: Group, earlier: Sequence[Group]) -> str:
        rivals = [each for each in earlier if each.role == source.role and not each.doubt]
        if source.role == "state" and not source.whole:
            if source.lacking:
                return f"{source.lacking} does not have it."
            if len(next(iter(source.signals.values())).values) < 10:
                return "It has too few messages."
            patchy = source.rate < _SLOWEST or self._absent(source)[1] > 1 - _LEAST_COVER
            if rivals and patchy and source.kind:
                return "It is too slow, or missing for much of a recording."
        for rival in rivals:
            if self._repeats(source, rival):
                return f"{rival.origin} was taken instead. Use the one nearest to the hardware."
        return ""

    def _repeats(self, source: Group, rival: Group) -> bool:
        """Tell a second report of one motion from a second arm."""
        paths = [each.origin.split("/") for each in (source, rival)]
        pairs = _pairs(source, rival)
        if set(source.joints) & set(rival.joints):
            copied = any(one.copies(other) or other.copies(one) for one, other in pairs)
            if paths[0][:-1] == paths[1][:-1] and source.kind != rival.kind:
                return True
            if copied or not _are_twins(source, rival):
                close = sum(self.relations.close(*pair) for pair in pairs)
                return close >= len(pairs) / 2
        if source.leads and not rival.leads:  # what was sent to the follower is better
            return sum(self.relations.alike(*pair) > 0.9 for pair in pairs) > len(pairs) / 2
        alike = any(re.search(kind, source.kind) and re.search(kind, rival.kind) for kind in _ALIKE)
        return alike and not ("Twist" in source.kind and _are_twins(source, rival))

    def _absent(self, source: Group) -> tuple[float, float]:
        """Give the most that it misses at the ends of a run, in seconds and as a share."""
        own, found = next(iter(source.signals.values())).traces, [(0.0, 0.0)]
        for lead in self.draft.chosen("state")[:1]:
            for run, trace in next(iter(lead.signals.values())).traces.items():
                first, last = trace.times[[0, -1]]
                times = own[run].times if run in own else np.array([last, first])
                seconds = max(times[0] - first, 0) + max(last - times[-1], 0)
                found.append((seconds, seconds / (last - first or 1)))
        return max(found)

    def _idle(self, source: Group) -> tuple[dict[str, object], str]:
        if source.kind == "JointTrajectory":
            return {}, ""
        if source.kind == "TrajectorySetpoint":
            return {"idle": math.nan}, "So does silence."
        states = (item for each in self.draft.chosen("state") for item in each.signals.items())
        speeds = [s for name, s in states if mentions(name, words.VELOCITY) and s.finite.any()]
        velocity = all(re.search("vel|speed|linear|angular", name) for name in source.signals)
        late = bool(source.lacking) or self._absent(source)[0] > 1 + 3 / (source.rate or 1)
        return idle_keys(
            list(source.signals.values()), velocity, late and bool(source.kind), speeds
        )


def _with_effort_as_command(groups: Sequence[Group]) -> Iterator[Group]:
    """With no command at all, let measured effort or current stand in for one."""
    for group in groups:
        efforts = {
            name: signal
            for name, signal in group.signals.items()
            if mentions(name.rpartition(".")[2] if group.joints else name, words.EFFORT)
            and not (mentions(name, words.SLOW) or np.isnan(signal.values).any())
        }
        usable = group.role == "state" and group.kind in ("", "JointState") and not group.whole
        if usable and any(each.varies for each in efforts.values()):
            rest = {name: signal for name, signal in group.signals.items() if name not in efforts}
            comments = [*group.comments, "No command was found, so effort stands in for one."]
            yield replace(group, signals=rest)
            yield replace(group, signals=efforts, role="action", comments=comments)
        else:
            yield group


def _orders(group: Group) -> dict[str, Signal]:
    """Give a command's moving signals, less its clocks and counters."""
    own = group.signals if group.role == "action" else {}
    return {name: each for name, each in own.items() if each.varies and not each.only_grows()}


def _rank(group: Group) -> tuple[object, ...]:
    if not group.kind:
        return (-round(group.rate, 1),)
    kind = [*TYPES, group.kind].index(group.kind)
    size = -len(group.joints) * group.rate  # the arm, which sets the pace, before its gripper
    upstream = mentions(group.origin, words.UPSTREAM)
    return upstream, kind, len(group.origin), group.origin, size


def _pairs(one: Group, other: Group) -> list[tuple[Signal, Signal]]:
    """Pair the moving signals of two groups: joint by joint, or else in order."""
    firsts = [
        {
            j: next((s for n, s in g.signals.items() if n.startswith(f"{j}.")), Signal({}))
            for j in g.joints
        }
        or g.signals
        for g in (one, other)
    ]
    shared = [(firsts[0][name], firsts[1][name]) for name in firsts[0] if name in firsts[1]]
    pairs = shared or zip(firsts[0].values(), firsts[1].values(), strict=False)
    return [(a, b) for a, b in pairs if a.varies or b.varies]


def _are_twins(one: Group, other: Group) -> bool:
    """Tell one kind of topic in two namespaces, as `/left/cmd` and `/right/cmd`."""
    paths = [each.origin.split("/") for each in (one, other)]
    alike = (
        one.kind == other.kind and len(paths[0]) == len(paths[1]) and paths[0][-1] == paths[1][-1]
    )
    return alike and paths[0] != paths[1] and not mentions(one.origin, words.UPSTREAM)
