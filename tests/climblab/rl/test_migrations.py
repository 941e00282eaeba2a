"""A restored run has the settings that it was trained with, whatever has changed in the recipes since."""

import json
import os
import shutil

import pytest
import torch
from isaaclab.envs import mdp as stock
from isaaclab.managers import CurriculumTermCfg

from climblab import ASSETS
from climblab.api.training import ARGUMENT_SETTINGS, resolve_training
from climblab.cli import run_command
from climblab.mdp.rewards import term
from climblab.rl import checkpoint, config_loading, runs
from climblab.rl.migrations import Migration, find_pattern, get_migration
from climblab.rl.restoration import TERM_TYPES, restore_settings
from climblab.settings import index_settings, is_recordable, record_settings
from climblab.tasks import Task
from climblab.terrains.cfg import SlopeCfg
from climblab_runtime.errors import InputError
from climblab_runtime.io.log import read_log
from ext_ctbc.config.tron1.retired_cfg import RETIRED_CONFIGS
from ext_ctbc.migrations import MIGRATION
from ext_ctbc.robots.wheeled_biped import WheeledBiped
from frozen_settings import FIXTURES, FROZEN_FILES, RECIPES, find_unfrozen_paths, read_run_info, resolve_recipe
from helpers import TRON1_TASK

FORMAT_1 = FIXTURES / "format_1"
UNFINISHED = FORMAT_1 / "unfinished.pt"


def list_terms(task):
    index = index_settings({"env": task.env_cfg})
    return [path for path, (parent, key) in index.items() if isinstance(parent[key], TERM_TYPES)]


@pytest.mark.parametrize("file", FROZEN_FILES, ids=lambda file: file.stem)
def test_frozen_settings_are_restored_exactly(file):
    """Fails when a setting is added, renamed or removed without an entry in the migration."""
    run_info = read_run_info(file)
    stored = run_info["settings"]
    task = Task.resolve(run_info["task"], run_info=run_info)
    assert {path: task.recorded_settings[path] for path in stored} == stored
    for path in task.recorded_settings.keys() - stored.keys() - set(task.omitted_terms):
        ancestors = [path.rsplit(".", depth)[0] for depth in range(path.count("."))]
        assert any(find_pattern(get_migration(task.name).added, ancestor) for ancestor in ancestors)
    first_index = {
        path: next(index for index, key in enumerate(stored) if key.startswith(f"{path}.")) for path in list_terms(task)
    }
    for parent in {path.rpartition(".")[0] for path in first_index}:
        indices = [index for path, index in first_index.items() if path.rpartition(".")[0] == parent]
        assert indices == sorted(indices)


@pytest.mark.parametrize("recipe", RECIPES)
def test_current_settings_are_frozen_and_not_migrated(recipe):
    task = resolve_recipe(recipe)
    assert not find_unfrozen_paths(task), "Run tests/frozen_settings.py, and commit the files that it writes."
    assert get_migration(task.name).migrate_settings(task.recorded_settings) == task.recorded_settings


def test_first_pretrained_tron1_gains_no_later_behavior():
    task = Task.resolve(TRON1_TASK, run_info=read_run_info(FORMAT_1 / "settings" / "tron1_pretrained.json"))
    expected = {
        "env.rewards.unnecessary_lift": None,
        "env.events.material.params.low_friction_courses": [],
        "env.curriculum.schedule.params.push_frequency_scale": 1.0,
        "env.commands.velocity.rel_max_speed_envs": 0.0,
        "env.commands.velocity.rel_straight_envs": 0.0,
        "agent.algorithm.weight_averaging_start": 1.0,
        "agent.network": "mlp",
    }
    rename_path = get_migration(TRON1_TASK).rename_path
    assert {path: task.recorded_settings[rename_path(path)] for path in expected} == expected


def test_format_1_checkpoint_resumes_with_retired_and_reordered_terms(tmp_path, monkeypatch, capsys):
    state = torch.load(UNFINISHED, weights_only=True)
    settings = state["infos"]["settings"]
    retired = {"env.rewards.old.weight": -0.25, "env.rewards.old.limit": 5.0, "env.rewards.old.late_weight": None}
    state["infos"]["settings"] = retired | {path: settings[path] for path in settings if ".alive." not in path}
    torch.save(state, tmp_path / "old.pt")
    monkeypatch.setitem(RETIRED_CONFIGS, "env.rewards.old", term(stock.action_l2, -1.0))

    run_info = checkpoint.load(tmp_path / "old.pt")["infos"]
    with Task.resolve(TRON1_TASK, run_info=run_info).launch() as env:
        rewards = env.unwrapped.reward_manager
        assert rewards.active_terms[:3] == ["old", "fall", "progress"]
        assert (rewards.get_term_cfg("old").func, rewards.get_term_cfg("old").weight) == (stock.action_l2, -0.25)

    run_command("train", ["--checkpoint", str(tmp_path / "old.pt"), "--log_dir", str(tmp_path)])
    assert "env.rewards.alive" in capsys.readouterr().out
    resumed = checkpoint.load(next(tmp_path.glob("*/*/*/model_4.pt")))
    assert resumed["infos"]["settings"].items() >= run_info["settings"].items()
    assert resumed["infos"]["settings"]["env.actions.joints.wheel_scale"] == 0.8
    assert (resumed["infos"]["feedforward_scale"], resumed["climblab_format"]) == (0.0, checkpoint.FORMAT_VERSION)


def test_fine_tuning_omits_a_newer_critic_observation_and_lists_every_change(tmp_path, monkeypatch, capsys):
    def resolve_newer_recipe(*args, **kwargs):
        env, agent = resolve_task_config(*args, **kwargs)
        env.observations.privileged.newer = env.observations.privileged.gravity.copy()
        return env, agent

    resolve_task_config = config_loading.resolve_task_config
    monkeypatch.setattr(config_loading, "resolve_task_config", resolve_newer_recipe)
    arguments = ["--checkpoint", str(FORMAT_1 / "tron1_bundle"), "--fine_tune", "--log_dir", str(tmp_path)]
    run_command("train", [*arguments, "--max_iterations", "1", "env.events.push=null"])
    output = capsys.readouterr().out
    before = checkpoint.load(FORMAT_1 / "tron1_bundle")["infos"]["settings"]
    after = checkpoint.load(next(tmp_path.glob("*/*/*/model_1.pt")))["infos"]["settings"]
    changed_paths = {path for path in before.keys() & after.keys() if before[path] != after[path]}
    listed_paths = {line.split(":")[0].strip() for line in output.splitlines() if line.startswith("  ")}
    assert listed_paths == changed_paths | {"env.events.push"}
    assert "env.observations.privileged.newer" in output

    with pytest.raises(SystemExit, match=r"critic does not fit these settings: '.+' is \(.+\) there and \(.+\) here"):
        run_command("train", [*arguments, "env.observations.privileged.gravity=null"])


def test_current_recipe_replaces_the_settings_of_a_fine_tuned_checkpoint(tmp_path):
    bundle = ASSETS / "policies" / "ctbc_tron1_building"
    stored = checkpoint.load(bundle)
    stored["infos"]["settings"] |= {"env.rewards.alive.weight": 7.0, "agent.network": "gru"}
    checkpoint.save(file := tmp_path / "model_1.pt", stored)
    arguments = dict.fromkeys(ARGUMENT_SETTINGS)
    tasks = [resolve_training(None, file, arguments, None, True, tmp_path, flag)[0] for flag in (False, True)]
    assert [(task.env_cfg.rewards.alive.weight, task.agent_cfg.network) for task in tasks] == [(7, "gru"), (2, "gru")]
    with pytest.raises(SystemExit, match="--current_recipe needs --fine_tune"):
        run_command("train", ["--checkpoint", str(file), "--current_recipe"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"env.actions.joints.wheel_gain": 0.8}, "unknown setting, 'env.actions.joints.wheel_gain'"),
        ({"env.rewards.lost.weight": 1.0}, "unknown setting, 'env.rewards.lost.weight'"),
        ({"env.rewards.alive.params.lost": 1.0}, "unknown setting, 'env.rewards.alive.params.lost'"),
        ({"env.decimation": "four"}, "'env.decimation' is 'four', which has the wrong type"),
        ({"agent.actor.class_name": "os:system"}, "'agent.actor.class_name' names code"),
        ({"agent.class_name": "Runner"}, "'agent.class_name' names code"),
        ({"env.rewards.alive.func": "os:system"}, "'env.rewards.alive.func' names code"),
        ({"env.scene.robot.cloning_contexts": ["os:system"]}, "'env.scene.robot.cloning_contexts' names code"),
    ],
)
def test_invalid_stored_setting_is_refused_by_name(changes, message):
    run_info = checkpoint.load(UNFINISHED)["infos"]
    run_info["settings"] |= changes
    with pytest.raises(InputError, match=message):
        Task.resolve(TRON1_TASK, run_info=run_info)


def test_missing_setting_is_refused_unless_overridden():
    run_info = checkpoint.load(UNFINISHED)["infos"]
    del run_info["settings"]["env.decimation"]
    with pytest.raises(InputError, match=r"no value for env\.decimation"):
        Task.resolve(TRON1_TASK, run_info=run_info)
    assert Task.resolve(TRON1_TASK, ["env.decimation=2"], run_info=run_info).env_cfg.decimation == 2


def test_checkpoint_with_a_missing_key_is_refused_by_name(tmp_path):
    state = torch.load(UNFINISHED, weights_only=True)
    del state["env_state_dict"]["planned"]
    torch.save(state, tmp_path / "incomplete.pt")
    with pytest.raises(InputError, match=r"env_state_dict\.planned: Field required"):
        checkpoint.load(tmp_path / "incomplete.pt")


def test_renames_apply_to_paths_references_and_arguments():
    migration = Migration(
        renamed={
            "env.scene.terrain.courses.*.old_share": "env.scene.terrain.courses.*.proportion",
            "env.scene.terrain.courses.ramp": "env.scene.terrain.courses.slope",
        },
        removed={"env.clip": False},
    )
    stored = {
        "env.scene.terrain.courses.ramp.old_share": 2.0,
        "env.scene.terrain.courses.ramp_down.old_share": 3.0,
        "env.events.material.params.low_friction_courses": ["ramp", "ramp_down"],
        "env.clip": False,
    }
    assert migration.migrate_settings(stored) == {
        "env.scene.terrain.courses.slope.proportion": 2.0,
        "env.scene.terrain.courses.ramp_down.proportion": 3.0,
        "env.events.material.params.low_friction_courses": ["slope", "ramp_down"],
    }
    migrate_argument = migration.migrate_argument
    assert (
        migrate_argument("env.scene.terrain.courses.ramp.old_share=2") == "env.scene.terrain.courses.slope.proportion=2"
    )
    assert migrate_argument("env.curriculum.terrain.params.primary_course=ramp").endswith("course=slope")
    with pytest.raises(InputError, match=r"'env\.clip' = True, and this climblab supports only False"):
        migration.migrate_settings({"env.clip": True})


def test_loading_renames_settings_and_curriculum_state(tmp_path, monkeypatch):
    state = torch.load(UNFINISHED, weights_only=True)
    settings = state["infos"]["settings"]
    settings["env.actions.joints.wheel_gain"] = settings.pop("env.actions.joints.wheel_scale")
    state["env_state_dict"]["terms"]["levels"] = state["env_state_dict"]["terms"].pop("terrain")
    torch.save(state, tmp_path / "old.pt")
    monkeypatch.setitem(MIGRATION.renamed, "env.actions.joints.wheel_gain", "env.actions.joints.wheel_scale")
    monkeypatch.setitem(MIGRATION.renamed, "env.curriculum.levels", "env.curriculum.terrain")
    loaded = checkpoint.load(tmp_path / "old.pt")
    assert list(loaded["env_state_dict"]["terms"]) == ["terrain"]
    assert Task.resolve(TRON1_TASK, run_info=loaded["infos"]).env_cfg.actions.joints.wheel_scale == 0.8


def test_override_of_a_renamed_setting_is_refused_with_the_new_name():
    with pytest.raises(InputError, match=r"renamed to 'env\.commands\.velocity\.rel_standing_envs'"):
        Task.resolve(TRON1_TASK, ["env.commands.velocity.standing_share=0.2"])


def test_format_1_robot_description_keeps_its_shape_offsets():
    run_info = read_run_info(FORMAT_1 / "settings" / "tron1_own_files.json")
    robot = WheeledBiped.from_json(Task.resolve(TRON1_TASK, run_info=run_info).env_cfg.biped)
    assert robot.links[0].colliders[0].center == (-0.03, 0.0, -0.03)


@pytest.mark.parametrize("directory", sorted((ASSETS / "policies").iterdir()), ids=lambda directory: directory.name)
def test_pretrained_checkpoint_is_restored_with_every_stored_setting(directory):
    run_info = checkpoint.load(directory)["infos"]
    task = Task.resolve(run_info["task"], run_info=run_info)
    assert task.recorded_settings.items() >= run_info["settings"].items()
    assert run_info["feedforward_scale"] == 0.0


def test_courses_and_parameters_are_those_recorded():
    def make_cfgs(course_names, **params):
        curriculum = {"bare": CurriculumTermCfg(func=stock.is_alive)}
        reward = term(stock.base_height_l2, -1.0, **params)
        courses = {name: SlopeCfg(degrees=(1.0, 2.0)) for name in course_names}
        return {"courses": courses, "reward": reward, "curriculum": curriculum}

    stored = record_settings(make_cfgs("ba", target_height=0.5))
    cfgs = make_cfgs("abc")
    restoration = restore_settings(cfgs, stored, Migration())
    assert (restoration.omitted_terms, restoration.missing_paths) == (["courses.c"], [])
    assert list(cfgs["courses"]) == ["b", "a"]
    assert cfgs["reward"].params == {"target_height": 0.5}
    assert list(cfgs["curriculum"]) == ["bare"]


def test_setting_that_resembles_a_machine_specific_one_is_recorded():
    assert is_recordable("env.rewards.wrong_direction.weight", 1.0)
    assert not is_recordable("env.sim.log_dir", None)


def test_latest_ignores_modification_times_and_is_reported(tmp_path, capsys):
    names = [
        "2025-01-02_00-00-00/model_4000.pt",
        "2025-01-02_00-00-00/model_900.pt",
        "2025-01-01_00-00-00/model_5000.pt",
    ]
    files = [tmp_path / "rsl_rl" / "ctbc_tron1" / name for name in (*names, "renamed/model_6000.pt", "a/model_best.pt")]
    for modification_time, file in enumerate(files):
        file.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(UNFINISHED, file)
        os.utime(file, (modification_time, modification_time))
    assert runs.find_latest_checkpoint(tmp_path, TRON1_TASK) == files[0]
    with pytest.raises(SystemExit, match="has finished"):
        run_command("train", ["--checkpoint", "latest", "--log_dir", str(tmp_path), "--max_iterations", "2"])
    assert f"Using {files[0]}" in capsys.readouterr().out


@pytest.mark.parametrize("bundle", ["tron1_bundle", "transformwheel_bundle"])
def test_format_1_bundle_runs_and_its_checkpoint_is_restored(bundle, tmp_path):
    arguments = ["--bundle", str(FORMAT_1 / bundle), "--rise", "5", "--robots", "1", "--seconds", "0.1"]
    run_command("evaluate", [*arguments, "--json", str(tmp_path / "results.json")])
    report = json.loads((tmp_path / "results.json").read_text())
    run_info = checkpoint.load(FORMAT_1 / bundle)["infos"]
    assert len(report["results"]) == 1
    assert Task.resolve(report["task"], run_info=run_info).agent_cfg.actor.hidden_dims == [4]


def test_format_1_log_is_read_completely():
    recording = read_log(FORMAT_1 / "log.mcap")
    assert recording.is_complete
    assert recording.times == pytest.approx([0.02 * step for step in range(15)])
