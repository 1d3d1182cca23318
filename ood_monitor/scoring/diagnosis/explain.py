"""Put a stop or a warning into words: which signals are to blame, and what saw it."""

from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Blame
from ood_monitor.scoring.detectors.blame import SUSPECTS
from ood_monitor.scoring.finding import Explanation, Suspect
from ood_monitor.scoring.rules.base import Lead
from ood_monitor.scoring.scorer import Scorer

SHOWN = 300  # transitions of a suspect that a report can plot


class Explainer:
    """Changes no state, so it can work in one thread while another scores."""

    def __init__(self, model: Model, scorer: Scorer) -> None:
        self._layout, self._scorer = model.layout, scorer

    def symptom(self, lead: Lead) -> str:
        """Say what was seen, which takes no time."""
        if lead.change:
            return f"Compared with training, it differs in its {lead.change.name}."
        name, channel = self._scorer.channels[lead.channel]
        what = "a run of extreme transitions" if lead.cause == "ood" else "drift"
        since = f" over the last {(lead.onset + 1) / self._layout.rate:.3g} s" if lead.onset else ""
        return f"The {name} detector ({channel.name}) saw {what}{since}."

    def explain(self, lead: Lead, rows: Floats, symptom: str) -> Explanation:
        """Return the whole explanation, given the episode's latest rows."""
        layout = self._layout
        names, states = layout.state_features + layout.action_features, len(layout.state_features)
        suspects: dict[tuple[str, str], Suspect] = {}
        for found in self._blame(lead, rows):
            signal = names[found.column], "state" if found.column < states else "command"
            series = (
                part[-SHOWN:].copy() for part in (found.measured, found.expected, found.spread)
            )
            suspects.setdefault(signal, Suspect(*signal, found.text, *series))

        first, *others = shown = tuple(suspects.values())[:SUSPECTS]
        detail = f"{first.kind} `{first.name}`: {first.finding}. {symptom}"
        if others:
            detail += (
                f" Also unusual: {', '.join(f'{each.kind} `{each.name}`' for each in others)}."
            )
        return Explanation(detail, "unknown", tuple(suspect.name for suspect in shown), shown)

    def _blame(self, lead: Lead, rows: Floats) -> list[Blame]:
        detectors = self._scorer.detectors
        name, channel = self._scorer.channels[0 if lead.change else lead.channel]
        # A window still holds a fault that began up to its span before its evidence did.
        onset = max(0, len(rows) - lead.onset - channel.span)
        found = lead.change.blame(rows) if lead.change else detectors[name].explain(rows, onset)
        if (lead.change or name != "dynamics") and (dynamics := detectors.get("dynamics")):
            # Only its models can tell a cause from the signals that merely follow it.
            return [each for each in dynamics.explain(rows, onset) if each.cause] or found
        return found
