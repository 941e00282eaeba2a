"""The settings that checkpoints have recorded. As a script, it freezes those of each recipe that has new ones."""

import json
from pathlib import Path

from climblab.rl.migrations import get_migration
from climblab.tasks import Task

FIXTURES = Path(__file__).parent / "fixtures"
FROZEN_FILES = sorted(FIXTURES.glob("format_*/settings/*.json"))
RECIPES = {
    "tron1": ("Isaac-CTBC-Tron1", []),
    "tron1_paper": ("Isaac-CTBC-Tron1", ["paper"]),
    "tron1_short": ("Isaac-CTBC-Tron1", ["short"]),
    "navigation": ("Isaac-CTBC-Tron1-Navigation", []),
    "transformwheel": ("Isaac-TransformWheel-Step", []),
    "transformwheel_modular": ("Isaac-TransformWheel-Step", ["modular"]),
    "transformwheel_paper": ("Isaac-TransformWheel-Step", ["paper"]),
    "transformwheel_all_presets": (
        "Isaac-TransformWheel-Step",
        ["asymmetric", "curriculum", "terrain_aware", "equivariant"],
    ),
}


def get_run_info(task):
    return {"task": task.name, "presets": task.presets, "files": task.files, "settings": task.recorded_settings}


def read_run_info(file):
    """Returns a frozen file's content, with current setting names."""
    run_info = {"files": {}} | json.loads(file.read_text())
    return get_migration(run_info["task"]).migrate_run_info(run_info)


def resolve_recipe(recipe):
    name, presets = RECIPES[recipe]
    return Task.resolve(name, [f"presets={preset}" for preset in presets])


def find_unfrozen_paths(task):
    """Returns the paths of the task's settings that no frozen run of the same recipe has."""
    paths = set(task.recorded_settings)
    for run_info in map(read_run_info, reversed(FROZEN_FILES)):
        if paths and (run_info["task"], run_info["presets"], run_info["files"]) == (task.name, task.presets, {}):
            paths -= set(Task.resolve(task.name, run_info=run_info).recorded_settings)
    return sorted(paths)


if __name__ == "__main__":
    output_directory = FIXTURES / "format_2" / "settings"
    for recipe in RECIPES:
        if find_unfrozen_paths(task := resolve_recipe(recipe)):
            output_directory.mkdir(parents=True, exist_ok=True)
            number = 1 + len(list(output_directory.glob(f"{recipe}-*.json")))
            output_file = output_directory / f"{recipe}-{number}.json"
            output_file.write_text(json.dumps(get_run_info(task), separators=(",", ":")) + "\n")
            print(f"Wrote {output_file}")
