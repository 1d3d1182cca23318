"""The one reader of users' YAML: lists, maps and text, within limits. It raises ValueError.

Scalars stay text and a schema converts them, so a joint called `on` or `01` keeps its name.
"""

import json
import re
from typing import Any

import yaml

from ood_monitor.robot.sizes import MAX_DESCRIPTION_BYTES, MAX_NESTING, MAX_VALUES

# What editors and web pages leave, and YAML refuses: tabs that indent nothing, a no-break space,
# and the fence around a snippet.
_LITTER = re.compile(r"(?m)\t(?=[ \t]{0,99}(#|\r|$))|(?<=[:,-])\t+|\xa0|^```\w*")


def read_yaml(text: str | bytes, scale: int = 1) -> Any:
    """Parse one document. Keys are put in lower case, and those with no value are left out."""
    return _plain(compose(text, scale))


def compose(text: str | bytes, scale: int = 1) -> yaml.Node | None:
    """Parse one document into nodes, which know their lines. `scale` multiplies the size limits."""
    if len(text) > scale * MAX_DESCRIPTION_BYTES:
        raise ValueError(f"this file may be at most {scale * MAX_DESCRIPTION_BYTES // 1024} KiB")
    try:
        text = text if isinstance(text, str) else text.decode(json.detect_encoding(text))
        text, depth = _LITTER.sub(" ", text), 0
        for event in yaml.parse(text, yaml.SafeLoader):  # composing would recurse
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                raise ValueError(f"this file nests at most {MAX_NESTING} levels deep")
        root: yaml.Node | None = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        raise ValueError(_explain(error)) from error
    except (yaml.YAMLError, UnicodeError) as error:
        raise ValueError("this is not YAML text. Save it as UTF-8") from error
    _check(root, scale * MAX_VALUES)
    return root


def _explain(error: yaml.MarkedYAMLError) -> str:
    problem, mark = error.problem or "this is not YAML", error.problem_mark
    if "'\\t'" in problem:
        problem = "YAML takes no tabs. Use spaces"
    elif "flow" in (error.context or "") and "'['" in problem:
        problem = 'inside [...], quote a path that has brackets: ["data[0]", "motor_state[0:12].q"]'
    elif error.context:
        problem = f"{error.context}, {problem}"
    return f"line {mark.line + 1}: {problem}" if mark else problem


def _check(root: yaml.Node | None, most: int) -> None:
    """Refuse repeated keys, and count the values, since aliases can multiply a small file."""
    nodes = [(root, 0)]
    for node, depth in nodes:
        if len(nodes) > most or depth > MAX_NESTING:
            raise ValueError(f"this file holds at most {most} values, {MAX_NESTING} levels deep")
        if isinstance(node, yaml.SequenceNode):
            nodes += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                if not isinstance(key, yaml.ScalarNode):
                    raise ValueError(f"line {key.start_mark.line + 1}: a key must be a word")
                if (name := key.value.lower()) in seen:
                    raise ValueError(f"line {key.start_mark.line + 1}: `{name}` is given twice")
                seen.add(name)
                nodes.append((value, depth + 1))


def _plain(node: yaml.Node | None) -> Any:
    if isinstance(node, yaml.SequenceNode):
        return list(map(_plain, node.value))
    if isinstance(node, yaml.MappingNode):
        entries = {key.value.lower(): _plain(value) for key, value in node.value}
        if isinstance(entries.get("<<"), dict):
            entries = entries.pop("<<") | entries
        return {name: value for name, value in entries.items() if value is not None}
    return None if node is None or node.tag.endswith(":null") else node.value
