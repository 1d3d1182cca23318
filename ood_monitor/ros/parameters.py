"""ROS parameters from a pydantic model: one place for each name, default, limit and description."""

from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from ood_monitor.errors import MonitorError

Settings = TypeVar("Settings", bound=BaseModel)


class Parameters(Generic[Settings]):
    """Declares each field of `schema` on `node`, and validates every value given to it.

    `given` holds values from the command line, which win over ROS's own overrides. `locked()` is
    the reason why nothing may change just now, or empty; without it the parameters are read-only,
    as a frozen field always is.
    """

    def __init__(
        self,
        node: Node,
        schema: type[Settings],
        given: Mapping[str, Any] | None = None,
        locked: Callable[[], str] | None = None,
    ) -> None:
        self._node, self._schema, self._locked = node, schema, locked
        given = given or {}
        for name, field in schema.model_fields.items():
            # Typed by pydantic instead: ROS would refuse `1` for a double.
            descriptor = ParameterDescriptor(
                description=field.description or "",
                dynamic_typing=True,
                read_only=locked is None or bool(field.frozen),
            )
            value = given.get(name, field.get_default(call_default_factory=True))
            node.declare_parameter(name, value, descriptor, ignore_override=name in given)
        self.read()
        node.add_on_set_parameters_callback(self._check)

    def read(self, changes: Mapping[str, Any] | None = None) -> Settings:
        """Return the current values, with `changes` laid over them."""
        get = self._node.get_parameter_or
        values = {name: get(name).value for name in self._schema.model_fields}
        values.update(changes or {})
        try:
            # A parameter that was deleted, or set to an empty list, has its default.
            return self._schema(**{name: v for name, v in values.items() if v is not None})
        except ValidationError as error:
            first = error.errors()[0]
            reason = first["msg"].removeprefix("Value error, ")
            if first["loc"]:
                reason = f"parameter `{first['loc'][0]}` is {first['input']!r}: {reason}"
            raise MonitorError(reason) from error

    def _check(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {p.name: p.value for p in parameters if p.name in self._schema.model_fields}
        guarded = changes or any(p.name == "use_sim_time" for p in parameters)
        reason = self._locked() if guarded and self._locked else ""
        try:
            self.read(changes)
        except MonitorError as error:
            reason = str(error)
        return SetParametersResult(successful=not reason, reason=reason)
