"""Each network under each library, on each robot."""

import copy
import json

import pytest
import torch
from tensordict import TensorDict

from climblab.cli import run_command
from climblab.rl import checkpoint
from climblab.rl.algorithms.factory import create_learner
from climblab.rl.trainer import Trainer
from climblab.tasks import Task
from helpers import STEP_TASK, TRON1_TASK

LIBRARIES = ["rsl_rl", "skrl"]
TINY_OVERRIDES = ["env.scene.num_envs=16", "env.scene.terrain.levels=1", "agent.num_steps_per_env=4"]


def get_ppo(learner):
    return getattr(learner, "agent", learner)


@pytest.mark.parametrize(
    ("name", "network", "library"),
    [
        (TRON1_TASK, "mlp", "rsl_rl"),
        (TRON1_TASK, "gnn", "skrl"),
        (STEP_TASK, "mlp", "skrl"),
        (STEP_TASK, "gnn", "rsl_rl"),
    ],
)
def test_each_pair_of_task_network_and_library_trains_resumes_plays_evaluates_and_exports(
    name, network, library, tmp_path, capsys
):
    arguments = ["--task", name, "--policy", network, "--rl_library", library, "--max_iterations", "4"]
    run_command("train", [*arguments, "--log_dir", str(tmp_path), "agent.save_interval=2", *TINY_OVERRIDES])
    (middle,) = (tmp_path / library).glob("*/*/model_2.pt")
    stopped = checkpoint.load(middle)
    assert any("message" in key for key in stopped["actor_state_dict"]) == (network == "gnn")

    task = Task.resolve(name, run_info=stopped["infos"])
    with task.launch() as env:
        trainer = Trainer(task, env)
        assert any(base.__module__.startswith(f"{library}.") for base in type(get_ppo(trainer.algorithm)).__mro__)
        trainer.resume(copy.deepcopy(stopped))
        assert trainer.algorithm.learning_rate == stopped["optimizer_state_dict"]["param_groups"][0]["lr"]
        for part, resumed in (trainer.algorithm.state_dict() | {"env_state_dict": env.unwrapped.state_dict()}).items():
            pair = [state.get("state", state) for state in (resumed, stopped[part])]
            assert pair[0] or part == "average_state_dict"
            torch.testing.assert_close(*pair, rtol=0, atol=0)
        while not trainer.is_finished:
            trainer.run_iteration()
        actor = trainer.algorithm.actor
        assert actor.obs_normalizer.count == 4 * 4 * 16
        assert not any(torch.equal(value, stopped["actor_state_dict"][key]) for key, value in actor.named_parameters())
        # Export replays the bundle against the live policy, so it would fail if these were left out.
        actor.obs_normalizer._mean = torch.full_like(actor.obs_normalizer._mean, 3.0)
        actor.obs_normalizer._std = torch.full_like(actor.obs_normalizer._std, 0.1**0.5)
        last = str(trainer.save_checkpoint(tmp_path / "last"))

    run_command(
        "evaluate", ["--checkpoint", last, "--rise=5", "--robots=2", "--seconds=0.2", f"--json={tmp_path}/e.json"]
    )
    assert json.loads((tmp_path / "e.json").read_text())["results"][0]["success_pct"] == 0
    run_command("play", ["--checkpoint", last, "--stop_after=0.1"])
    assert "Open http://127.0.0.1:" in capsys.readouterr().out
    run_command("export", ["--checkpoint", last, "--out", str(tmp_path / "bundle")])
    manifest = json.loads((tmp_path / "bundle" / "manifest.json").read_text())
    assert (manifest["training"]["policy"], manifest["training"]["rl_library"]) == (network, library)
    assert manifest["replay"]["steps"] > 100


@pytest.mark.parametrize("library", LIBRARIES)
def test_returns_are_the_hand_computed_ones_for_a_fall_a_success_and_a_time_out(library):
    settings = ["num_steps_per_env=3", "algorithm.gamma=0.5", "algorithm.lam=1", "algorithm.num_mini_batches=1"]
    task = Task.resolve(
        STEP_TASK, ["env.scene.num_envs=4", f"agent.library={library}", *map("agent.".__add__, settings)]
    )
    with task.launch() as env:
        learner = create_learner(env, task.agent_cfg.to_dict(), "cpu")
        obs = env.get_observations()
    learner.train_mode()
    learner.critic.register_forward_hook(lambda _, inputs, value: 0 * value + inputs[0]["privileged"][:, :1])

    def make_obs_with_value(value):
        return obs.clone().update({"privileged": torch.full_like(obs["privileged"], value)})

    # On the second step, the first two environments terminate and the third is truncated. The last continues.
    rewards = torch.tensor([[1.0, 1, 1, 1], [-8, 4, 1, 1], [1, 1, 1, 1]])
    with torch.inference_mode():
        for step, (before, after) in enumerate([(10, 20), (20, 100), (100, 40)]):
            learner.act(make_obs_with_value(before))
            dones, timed_out = torch.tensor([[1, 1, 1, 0], [0, 0, 1, 0]]) * (step == 1)
            learner.process_env_step(make_obs_with_value(after), rewards[step], dones, {"time_outs": timed_out.bool()})
        learner.compute_returns(make_obs_with_value(40))
    learner.update()
    returns = learner.storage.returns if library == "rsl_rl" else learner.agent.memory.get_tensor_by_name("returns")
    assert returns[..., 0].T.tolist() == [[-3, -8, 21], [3, 4, 21], [6.5, 11, 21], [6.75, 11.5, 21]]


@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        (TRON1_TASK, ["agent.network=mlp"]),
        (TRON1_TASK, ["agent.network=gnn", "agent.library=skrl"]),
        (STEP_TASK, ["presets=equivariant", "agent.network=lstm", "agent.rnn.num_layers=2"]),
        (STEP_TASK, ["presets=equivariant,terrain_aware,asymmetric,curriculum", "agent.graph.dense=false"]),
    ],
)
def test_actor_and_critic_stay_exactly_symmetric_as_they_learn(name, overrides):
    task = Task.resolve(name, [*TINY_OVERRIDES, *overrides])
    with task.launch() as env:
        trainer = Trainer(task, env)
        for _ in range(3):
            trainer.run_iteration()
        obs = env.get_observations()
        layouts = env.unwrapped.layouts
    actor = trainer.algorithm.actor
    critic = trainer.algorithm.critic
    mirrors = {group: layouts[group].mirror * (values.shape[1] // len(layouts[group])) for group, values in obs.items()}
    mirrored = TensorDict({group: mirror(obs[group]) for group, mirror in mirrors.items()}, obs.batch_size)

    def compute_third_action(observations):
        actor.reset()
        return [actor(observations) for _ in range(3)][-1]

    with torch.no_grad():
        action = compute_third_action(obs)
        assert not torch.allclose(compute_third_action(mirrored), action, atol=1e-3)
        assert torch.allclose(compute_third_action(mirrored), layouts["actions"].mirror(action), atol=1e-5)
        assert torch.allclose(critic(mirrored), critic(obs), atol=1e-5)


def test_step_mlp_and_gnn_have_equal_sizes_and_blind_actors():
    task = Task.resolve(STEP_TASK, TINY_OVERRIDES)
    counts = []
    with task.launch() as env:
        obs = env.get_observations()
        scrambled = obs.clone().update({name: torch.randn_like(obs[name]) for name in ("ground", "privileged")})
        for task.agent_cfg.network in ("mlp", "gnn"):
            learner = create_learner(env, task.agent_cfg.to_dict(), "cpu")
            counts.append([sum(p.numel() for p in model.parameters()) for model in (learner.actor, learner.critic)])
            assert torch.equal(learner.actor(obs), learner.actor(scrambled))
            assert not torch.equal(learner.critic(obs), learner.critic(scrambled))
            torch.testing.assert_close(torch.jit.script(learner.actor.as_jit())(obs["policy"]), learner.actor(obs))
    assert counts[0] == pytest.approx(counts[1], rel=0.02)
