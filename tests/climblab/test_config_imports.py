"""The rule of Isaac Lab's test_env_cfg_no_forbidden_imports.py: configs are loaded before Kit starts."""

import subprocess
import sys

from helpers import NAVIGATION_TASK, STEP_TASK, TRON1_TASK

LOAD_CONFIGS_SCRIPT = f"""
import sys
from isaaclab_tasks.utils.parse_cfg import load_cfg_from_registry
import ext_ctbc, ext_transformwheel
for task in ({TRON1_TASK!r}, {NAVIGATION_TASK!r}, {STEP_TASK!r}):
    for entry_point in ("env_cfg_entry_point", "rsl_rl_cfg_entry_point"):
        load_cfg_from_registry(task, entry_point)
forbidden = {{"pxr", "omni", "carb", "isaacsim", "scipy", "ext_ctbc.env", "ext_transformwheel.env"}}
print("Forbidden:", sorted(forbidden & sys.modules.keys()))
"""


def test_loading_the_configs_imports_nothing_that_conflicts_with_kit():
    output = subprocess.check_output([sys.executable, "-c", LOAD_CONFIGS_SCRIPT], text=True)
    assert output.splitlines()[-1] == "Forbidden: []"
