"""How settings have changed since checkpoints and sweep results were stored. See docs/contributing.md.

The tables apply to every format version, so a path that was renamed or removed is never used again.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cache
from pkgutil import resolve_name
from typing import Any

from climblab import registry
from climblab.settings import LAUNCHER_SETTINGS, Settings
from climblab_runtime.errors import InputError

NO_EFFECT: Any = object()
"""In ``added`` and ``removed``: the value cannot change the behavior of an older run."""


@dataclass(frozen=True)
class Migration:
    """Tables by dotted path, where ``*`` matches one component. All but the keys of ``renamed`` use current names."""

    added: dict[str, Any] = field(default_factory=dict)
    """The value that gives the old behavior, for a run that did not record the path. New terms need no entry."""
    renamed: dict[str, str] = field(default_factory=dict)
    """From an old path to its new one, oldest first. An entry also renames everything below its path."""
    removed: dict[str, Any] = field(default_factory=dict)
    """The value that the code now always behaves as. A run that recorded another one is refused."""
    retired_entry_point: str | None = None
    """``module:name`` of a dictionary from path to config, for the terms and courses that left a recipe."""

    def get_retired_configs(self) -> dict[str, Any]:
        """Imports the retired configs, which need Isaac Lab."""
        return resolve_name(self.retired_entry_point) if self.retired_entry_point else {}

    def rename_path(self, path: str) -> str:
        """Returns the current name of ``path``."""
        for old_pattern, new_pattern in self.renamed.items():
            if match := _compile_pattern(old_pattern).match(path):
                path = new_pattern.replace("*", "{}").format(*match.groups()) + path[match.end() :]
        return path

    def migrate_settings(self, settings: Settings) -> Settings:
        """Applies ``renamed`` and ``removed``. ``added`` needs the config, and is applied when it is restored."""
        migrated = {}
        for old_path, value in settings.items():
            path = self.rename_path(old_path)
            pattern = find_pattern(self.removed, path)
            if pattern is None:
                migrated[path] = self._rename_references(path, value)
            elif self.removed[pattern] is not NO_EFFECT and self.removed[pattern] != value:
                raise InputError(
                    f"The checkpoint has '{path}' = {value!r}, and this climblab supports only "
                    f"{self.removed[pattern]!r}."
                )
        return migrated

    def migrate_run_info(self, run_info: dict[str, Any]) -> dict[str, Any]:
        """Returns a checkpoint's ``infos`` with current names in its settings and in its robot description."""
        files = dict(run_info["files"])
        if "robot" in files:
            for old_key, new_key in RENAMED_ROBOT_KEYS.items():
                files["robot"] = files["robot"].replace(f'"{old_key}":', f'"{new_key}":')
        return run_info | {"settings": self.migrate_settings(run_info["settings"]), "files": files}

    def migrate_argument(self, argument: str) -> str:
        """Renames the path of a ``path=value`` argument, and the terms that its value names."""
        old_path, separator, text = argument.partition("=")
        path = self.rename_path(old_path)
        return path + separator + re.sub(r"\w+", lambda name: self._rename_references(path, name[0]), text)

    def _rename_references(self, path: str, value: Any) -> Any:
        pattern = find_pattern(NAME_REFERENCES, path)
        if pattern is None:
            return value
        if isinstance(value, list | tuple):
            return type(value)(self._rename_references(path, item) for item in value)
        if isinstance(value, str):
            return self.rename_path(f"{NAME_REFERENCES[pattern]}.{value}").rpartition(".")[2]
        return value


SHARED_MIGRATION = Migration(
    added={
        "env.scene.terrain.courses.*.nosing": 0.0,
        "env.scene.terrain.courses.*.width": None,
        "env.curriculum.terrain.params.promotion_levels": 1,
        "env.curriculum.terrain.params.late_level_replay_probability": None,
        "env.curriculum.terrain.params.primary_course_probability": 0.0,
        "env.curriculum.terrain.params.late_progress_range": (0.0, 0.0),
        "env.curriculum.terrain.params.max_step_height": None,
        "agent.algorithm.weight_averaging_start": 1.0,
        "agent.library": "rsl_rl",
        "agent.network": "mlp",
        # A run that did not record its graph trained an MLP.
        "agent.graph.kinds.*": NO_EFFECT,
        "agent.graph.edges": NO_EFFECT,
        "agent.graph.mismatches": NO_EFFECT,
        "agent.graph.broadcast": NO_EFFECT,
        "agent.graph.width": NO_EFFECT,
        "agent.graph.layers": NO_EFFECT,
        "agent.graph.dense": NO_EFFECT,
        "agent.graph.aggregation": "sum",
        "agent.rnn.*": NO_EFFECT,
        "agent.distillation.*": NO_EFFECT,
        # A name that contains ":" or "/" is not recorded.
        "agent.experiment_name": NO_EFFECT,
        "agent.run_name": NO_EFFECT,
    },
    renamed={
        "env.scene.terrain.first": "env.scene.terrain.obstacle_start",
        "env.scene.terrain.courses.*.share": "env.scene.terrain.courses.*.proportion",
        "env.scene.terrain.courses.*.unevenness": "env.scene.terrain.courses.*.rise_noise",
        "env.scene.terrain.courses.*.slab": "env.scene.terrain.courses.*.open_tread_thickness",
        "env.scene.terrain.courses.*.bump": "env.scene.terrain.courses.*.roughness",
        "env.scene.terrain.courses.*.tallest": "env.scene.terrain.courses.*.max_height",
        "env.scene.terrain.courses.*.other_side": "env.scene.terrain.courses.*.opposite_rise_ratio",
        "env.curriculum.terrain.params.headline": "env.curriculum.terrain.params.primary_course",
        "env.curriculum.terrain.params.headline_probability": (
            "env.curriculum.terrain.params.primary_course_probability"
        ),
        "env.curriculum.terrain.params.revision": "env.curriculum.terrain.params.level_replay_probability",
        "env.curriculum.terrain.params.late_revision": "env.curriculum.terrain.params.late_level_replay_probability",
        "env.curriculum.terrain.params.late_span": "env.curriculum.terrain.params.late_progress_range",
        "env.curriculum.terrain.params.promotion": "env.curriculum.terrain.params.promotion_levels",
        "env.curriculum.terrain.params.finish": "env.curriculum.terrain.params.finish_distance",
        "env.events.material.params.slippery_courses": "env.events.material.params.low_friction_courses",
        "env.events.push.params.gentle_courses": "env.events.push.params.reduced_push_courses",
        "env.events.push.params.gentle_factor": "env.events.push.params.reduced_push_scale",
        "agent.algorithm.averaged_after": "agent.algorithm.weight_averaging_start",
        "agent.actor.free_features": "agent.actor.num_latent_features",
    },
    removed={
        "env.scene.clone_cfg.clone_template": NO_EFFECT,
        **dict.fromkeys(LAUNCHER_SETTINGS, NO_EFFECT),
    },
)
"""For the config classes of ``climblab``. A task registers its own tables as ``TaskSpec.migration``."""

RENAMED_ROBOT_KEYS = {"centre": "center", "colour": "color"}
"""From an old key of a stored robot description to its new one."""

NAME_REFERENCES = {
    "agent.actor.target_group": "env.observations",
    "agent.graph.mismatches": "env.observations.policy",
    "agent.obs_groups.*": "env.observations",
    "env.curriculum.*.params.command_name": "env.commands",
    "env.curriculum.*.params.primary_course": "env.scene.terrain.courses",
    "env.events.*.params.low_friction_courses": "env.scene.terrain.courses",
    "env.events.*.params.reduced_push_courses": "env.scene.terrain.courses",
    "env.rewards.*.params.termination_name": "env.terminations",
}
"""Settings whose values are names of terms, groups or courses, with the parent path of what they name."""


def get_migration(task: str) -> Migration:
    """Returns the shared tables, combined with those that ``task`` registered."""
    task_migration = registry.get_task_spec(task).migration if task in registry.list_tasks() else None
    if task_migration is None:
        return SHARED_MIGRATION
    return Migration(
        added=task_migration.added | SHARED_MIGRATION.added,
        renamed=SHARED_MIGRATION.renamed | task_migration.renamed,
        removed=task_migration.removed | SHARED_MIGRATION.removed,
        retired_entry_point=task_migration.retired_entry_point,
    )


def find_pattern(table: dict[str, Any], path: str) -> str | None:
    """Returns the first key of ``table`` that matches the whole of ``path``."""
    return next((pattern for pattern in table if _compile_pattern(pattern).fullmatch(path)), None)


@cache
def _compile_pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(re.escape(pattern).replace(r"\*", "([^.]+)") + r"(?=\.|$)")
