"""Reading a YAML file that people typed."""

import re
from pathlib import Path
from typing import Any

import yaml

from leakbench.errors import InputError

MOST_BYTES, MOST_VALUES, MOST_LEVELS = 1_000_000, 100_000, 32


class _Loader(yaml.SafeLoader):
    """No setting is a date, so what looks like one is text. And 1e-4 is a number, as in JSON."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d\d?$"), "-+0123456789"
)


def _check_keys(node: yaml.MappingNode) -> None:
    """YAML keeps the last of two equal keys, which would drop a setting silently."""
    seen = set()
    for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
        if key.value in seen:
            raise yaml.MarkedYAMLError(None, None, f"`{key.value}` is set twice", key.start_mark)
        seen.add(key.value)


def _check(root: yaml.Node | None) -> None:
    """Aliases can nest a value in itself, or multiply it past any memory."""
    pending = [(root, 0)]
    for node, level in pending:
        if level > MOST_LEVELS or len(pending) > MOST_VALUES:
            raise RecursionError
        if isinstance(node, yaml.MappingNode):
            _check_keys(node)
            pending += [(part, level + 1) for pair in node.value for part in pair]
        elif isinstance(node, yaml.SequenceNode):
            pending += [(item, level + 1) for item in node.value]


def read_yaml(file: Path) -> dict[str, Any]:
    if file.stat().st_size > MOST_BYTES:
        raise InputError(f"{file} is over {MOST_BYTES:,} bytes, too large for a configuration.")
    try:
        _check(yaml.compose(file.read_bytes(), _Loader))
        content = yaml.load(file.read_bytes(), _Loader) or {}
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{file} is not valid YAML: {error}") from None
    except RecursionError:
        raise InputError(
            f"{file} nests over {MOST_LEVELS} levels deep, refers to itself, or has over "
            f"{MOST_VALUES:,} values once its aliases are expanded. Simplify it."
        ) from None
    if not isinstance(content, dict):
        raise InputError(f"{file} must hold `key: value` lines. See config/README.md.")
    return content
