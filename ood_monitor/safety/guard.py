"""The safety core: verdicts, hard limits and trouble in, "may the robot move?" out.

Evidence about the robot *stops* it, until a person's reset. Trouble with our own software or input
*holds* it, and ends by itself. The node, `analyze` and Python's `Monitor` all drive this. It has no
I/O, and time is an argument.
"""

from math import inf

from numpy.typing import ArrayLike

from ood_monitor.inputs.events import Grade, Outlook, Problem
from ood_monitor.safety.limits import Limits
from ood_monitor.safety.states import Cause, Machine, State, Status, Trigger, trouble
from ood_monitor.scoring.finding import CRITICAL, Explanation, Finding
from ood_monitor.scoring.scorer import Scorer
from ood_monitor.scoring.verdict import Verdict

RECOVERY = 1.0  # seconds that a hold outlasts its trouble, so that the robot does not stutter
_MOST_MISSED = 4  # transitions that could not be scored, less half of those scored since


class Guard:
    """Scoring goes on while the robot is held or stopped, so that a fall is still critical."""

    def __init__(self, scorer: Scorer, shadow: bool = False) -> None:
        model = scorer.model
        self.scorer = scorer
        self.limits = Limits(model.description.limits, model.layout)
        self.machine = Machine(shadow)
        self._outlook = Outlook(-inf, Grade.GOOD)
        self._input: Finding | None = None  # what is wrong with the input, if anything
        self._trouble: Finding | None = None  # what else holds the robot
        self._held_until = -inf
        self._warning: Finding | None = None
        self._missed = 0.0

    @property
    def status(self) -> Status:
        """The state now."""
        return self.machine.status

    @property
    def stopped(self) -> bool:
        """Whether a stop is latched."""
        return self.machine.state is State.STOPPED

    def weigh(
        self,
        state: ArrayLike,
        action: ArrayLike,
        next_state: ArrayLike,
        seconds: float | None,
        now: float,
    ) -> Verdict | None:
        """Score a transition. If that fails, return nothing."""
        try:
            verdict = self.scorer.step(state, action, next_state, seconds)
        except Exception as error:  # whatever it was, the robot must not go on unscored
            self.fail(error, now)
            return None
        if verdict.cause in (Cause.INVALID, Cause.ERROR):
            self.miss(trouble(verdict.cause, verdict.detail), now)
            return None
        self._missed = max(self._missed - 0.5, 0.0)
        return verdict

    def miss(self, reason: Finding, now: float) -> None:
        """Note a transition that could not be scored. One glitch warns, and more of them hold."""
        self._missed = min(self._missed + 1, _MOST_MISSED + 1)
        self._warning = Finding("", "", reason.known)
        if self._missed > _MOST_MISSED:
            self.hold(reason, now)
        self._decide(now)

    def judge(self, finding: Finding | None, now: float) -> None:
        """Act on what scoring has found: a stop, a warning or nothing."""
        if finding and finding.cause:
            self.stop(finding, now)
        else:
            self._warning = finding
            self._decide(now)

    def report(self, problem: Problem) -> None:
        """Stop for a broken hard limit. Any other problem is the reason for the hold to come."""
        known = Explanation(problem.detail, problem.kind, problem.signals)
        if problem.cause == Cause.LIMIT:
            self.stop(Finding(problem.cause, CRITICAL, known), problem.time)
        else:
            self._input = Finding(problem.cause, "", known)
            self._decide(problem.time)

    def look(self, outlook: Outlook) -> None:
        """Take the input's new grade."""
        self._outlook, known = outlook, self._input.known if self._input else None
        if outlook.grade in (Grade.GOOD, Grade.PAUSED):
            self._input = None
        elif self._input and self._input.cause:
            if known and outlook.grade is Grade.UNREADY and outlook.detail != known.detail:
                self._input = trouble(self._input.cause, outlook.detail, *known[1:3])
        else:
            self._input = Finding("", "", Explanation(outlook.detail, outlook.kind))
        self._decide(outlook.time)

    def hold(self, reason: Finding, now: float, seconds: float = RECOVERY) -> None:
        """Hold the robot for that long. The first reason stands while the trouble goes on."""
        if not (self._trouble and now <= self._held_until and self._trouble.cause == reason.cause):
            self._trouble = reason
        self._held_until = max(self._held_until, now + seconds)
        self._decide(now)

    def fail(self, error: Exception, now: float) -> None:
        """Hold the robot, because the monitor itself has failed."""
        self.hold(trouble(Cause.ERROR, f"the monitor failed: {type(error).__name__}: {error}"), now)

    def stop(self, finding: Finding, now: float) -> None:
        """Stop until a reset."""
        self.machine.on(Trigger.STOP, finding)
        self._decide(now)

    def clear(self, now: float) -> None:
        """Do a person's reset: forget the evidence and the trouble, and release the latch."""
        self.scorer.reset()
        self.limits.restart()
        self._held_until, self._missed = -inf, 0.0
        self.rearm(now)

    def rearm(self, now: float) -> None:
        """Release the latch. The robot is still held if there is reason to."""
        self._warning = None
        self.machine.on(Trigger.RESET)
        self._decide(now)

    def _decide(self, now: float) -> None:
        """Give the machine the trigger that holds now. It ignores them all while stopped."""
        if now > self._held_until:
            self._trouble = None
        grade, detail, bad_input = self._outlook.grade, self._outlook.detail, self._input
        if reason := self._trouble or (bad_input if bad_input and bad_input.cause else None):
            self.machine.on(Trigger.WAIT, reason)
        elif grade is Grade.UNREADY:
            self.machine.on(Trigger.WAIT, note=detail)
        elif grade is Grade.PAUSED:
            self.machine.on(Trigger.PAUSE, note=detail)
        elif warning := bad_input or self._warning:
            self.machine.on(Trigger.WARN, warning)
        else:
            self.machine.on(Trigger.GO, note=detail)
