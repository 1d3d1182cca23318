"""`~/residuals`, which costs a second pass through the model and so is sent only on request."""

import array
from collections.abc import Sequence

from ood_monitor.inputs.offline import as_transitions
from ood_monitor.model.folder import Model
from ood_monitor.msg import Residuals
from ood_monitor.ros.monitor.outbox import Outbox
from ood_monitor.safety.supervisor import Judged
from ood_monitor.scoring.residuals import Predictor


class ResidualsOut:
    """Publishes each transition's expected values while anyone subscribes."""

    def __init__(self, outbox: Outbox, model: Model) -> None:
        self._outbox, self._layout, self._predictor = outbox, model.layout, Predictor(model)
        self._message = Residuals(names=self._predictor.names)
        self._wanted = self._continues = False

    def follow_subscribers(self) -> None:
        """Look whether anyone listens."""
        self._wanted = bool(self._predictor.names) and self._outbox.wanted("residuals")

    def publish(self, judged: Sequence[Judged], condition: str) -> None:
        """Take every transition that was scored, in order."""
        continues, self._continues = self._continues, self._wanted
        if not self._wanted:
            return
        batch, message = (
            as_transitions([step for step, _ in judged], self._layout, 0),
            self._message,
        )
        batch.starts[0] |= not continues
        predicted = self._predictor.predict(batch, condition)
        for (step, _), *values in zip(judged, *predicted, strict=True):
            message.measured, message.expected, message.residuals = (
                array.array("d", each) for each in values
            )
            self._outbox.residuals(message, step.nanos)
