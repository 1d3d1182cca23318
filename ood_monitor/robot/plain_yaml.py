"""YAML as lists, maps and text, within limits.

Scalars stay text and the schema converts them, so a joint called `on` or `01` keeps its name.
"""

from typing import Any

import yaml

from ood_monitor.robot.sizes import MAX_DESCRIPTION_BYTES, MAX_NESTING, MAX_VALUES


def read_yaml(text: str | bytes) -> Any:
    """Parse one document. Keys are put in lower case, and those with no value are left out."""
    if len(text) > MAX_DESCRIPTION_BYTES:
        raise ValueError(f"a description is at most {MAX_DESCRIPTION_BYTES // 1024} KiB")
    try:
        _check_nesting(text)
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        raise ValueError(_explain(error)) from error
    except yaml.YAMLError as error:
        raise ValueError("this is not YAML text. Save it as UTF-8") from error
    return None if root is None else _Builder().build(root, 0)


def _check_nesting(text: str | bytes) -> None:
    depth = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_NESTING:
            raise ValueError(f"a description nests at most {MAX_NESTING} levels deep")


def _explain(error: yaml.MarkedYAMLError) -> str:
    problem, mark = error.problem or "this is not YAML", error.problem_mark
    lines = str(mark.buffer).splitlines()[: mark.line + 1] if mark else []
    if "'\\t'" in problem:
        problem = "YAML takes no tabs. Use spaces"
    elif lines and lines[-1].startswith("```"):
        problem = "remove the ``` lines around the description"
    elif odd := [i for i, line in enumerate(lines) if "\N{NO-BREAK SPACE}" in line]:
        return f"line {odd[-1] + 1}: it has a no-break space, as web pages do. Type a plain one"
    elif "flow" in (error.context or "") and "'['" in problem:
        problem = 'inside [...], quote a path that has brackets: ["data[0]", "motor_state[0:12].q"]'
    elif error.context:
        problem = f"{error.context}, {problem}"
    return f"line {mark.line + 1}: {problem}" if mark else problem


class _Builder:
    """Turns nodes into values, counting them because aliases can multiply a small file."""

    def __init__(self) -> None:
        self.values = 0

    def build(self, node: yaml.Node, depth: int) -> Any:
        self.values += 1
        if self.values > MAX_VALUES or depth > MAX_NESTING:
            raise ValueError(
                f"a description holds at most {MAX_VALUES} values, {MAX_NESTING} levels deep"
            )
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, depth + 1)
        return None if node.tag.endswith(":null") else node.value

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        for key, value in node.value:
            name = str(self.build(key, depth)).lower()
            if name in entries:
                raise ValueError(f"line {key.start_mark.line + 1}: `{name}` is given twice")
            entries[name] = self.build(value, depth)
        if isinstance(entries.get("<<"), dict):
            entries = entries.pop("<<") | entries
        return {name: value for name, value in entries.items() if value is not None}
