"""What `train` and `calibrate` tell the user about their nominal data."""

import math
from collections import Counter

import numpy as np

from ood_monitor.inputs.counts import counted
from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.changes.members import LEVELS
from ood_monitor.scoring.detectors.conformal import Surprise
from ood_monitor.scoring.rules.cusum import RUN, cusum, run_minimum
from ood_monitor.scoring.scorer import Scorer
from ood_monitor.training.budget import RuleSettings
from ood_monitor.training.changes.survey import Survey
from ood_monitor.training.screen import Screen
from ood_monitor.training.sessions import Indices
from ood_monitor.training.stretches import Stretch
from ood_monitor.training.thresholds import Scores
from ood_monitor.training.unusual import stretches

_LISTED = 5
_RARE = 0.01  # a p-value
_STRANGER = 0.25  # share of the time that is rare, or warned of
_EXPLAINED = 1000  # rows


def unusual_notes(
    screen: Screen, scores: Scores, settings: RuleSettings, own: Survey | None, many: bool
) -> list[str]:
    """Name each unusual stretch, and say what it costs to let it set the limits.

    `own` is the survey by the model's own windows, if it has any. `many`: too many for accidents.
    """
    if not (survey := screen.survey) or not screen.unusual.any():
        return []
    origins, notes = screen.origins, []
    usual = _usual(survey)
    usual[:, [each.family in LEVELS for each in survey.summaries.members]] = np.inf
    for rows in stretches(screen.unusual, origins):
        if not len(inside := survey.blocks.within(rows)):
            continue
        signal, words = _worst(screen, survey, inside, usual)
        times = origins.times[rows]
        start, end = math.floor(10 * times.min()) / 10, math.ceil(10 * times.max()) / 10
        where = Stretch(origins.names[origins.run[rows.start]], start, end)
        cost = "" if screen.include or many else _cost(scores.values[rows], settings, own, rows)
        notes.append(f"Unusual stretch {where} s: `{signal}` {words}.{cost}")
    if screen.include:
        return [*notes, "They set the limits too, so faults up to their size may go unnoticed."]
    if many:
        return [
            *notes,
            "With such stretches in several recordings, the next may be odd too. So the limits "
            "leave room for them, and small faults stop late or never. If they were accidents, "
            "leave them out with --skip FILE:START-END.",
        ]
    return [
        *notes,
        "Such stretches are kept from setting the limits, so the robot may stop if they come "
        "again. If they are part of its normal work, give --include-unusual. If they were "
        "accidents, leave them out with --skip FILE:START-END, and they count as no false stop.",
    ]


def stop_notes(screen: Screen, stops: list[int]) -> list[str]:
    """Say where the held-out data stopped outside the unusual stretches, and on which signals."""
    stops = [row for row in stops if not screen.left_out[row]]
    if not (survey := screen.survey) or not stops:
        return []
    usual = _usual(survey)
    ends = np.searchsorted(survey.blocks.rows[:, -1], stops).clip(max=len(survey.blocks) - 1)
    signals = [_worst(screen, survey, np.array([block]), usual)[0] for block in ends]
    places = [
        f"{screen.origins.place(row)} (`{signal}`)"
        for row, signal in zip(stops[:_LISTED], signals, strict=False)
    ]
    more = f"; and {len(stops) - _LISTED} more" if len(stops) > _LISTED else ""
    note = f"Healthy data that was left out would have stopped at {'; '.join(places)}{more}."
    [(signal, count)] = Counter(signals).most_common(1)
    if count > max(len(stops) / 2, 1):
        note += (
            f" `{signal}` is behind {counted(count, 'stop')}. If it drifts by nature, as a "
            "temperature, a battery or a position on a map does, take it out of robot.yaml."
        )
    return [note]


def stranger_notes(
    model: Model, screen: Screen, scores: Scores, survey: Survey | None
) -> list[str]:
    """Warn if new data is much stranger than what `model` was calibrated on."""
    scorer, layout = Scorer(model), model.layout
    score = (scorer.surprise(scores.values) - scorer.handicaps).max(axis=1)
    share = float((scorer.p_value(score) < _RARE).mean())
    warning = model.calibration["changes"][1] if survey else np.inf
    warned = float((survey.members > warning).any(axis=(1, 2)).mean()) if survey else 0.0
    if max(share, warned) < _STRANGER:
        return []
    if survey and warned >= _STRANGER:
        signal = _worst(screen, survey, np.arange(len(survey.blocks)), np.asarray(warning))[0]
    else:
        detector = scorer.detectors.get("dynamics") or next(iter(scorer.detectors.values()))
        end = max(int(np.argmax(np.convolve(score, np.ones(scores.window))[: len(score)])) + 1, 2)
        column = detector.explain(screen.data.rows[:end][-_EXPLAINED:], 0)[0].column
        signal = (layout.state_features + layout.action_features)[column]
    return [
        f"Warning: these recordings are much stranger than the training data, for "
        f"{max(share, warned):.0%} of their time, most of all in `{signal}`. The new limits take "
        "that as normal. If the robot had a fault, such as a weak motor, this model will miss it. "
        "For another robot or payload, `ood-monitor adapt` keeps more faults in sight."
    ]


def _cost(values: Floats, settings: RuleSettings, own: Survey | None, rows: slice) -> str:
    """Say how far the limits would have to rise to let these rows pass."""
    surprise, limits = Surprise(settings.tables)(values), settings.limits
    runs = run_minimum(np.pad(surprise, ((RUN - 1, 0), (0, 0))))
    excess = max((cusum(surprise, limits.allowance) / limits.sums).max(), (runs / limits.run).max())
    if own and settings.changes is not None:
        members = own.members[own.blocks.within(rows)]
        excess = max(excess, (members / settings.changes[-1]).max(initial=0.0))
    if excess < 1.1:
        return " Including it would raise the limits a little."
    return (
        f" Including it would raise a stop limit {excess:,.1f} times or more: stops would come "
        "later, and faults up to its own size might never stop the robot."
    )


def _usual(survey: Survey) -> Floats:
    """Return a level that each member often reaches, to compare members by."""
    return np.asarray(np.quantile(survey.members, 0.9, axis=0) + 1.0)


def _worst(screen: Screen, survey: Survey, blocks: Indices, limits: Floats) -> tuple[str, str]:
    """Return the signal and the words for the member that is furthest over `limits`."""
    ratios = survey.members[blocks] / limits
    at, window, member = map(int, np.unravel_index(ratios.argmax(), ratios.shape))
    column, words = survey.change(blocks[at], window, member).symptoms()[0]
    names = screen.layout.state_features + screen.layout.action_features
    return names[column], words
