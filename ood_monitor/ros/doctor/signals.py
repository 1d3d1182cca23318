"""`doctor`'s checks of the messages themselves, read as the monitor reads them. No ROS here."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf, isfinite
from operator import attrgetter
from statistics import median

from ood_monitor.inputs.intake import Inputs
from ood_monitor.inputs.pairing import SAME_CLOCK
from ood_monitor.inputs.stream import ACCEPTED, Stream
from ood_monitor.robot.description import Description
from ood_monitor.robot.layout import Layout
from ood_monitor.ros.doctor.gates import check_command_path, check_gates
from ood_monitor.ros.doctor.wiring import (
    NOTE,
    OK,
    PROBLEM,
    Finding,
    Sighting,
    check_stop,
    check_topic,
    listed,
)

_RATE_RATIO = 1.3  # either way, beyond which a rate is unlike training
_FAR_CLOCK = 1.0  # seconds
_ENOUGH = 3  # samples


@dataclass
class _Heard:
    """What came of one source's messages."""

    stream: Stream
    name: str  # its topic, after remapping
    messages: int = 0
    fault: str = ""
    joint_sets: set[frozenset[str]] = field(default_factory=set)
    stamps: list[float] = field(default_factory=list)
    arrivals: list[float] = field(default_factory=list)

    @property
    def offset(self) -> float | None:
        """Seconds by which its stamps run ahead of our clock; None if it has no stamps."""
        pairs = zip(self.stamps, self.arrivals, strict=True)
        offsets = [stamp - arrival for stamp, arrival in pairs if isfinite(stamp)]
        return median(offsets) if offsets else None


def diagnose(
    description: Description, layout: Layout, model_hash: str, sighting: Sighting
) -> list[Finding]:
    """Check each source of a model, then the way to the stop."""
    sources = [_hear(stream, sighting) for stream in Inputs(description, layout).streams]
    lead = sources[layout.pace.lead]
    findings: list[Finding] = []
    for heard in sources:
        stream, key = heard.stream, heard.stream.feed.key
        needed = not stream.is_command and stream.feed.idle is None
        findings += check_topic(sighting, key, stream.layout.message_type, needed=needed)
        if stream.is_command:
            findings += check_command_path(sighting, key)
        else:
            findings += _check_publishers(heard, sighting)
        if heard.messages:
            findings += (*_check_values(heard), *_check_clock(heard, lead), *_check_rate(heard))
        elif sighting.inputs[key].publishers and key not in sighting.unreadable:
            text = f"{heard.name} has a publisher, but was silent for {sighting.seconds:g} s."
            remedy = " Check its driver." if needed else " The robot may be idle."
            findings.append(Finding(PROBLEM if needed else NOTE, text + remedy))
    findings += (*check_stop(sighting, model_hash), *check_gates(sighting))
    return list(dict.fromkeys(findings))


def _hear(stream: Stream, sighting: Sighting) -> _Heard:
    key, layout = stream.feed.key, stream.layout
    heard = _Heard(stream, sighting.inputs[key].name)
    for topic, arrival, body in sighting.messages:
        if topic != key:
            continue
        heard.messages += 1
        if stream.take(body, arrival, arrival) == ACCEPTED:
            heard.stamps.append(stream.stamp)
            heard.arrivals.append(arrival)
        heard.fault = heard.fault or stream.fault
        if layout.joints and not stream.fault:
            heard.joint_sets.add(frozenset(attrgetter(layout.joint_field)(body)))
    return heard


def _check_publishers(heard: _Heard, sighting: Sighting) -> Iterator[Finding]:
    publishers = sighting.inputs[heard.stream.feed.key].publishers
    # An arm and its gripper may share a topic, if each has joints of its own.
    owners = Counter(joint for joints in heard.joint_sets for joint in joints)
    shared = any(owners[joint] > 1 for joint in heard.stream.layout.joints)
    if len(publishers) > 1 and (shared or len(publishers) > len(heard.joint_sets)):
        yield Finding(
            PROBLEM,
            f"{heard.name} has {len(publishers)} duplicate publishers, in "
            f"{listed(sorted(each.node for each in publishers))}. Their samples would be mixed: "
            "end or remap all but one.",
        )


def _check_values(heard: _Heard) -> Iterator[Finding]:
    if heard.fault:
        yield Finding(PROBLEM, f"{heard.fault}. Mend its publisher, or train again on this graph.")
    present = set().union(*heard.joint_sets)
    missing = [joint for joint in heard.stream.layout.joints if joint not in present]
    if missing and heard.joint_sets:
        yield Finding(
            PROBLEM,
            f"{heard.name} lacks the joints {listed(missing)}. It has {listed(sorted(present))}. "
            "Publish them under the trained names, or train again.",
        )


def _check_clock(heard: _Heard, lead: _Heard) -> Iterator[Finding]:
    layout, offset, reference = heard.stream.layout, heard.offset, lead.offset
    if offset is None:
        if heard.arrivals and layout.stamped and heard.stream.feed.clock != "arrival":
            text = "had stamps in training and has none now, so it is placed by arrival"
            yield Finding(NOTE, f"{heard.name} {text}. Have its publisher set them.")
    elif heard is lead:
        if abs(offset) > _FAR_CLOCK:
            yield Finding(
                NOTE,
                f"{heard.name}: its clock has an offset of {offset:+.2f} s from this one. In a "
                "simulation set use_sim_time; on a robot, synchronise the clocks.",
            )
    elif reference is not None and layout.stamped and layout.by_stamp:
        skew = offset - reference
        if abs(skew - layout.skew) > SAME_CLOCK + 1 / lead.stream.layout.rate:
            yield Finding(
                PROBLEM,
                f"{heard.name}: its clock has an offset of {skew:+.2f} s from that of {lead.name}, "
                f"against {layout.skew:+.2f} s in training. Synchronise the clocks, and give all "
                "nodes the same use_sim_time.",
            )


def _check_rate(heard: _Heard) -> Iterator[Finding]:
    stream, name = heard.stream, heard.name
    if stream.feed.idle is not None:
        if heard.arrivals and not heard.fault:
            yield Finding(OK, f"{name}: heard, and may fall silent.")
        return
    # Stamps, where there are any, do not suffer from the load on this computer.
    times = heard.stamps if min(heard.stamps, default=-inf) > -inf else heard.arrivals
    gaps = [later - earlier for earlier, later in pairwise(times) if later > earlier]
    if len(gaps) < _ENOUGH:
        if times:
            yield Finding(
                NOTE if stream.is_command else PROBLEM,
                f"{name}: only {len(times)} new samples came, against a rate of "
                f"{stream.layout.rate:.4g} Hz in training. Check its publisher and its stamps, or "
                "listen longer with --seconds.",
            )
        return
    rate, trained = len(gaps) / sum(gaps), stream.layout.rate
    text = f"{name}: a rate of {rate:.4g} Hz, against {trained:.4g} Hz in training."
    if 1 / _RATE_RATIO < rate / trained < _RATE_RATIO:
        yield Finding(OK, text)
    else:
        thinned_log = rate > trained and stream.layout.message_type.startswith("px4_msgs")
        level = NOTE if stream.is_command or thinned_log else PROBLEM  # a command holds
        yield Finding(level, f"{text} Restore that rate, or train again at this one.")
    if max(gaps) > stream.timeout:
        yield Finding(
            PROBLEM,
            f"{name}: a gap of {max(gaps):.2f} s, past its {stream.timeout:.2f} s timeout, would "
            "stop the robot as stale. Mend its publisher, or raise the monitor's `timeouts`.",
        )
