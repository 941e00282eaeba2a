"""Gives a task's default config exactly the terms, courses and values that a checkpoint recorded."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from isaaclab.managers import ActionTermCfg, CommandTermCfg, ManagerTermBaseCfg, ObservationGroupCfg

from climblab.settings import Settings, get_children, is_recordable
from climblab.terrains.cfg import CourseCfg
from climblab_runtime.errors import InputError

from .migrations import NO_EFFECT, Migration, find_pattern

TERM_TYPES = (ManagerTermBaseCfg, ActionTermCfg, CommandTermCfg, ObservationGroupCfg, CourseCfg)
"""Configs that take no part in a run that did not record them."""


@dataclass
class Restoration:
    """The differences between a task's default config and a checkpoint's settings."""

    omitted_terms: list[str] = field(default_factory=list)
    """Paths of the terms and courses that were added to the recipe after the run."""
    missing_paths: list[str] = field(default_factory=list)
    """Paths for which neither the checkpoint nor the migration has a value. They keep their defaults."""

    def check_complete(self, overridden_paths: Collection[str] = ()) -> None:
        """Raises ``InputError`` if a path in ``missing_paths`` is not among ``overridden_paths``."""
        if missing_paths := [path for path in self.missing_paths if path not in overridden_paths]:
            raise InputError(
                f"The checkpoint has no value for {', '.join(missing_paths)}. Give the value that it was trained with "
                "as KEY=VALUE, or add it to the task's migration: see docs/contributing.md."
            )


def restore_settings(cfgs: dict[str, Any], settings: Settings, migration: Migration) -> Restoration:
    """Changes ``cfgs`` in place, from ``settings`` with current names, as ``checkpoint.load`` returns them.

    Functions and classes come from ``cfgs`` or ``migration``, never from ``settings``.
    """
    restoration = Restoration()
    _restore_children(cfgs, "", settings, migration, restoration)
    return restoration


def _restore_children(node: Any, prefix: str, settings: Settings, migration: Migration, result: Restoration) -> None:
    """Restores ``node`` from ``settings``, all of whose paths start with ``prefix``."""
    children = get_children(node)
    settings_by_key = _group_by_key(settings, prefix, children)
    _add_recorded_params(children, prefix, settings)
    for key in settings_by_key:
        if children.get(key) is None and prefix + key in migration.get_retired_configs():
            children[key] = copy.deepcopy(migration.get_retired_configs()[prefix + key])
    for key, key_settings in settings_by_key.items():
        path = prefix + key
        if key not in children or key.startswith("_"):
            raise InputError(f"The checkpoint has an unknown setting, '{next(iter(key_settings))}'.")
        if isinstance(children[key], TERM_TYPES):
            # Moved to the end, so that terms end up in the recorded order.
            children[key] = children.pop(key)
        if key == "params" and key_settings == {path: {}}:
            key_settings = {}
        if path in key_settings:
            _check_value(path, key_settings[path], children[key])
            children[key] = key_settings[path]
        else:
            _restore_children(children[key], f"{path}.", key_settings, migration, result)
    for key in [key for key in children if isinstance(key, str) and key not in settings_by_key and key[0] != "_"]:
        _restore_unrecorded(node, key, prefix + key, migration, result)


def _restore_unrecorded(node: Any, key: str, path: str, migration: Migration, result: Restoration) -> None:
    children = get_children(node)
    if pattern := find_pattern(migration.added, path):
        if migration.added[pattern] is not NO_EFFECT:
            children[key] = copy.deepcopy(migration.added[pattern])
    elif isinstance(children[key], TERM_TYPES):
        result.omitted_terms.append(path)
        if isinstance(node, dict):
            del children[key]
        else:
            children[key] = None
    elif is_recordable(path, children[key]):
        result.missing_paths.append(path)
    else:
        _restore_children(children[key], f"{path}.", {}, migration, result)


def _group_by_key(settings: Settings, prefix: str, children: dict[str, Any]) -> dict[str, Settings]:
    """Groups by the component after ``prefix``. A key may contain dots, as the joint pattern ``.*`` does."""
    groups: dict[str, Settings] = {}
    for path, value in settings.items():
        relative_path = path.removeprefix(prefix)
        key = relative_path if relative_path in children else relative_path.partition(".")[0]
        groups.setdefault(key, {})[path] = value
    return groups


def _add_recorded_params(term: dict[str, Any], prefix: str, settings: Settings) -> None:
    """Adds the parameters that the recipe no longer passes, but that the term's function still accepts."""
    if "params" not in term or not callable(function := term.get("func")):
        return
    for name in inspect.signature(function.__call__ if isinstance(function, type) else function).parameters:
        if f"{prefix}params.{name}" in settings:
            term["params"].setdefault(name, None)


def _check_value(path: str, value: Any, default: Any) -> None:
    if not is_recordable(path, value):
        raise InputError(f"The checkpoint's '{path}' names code, a file or a device, which no checkpoint may set.")
    if value is not None and default is not None and _classify_value(value) is not _classify_value(default):
        raise InputError(f"The checkpoint's '{path}' is {value!r}, which has the wrong type.")


def _classify_value(value: Any) -> type:
    """A dictionary of values by joint counts as a number, since one number can replace it."""
    if isinstance(value, list | tuple):
        return list
    return float if isinstance(value, int | float | dict) else type(value)
