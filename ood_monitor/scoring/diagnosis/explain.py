"""Put a stop into words: which detector, since when, and which signals are to blame."""

from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.blame import SUSPECTS
from ood_monitor.scoring.finding import Explanation, Suspect
from ood_monitor.scoring.rules.base import Lead
from ood_monitor.scoring.scorer import Scorer

SHOWN = 300  # transitions of a suspect that a report can plot


def symptom(scorer: Scorer, layout: Layout, lead: Lead) -> str:
    """Say what was seen, which takes no time."""
    name, channel = scorer.channels[lead.channel]
    what = "a run of extreme transitions" if lead.cause == "ood" else "drift"
    since = f" over the last {(lead.onset + 1) / layout.rate:.3g} s" if lead.onset else ""
    return f"The {name} detector ({channel.name}) saw {what}{since}."


def diagnose(scorer: Scorer, layout: Layout, lead: Lead, rows: Floats) -> Explanation:
    """Explain a stop, given the episode's latest rows."""
    name, channel = scorer.channels[lead.channel]
    # A window still holds a fault that began up to its span before its evidence did.
    onset = max(0, len(rows) - lead.onset - channel.span)
    findings = scorer.detectors[name].explain(rows, onset)
    if name != "dynamics" and (dynamics := scorer.detectors.get("dynamics")):
        # Only its models can tell a cause from the signals that merely follow it.
        findings = [found for found in dynamics.explain(rows, onset) if found.cause] or findings

    names, states = layout.state_features + layout.action_features, len(layout.state_features)
    suspects: dict[tuple[str, str], Suspect] = {}
    for found in findings:
        signal = names[found.column], "state" if found.column < states else "command"
        series = (part[-SHOWN:].copy() for part in (found.measured, found.expected, found.spread))
        suspects.setdefault(signal, Suspect(*signal, found.text, *series))

    first, *others = shown = tuple(suspects.values())[:SUSPECTS]
    detail = f"{first.kind} `{first.name}`: {first.finding}. {symptom(scorer, layout, lead)}"
    if others:
        detail += f" Also unusual: {', '.join(f'{other.kind} `{other.name}`' for other in others)}."
    return Explanation(detail, "unknown", tuple(suspect.name for suspect in shown), shown)
