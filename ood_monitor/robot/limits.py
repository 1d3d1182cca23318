"""`limits` in robot.yaml: bounds that the user sets, whatever the model has learnt."""

from pydantic import Field, FiniteFloat, model_validator

from ood_monitor.robot.schema import Name, Section


class Limit(Section):
    """Bounds on one signal, or on its distance from a command, in the signal's own units."""

    signal: Name
    min: FiniteFloat | None = None
    max: FiniteFloat | None = None
    command: Name | None = None
    within: FiniteFloat | None = Field(default=None, gt=0)  # of `command`
    seconds: float = Field(default=0.0, ge=0, le=3600)  # how long a bound may be exceeded

    @model_validator(mode="after")
    def _bounds_something(self) -> "Limit":
        if (self.command is None) != (self.within is None):
            raise ValueError(
                "`command` and `within` go together: how far may the signal be from it?"
            )
        if self.min is None and self.max is None and self.command is None:
            raise ValueError("give `min`, `max`, or `command` and `within`")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"`min` ({self.min:g}) is above `max` ({self.max:g})")
        return self
