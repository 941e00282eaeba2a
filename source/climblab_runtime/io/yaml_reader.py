"""Reads YAML 1.2 that users type, and refuses what would otherwise be misread."""

from __future__ import annotations

from functools import cache
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.reader import ReaderError

MAX_YAML_BYTES = 1 << 20
"""The limit on a document, both as a file and with its aliases expanded."""
DECIMAL_COMMA_HINT = "Write a decimal point, not a decimal comma"
_TAG = "tag:yaml.org,2002:"


class EmptyValue(dict):
    """The value of a key that has none. It is valid where a mapping is, as when all its keys are commented out."""


class SourceText:
    """A number that keeps the text that was typed, for a key that takes a string: ``name: 1.10`` is not "1.1"."""

    text: str


class _TypedInt(SourceText, int):
    pass


class _TypedFloat(SourceText, float):
    pass


class _Constructor(SafeConstructor):
    """Leaves booleans and dates as strings, for the schema to convert: pydantic would take ``True`` for 1."""

    def construct_null(self, node: ScalarNode) -> EmptyValue | None:
        return None if node.value else EmptyValue()

    def construct_number(self, node: ScalarNode) -> float:
        is_int = node.tag == _TAG + "int"
        value = self.construct_yaml_int(node) if is_int else self.construct_yaml_float(node)
        if str(value) == node.value:
            return value
        number = _TypedInt(value) if is_int else _TypedFloat(value)
        number.text = node.value
        return number


_Constructor.add_constructor(_TAG + "null", _Constructor.construct_null)
for _name in ("int", "float"):
    _Constructor.add_constructor(_TAG + _name, _Constructor.construct_number)
for _name in ("bool", "timestamp", "value"):
    _Constructor.add_constructor(_TAG + _name, _Constructor.construct_yaml_str)


def read_yaml(content: bytes) -> Any:
    """Returns the document, whose keys are strings as typed. Raises ValueError with a one-line cause."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    try:
        root = yaml.compose(content)
        if root is None:
            return EmptyValue()
        if _check_nodes(root) > MAX_YAML_BYTES:
            raise ValueError(f"its aliases expand to more than {MAX_YAML_BYTES >> 20} MiB")
        return yaml.constructor.construct_document(root)
    except ReaderError as error:
        raise ValueError(f"it is not UTF-8 text at position {error.position}. Save it as UTF-8") from None
    except MarkedYAMLError as error:
        hint = ". Replace its no-break spaces with spaces" if "\N{NO-BREAK SPACE}".encode() in content else ""
        context = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
        raise ValueError(f"line {error.problem_mark.line + 1}: {error.problem}{context}{hint}") from None
    except (YAMLError, AssertionError) as error:  # ruamel asserts the version of a %YAML directive
        raise ValueError(" ".join(str(error).split())) from None


def _check_nodes(root: Node) -> int:
    """Checks each mapping once, and returns the size in characters that ``root`` has with its aliases expanded."""

    @cache
    def check_node(node: Node) -> int:
        if isinstance(node, ScalarNode):
            return max(len(node.value), 1)
        if isinstance(node, MappingNode):
            _check_keys(node)
            return 1 + sum(check_node(key) + check_node(value) for key, value in node.value)
        return 1 + sum(map(check_node, node.value))

    return check_node(root)


def _check_keys(mapping: MappingNode) -> None:
    """Refuses repeated keys in any letter case, and makes every key a string."""
    names = set()
    previous_value = None
    for key, value in mapping.value:
        line = key.start_mark.line + 1
        if not isinstance(key, ScalarNode):
            raise ValueError(f"the key on line {line} is not text")
        if previous_value is not None and _is_split_number(previous_value, key, value):
            raise ValueError(f"line {line} has '{previous_value.value},{key.value}'. {DECIMAL_COMMA_HINT}")
        if key.value.lower() in names:
            raise ValueError(f"the key '{key.value}' is repeated on line {line}")
        if key.value != "<<":
            key.tag = _TAG + "str"
        names.add(key.value.lower())
        previous_value = value


def _is_split_number(previous_value: Node, key: Node, value: Node) -> bool:
    """YAML reads ``{rise: 17,5 cm}`` as ``rise: 17`` and a key ``5 cm`` with no value."""
    if not isinstance(previous_value, ScalarNode) or key.start_mark.index != previous_value.end_mark.index + 1:
        return False
    return value.value == "" and key.value[:1].isdigit() and previous_value.value[-1:].isdigit()
