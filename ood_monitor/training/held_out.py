"""Check the budget: replay each group of nominal rows under limits that were set without it."""

import numpy as np
from scipy.stats import beta

from ood_monitor.model.manifest import Check
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.conformal import Surprise
from ood_monitor.scoring.rules.changes import shares
from ood_monitor.scoring.rules.cusum import Cusum
from ood_monitor.training.budget import Budget
from ood_monitor.training.changes.limits import Peaks
from ood_monitor.training.changes.survey import Survey
from ood_monitor.training.screen import Screen
from ood_monitor.training.sessions import LEAST_SESSIONS
from ood_monitor.training.tail import CONFIDENCE, count_bound
from ood_monitor.training.thresholds import Scores

_PAUSE = 4.0  # seconds from a stop to the next, as with a reset and its settling time


def replay_held_out(
    budget: Budget, scores: Scores, survey: Survey | None
) -> tuple[Floats, list[int]]:
    """Return each row's evidence, and the rows that stop. Unusual stretches are replayed too."""
    evidence, stops = np.zeros(len(scores.values)), []
    for group in np.unique(scores.groups).tolist():
        settings = budget.settings(without=group)
        if survey and settings.changes is not None:
            own = survey.blocks.group == group
            each = shares(survey.members[own], settings.changes, budget.warning_level)
            evidence[survey.blocks.rows[own]] = each.max(axis=(1, 2), initial=0.0)[:, None]
        rows = np.flatnonzero((scores.groups == group) & scores.counted)
        surprise, rule = Surprise(settings.tables)(scores.values[rows]), Cusum(settings.limits)
        done = 0
        while done < len(rows):
            tested = rule.scan(surprise[done:], surprise[done:])
            part = rows[done : done + len(tested)]
            both = np.maximum(evidence[part], tested)
            count = int((both >= 1).argmax()) + 1 if both.max() >= 1 else len(both)
            evidence[part[:count]], done = both[:count], done + count
            if both[count - 1] >= 1:
                stops.append(int(part[count - 1]))
                rule.clear()
                pause = round(_PAUSE * scores.rate)
                evidence[rows[done : done + pause]], done = 0.0, done + pause
    return evidence, sorted(stops)


def supported(
    evidence: Floats, stops: list[int], budget: Budget, screen: Screen
) -> tuple[Check, float]:
    """Return the check, and the upper bound that it puts on the false stops an hour.

    Stops come in bursts, so what is counted is the sessions that had any.
    """
    origins, survey, rate = screen.origins, screen.survey, screen.layout.rate
    peaks = survey and Peaks(survey, origins, np.ones(len(survey.blocks), bool), screen.left_out)
    # Recordings that are like their neighbours were made in sessions that nobody has named.
    grouped = bool(peaks and peaks.groups_differ and origins.session.max() > origins.group.max())
    differ = grouped or bool(peaks and peaks.sessions_differ)
    session = origins.group if grouped else origins.session
    sessions, hours = int(session.max()) + 1, len(evidence) / rate / 3600
    stopped = len(np.unique(session[stops]))
    share = 1.0 if stopped == sessions else beta.ppf(CONFIDENCE, stopped + 1, sessions - stopped)
    # With too few sessions to count, a stop that soon follows another is part of its burst.
    gaps = np.diff(stops, prepend=-np.inf) / rate
    bursts = stopped if sessions >= LEAST_SESSIONS else int((gaps > 3 * _PAUSE).sum())
    bound = count_bound(bursts) * max(len(stops), 1) / max(bursts, 1) / hours
    if differ:  # the oddest session may stop as often as it is reset
        bound = max(bound, share * 3600 / _PAUSE)
    check = Check(
        sessions=sessions,
        by_folder=origins.by_folder,
        grouped=grouped,
        stopped_sessions=stopped,
        supported_share=float(share),
        sessions_differ=differ,
        warning_share=float((evidence >= budget.warning_level)[~screen.left_out].mean()),
    )
    return check, float(bound)
