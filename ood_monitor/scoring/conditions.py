"""Which of a model's accepted conditions the robot is in. One judges at a time."""

from ood_monitor.errors import MonitorError
from ood_monitor.model.conditions import ORIGINAL, is_widened, read_conditions
from ood_monitor.model.folder import Model
from ood_monitor.scoring.history import Batch
from ood_monitor.scoring.judge import Judge
from ood_monitor.scoring.rule import EVIDENCE, RANK, WARNING

_CLEARLY = 0.8  # of a misfit, or of a warning: another condition must stay under this
_SETTLED = 5.0  # seconds after a switch before the next, so that no fault is passed back and forth


def mode_key(value: object) -> str:
    """Write a mode's value so that `1`, `1.0` and `true` agree, as do `Ice` and `ice`."""
    text = str(value).strip().lower()
    try:
        return f"{float({'true': '1', 'false': '0'}.get(text, text)):.17g}"
    except ValueError:
        return text


class Conditions:
    """Holds a judge for each condition, and chooses the active one."""

    def __init__(self, model: Model) -> None:
        accepted = read_conditions(model)
        self.judges = [Judge(each) for each in (model, *(each.model for each in accepted))]
        self.names = [ORIGINAL if accepted else "", *(each.name for each in accepted)]
        self._by_mode = dict.fromkeys((ORIGINAL, "0", *model.manifest.modes), 0) | {
            mode_key(value): index
            for index, each in enumerate(accepted, 1)
            for value in (each.name, each.mode or each.name)
        }
        # With one condition and no list of its modes, whatever the robot says can only mean it.
        self._any_mode = bool(model.description.mode) and not (accepted or model.manifest.modes)
        self._wide = [False, *(is_widened(each.model, model) for each in accepted)]
        self._settled = round(_SETTLED * model.layout.rate)
        self.active, self.mode, self.free_at = 0, "", 0

    @property
    def automatic(self) -> bool:
        """Whether the monitor has to find the condition out itself."""
        return len(self.judges) > 1 and not self.mode

    def set_mode(self, mode: str) -> None:
        """Take the condition that the robot's software names. Each keeps its own evidence."""
        if mode == self.mode:
            return
        if (key := mode_key(mode)) and key not in self._by_mode and not self._any_mode:
            raise MonitorError(
                f"the mode `{mode}` names no condition of the model. Use one of: "
                f"{', '.join(self._by_mode)}. `ood-monitor adapt --add` adds a condition, and "
                f"`--add {ORIGINAL}` another mode for the original one."
            )
        self.mode = mode if key else ""
        self.active = self._by_mode.get(key, self.active)

    @property
    def widened(self) -> bool:
        """Whether the monitor chose a condition so wide that the original's rows fit it too."""
        return self._wide[self.active] and not self.mode

    def leave(self, latest: Batch) -> None:
        """Go back to the original condition if the `latest` rows fit it."""
        if len(latest.rows) > RANK and self.judges[0].afresh(latest)[:, WARNING].max() < _CLEARLY:
            self.active = self.free_at = 0
            self.judges[0].windows.clear()

    def switch(self, strange: Batch, count: int) -> bool:
        """Let another condition take over if the rows that are `strange` to this one fit it."""
        if not self.automatic or count < self.free_at:
            return False
        levels = [judge.afresh(strange) for judge in self.judges]
        misfits = [each[:, WARNING].max() for each in levels]
        best = misfits.index(min(misfits))
        fits = levels[best][-1, WARNING] < 1 and levels[best][:, EVIDENCE].max() < 1
        if not fits or misfits[best] >= _CLEARLY * misfits[self.active]:
            return False
        self.active, self.free_at = best, count + self._settled
        self.judges[best].windows.clear()
        return True
