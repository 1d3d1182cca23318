"""Put a stop or a warning into words: which signals are to blame, and what saw it."""

from collections.abc import Sequence
from functools import cached_property

from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Blame, shape_of
from ood_monitor.scoring.detectors.blame import SUSPECTS
from ood_monitor.scoring.diagnosis.causes import Causes, Diagnosis
from ood_monitor.scoring.finding import Explanation, Suspect
from ood_monitor.scoring.rules.base import Lead
from ood_monitor.scoring.scorer import Scorer

SHOWN = 300  # transitions of a suspect that a report can plot


class Explainer:
    """Explains alarms. It changes no state, so it can work in one thread while another scores."""

    def __init__(self, model: Model, scorer: Scorer) -> None:
        self._layout, self._files, self._scorer = model.layout, model.files, scorer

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
        kind, columns, blamed = self._diagnose(lead, rows)
        layout = self._layout
        names, states = layout.state_features + layout.action_features, len(layout.state_features)
        suspects: dict[tuple[str, str], Suspect] = {}
        for column, text, *series in (found[:5] for found in blamed):
            signal = names[column], "state" if column < states else "command"
            suspects.setdefault(
                signal, Suspect(*signal, text, *(x[-SHOWN:].copy() for x in series))
            )

        first, *others = shown = tuple(suspects.values())[:SUSPECTS]
        detail = f"{first.kind} `{first.name}`: {first.finding}. {symptom}"
        if also := ", ".join(f"{each.kind} `{each.name}`" for each in others):
            detail += f" Also unusual: {also}."
        signals = dict.fromkeys((*(names[at] for at in columns), *(each.name for each in shown)))
        return Explanation(detail, kind, tuple(signals)[:SUSPECTS], shown)

    @cached_property
    def _causes(self) -> Causes | None:
        return Causes.open(self._files, shape_of(self._layout))

    def _diagnose(self, lead: Lead, rows: Floats) -> tuple[str, Sequence[int], list[Blame]]:
        """Return the kind of fault, its signals, and those to describe: a cause, then symptoms."""
        name, channel = self._scorer.channels[0 if lead.change else lead.channel]
        # A window still holds a fault that began up to its span before its evidence did.
        onset = max(0, len(rows) - lead.onset - channel.span)
        found = (
            self._causes.diagnose(rows, onset) if self._causes else Diagnosis("unknown", (), [], [])
        )
        if lead.change:
            symptoms = lead.change.blame(rows)
        elif name == "dynamics":
            symptoms = found.symptoms
        else:
            symptoms = self._scorer.detectors[name].explain(rows, onset)
        return found.kind, found.columns, found.blame + symptoms
