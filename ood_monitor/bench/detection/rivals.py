"""Two other sequential rules, to run on the same streams as ours."""

from collections.abc import Iterator

import numpy as np

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.rules.river_rules import make_test


def page_hinkley(scores: Floats, nominal: Floats) -> Iterator[int]:
    """Yield the alarms of the EDSVM paper's rule on `scores`, standardised by `nominal`."""
    test = make_test("page-hinkley")
    for step, score in enumerate(((scores - nominal.mean()) / nominal.std()).tolist()):
        test.update(score)
        if test.drift_detected:
            yield step


def conformal_martingale(scores: Floats, nominal: Floats, steps_an_alarm: float) -> Iterator[int]:
    """Yield the alarms of online-cp's Simple Jumper under CUSUM, restarted after each.

    For exchangeable scores, this threshold gives at most one false alarm in `steps_an_alarm`.
    """
    from online_cp.martingale import CUSUMWrapper, SimpleJumper

    above = len(nominal) - np.searchsorted(np.sort(nominal), scores)
    test = CUSUMWrapper(SimpleJumper())
    for step, p_value in enumerate(((1 + above) / (1 + len(nominal))).tolist()):
        test.update(p_value)
        if test.log_gamma >= np.log(steps_an_alarm):
            yield step
            test = CUSUMWrapper(SimpleJumper())
