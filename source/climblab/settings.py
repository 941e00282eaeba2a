"""A config's plain values by dotted path: what a checkpoint records, and what an override may change."""

from __future__ import annotations

import difflib
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

from pydantic import TypeAdapter
from ruamel.yaml import YAML, YAMLError

from climblab_runtime.errors import InputError

Settings = dict[str, Any]
"""Plain values by dotted path, in the order of the config."""

CODE_KEYS = ("func", "class_type", "class_name", "entry_point", "launcher_type")
"""Keys whose values are imported, and are therefore never taken from a file."""
CODE_OR_PATH = re.compile(r"[:/]|^lambda")
"""Strings that a library could import or open, and that are therefore never taken from a file."""
MACHINE_SPECIFIC_PATHS = re.compile(
    r"^env\.sim\.physics|^env\.scene\.robot\.spawn|(devices?|_dir|_path|_paths_expr|visualizer_cfgs?)(\.|$)"
)
"""Paths that describe the machine and the backend, not the run."""
LAUNCHER_SETTINGS = (
    "agent.check_for_nan",
    "agent.load_checkpoint",
    "agent.load_run",
    "agent.logger",
    "agent.neptune_project",
    "agent.resume",
    "agent.wandb_project",
)
"""Paths that describe one command, not the run. In particular, a checkpoint must not select a remote logger."""


def get_children(node: Any) -> dict[str, Any]:
    """Returns the mutable mapping behind a config object or dictionary, or an empty one for any other value."""
    if is_dataclass(node) and not isinstance(node, type):
        return vars(node)
    return node if isinstance(node, dict) else {}


def index_settings(node: Any, prefix: str = "") -> dict[str, tuple[dict[str, Any], str]]:
    """Maps every path under ``node``, parents first, to the mapping that contains its value and the key there."""
    children = get_children(node)
    index = {}
    for key, value in children.items():
        if isinstance(key, str) and not key.startswith("_"):
            index[prefix + key] = (children, key)
            index |= index_settings(value, f"{prefix}{key}.")
    return index


def flatten_settings(cfgs: dict[str, Any]) -> dict[str, Any]:
    """Returns the value at every path under ``cfgs``, recordable or not."""
    return {path: parent[key] for path, (parent, key) in index_settings(cfgs).items()}


def check_positive(values: Mapping[str, Any], paths: Iterable[str]) -> None:
    """Raises ``InputError`` if one of ``paths`` has a value that is zero or negative."""
    for path in paths:
        if values.get(path) is not None and values[path] <= 0:
            raise InputError(f"'{path}' must be above zero, not {values[path]}.")


def check_choices(values: Mapping[str, Any], choices_by_path: Mapping[str, Sequence[str]]) -> None:
    """Raises ``InputError`` if a path has a value that is not among its choices."""
    for path, choices in choices_by_path.items():
        if path in values and values[path] not in choices:
            raise InputError(f"'{path}' must be {' or '.join(choices)}, not {values[path]!r}.")


def is_plain(value: Any) -> bool:
    """Whether ``value`` is None, a number, a string that names no code or file, or a sequence of those."""
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    return value is None or type(value) in (bool, int, float) or (type(value) is str and not CODE_OR_PATH.search(value))


def is_recordable(path: str, value: Any) -> bool:
    """Whether a checkpoint stores ``value`` at ``path``."""
    is_local = MACHINE_SPECIFIC_PATHS.search(path) or path.startswith(LAUNCHER_SETTINGS)
    return is_plain(value) and not path.endswith(CODE_KEYS) and not is_local


def record_settings(cfgs: dict[str, Any]) -> Settings:
    """Returns every recordable value. A term that has none is recorded by its empty ``params``."""
    return {
        path: parent[key]
        for path, (parent, key) in index_settings(cfgs).items()
        if is_recordable(path, parent[key]) or (parent.keys() == {"func", "params"} and parent[key] == {})
    }


def apply_override(cfgs: dict[str, Any], assignment: str) -> None:
    """Applies ``path=value``. Isaac Lab would silently accept a misspelled path or a value of the wrong type."""
    path, _, text = assignment.partition("=")
    index = index_settings(cfgs)
    if path not in index:
        nearest = difflib.get_close_matches(path, index, n=1)
        raise InputError(f"There is no setting '{path}'." + "".join(f" Did you mean '{name}'?" for name in nearest))
    parent, key = index[path]
    try:
        if not text.strip() and not isinstance(parent[key], str):
            raise ValueError
        new = YAML(typ="safe", pure=True).load(text.replace("(", "[").replace(")", "]"))
        is_disabled = new in (None, "None") and _is_optional(index, path)
        parent[key] = None if is_disabled else _convert_value(parent[key], new, text)
    except (ValueError, TypeError, YAMLError):
        example = f"a value like {parent[key]!r}" if is_plain(parent[key]) else "null, or changes to its own settings"
        raise InputError(f"'{path}' takes {example}, not '{text}'.") from None


def _is_optional(index: dict[str, tuple[dict[str, Any], str]], path: str) -> bool:
    owner_path, _, name = path.rpartition(".")
    parent, key = index[owner_path or name]
    return is_dataclass(parent[key]) and any(f.name == name and "None" in str(f.type) for f in fields(parent[key]))


def _convert_value(old: Any, new: Any, text: str) -> Any:
    """Converts ``new``, which was parsed from ``text``, to the type of ``old``."""
    if isinstance(old, str):
        return text
    if new is None or new == "None":
        if isinstance(old, int | float):
            raise TypeError
        return None
    if isinstance(new, str) and (old is None or isinstance(old, bool)):
        # yes, no, on and off are strings in YAML 1.2.
        return TypeAdapter(bool).validate_python(new)
    if old is None and isinstance(new, list | int):
        return new
    if isinstance(old, list | tuple) and isinstance(new, list):
        if isinstance(old, tuple) and len(old) == 2 and len(new) != 2:
            raise ValueError
        return type(old)(_convert_value(old[0] if old else None, item, str(item)) for item in new)
    if isinstance(old, float | dict | None) and type(new) in (int, float) and math.isfinite(new):
        return float(new)
    if type(new) is not type(old) or not isinstance(old, int):
        raise TypeError
    return new
