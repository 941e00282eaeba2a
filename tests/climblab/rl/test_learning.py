import copy
import math

import pytest
import torch

from climblab.rl import checkpoint
from climblab.rl.trainer import Trainer
from climblab.tasks import Task
from climblab_runtime.errors import InputError
from helpers import SMALL_OVERRIDES, TRON1_TASK


@pytest.fixture
def trainer():
    task = Task.resolve(TRON1_TASK, SMALL_OVERRIDES)
    with task.launch() as env:
        yield Trainer(task, env)


def has_finite_weights(trainer):
    return all(parameter.isfinite().all() for parameter in trainer.algorithm._all_parameters)


def test_only_the_critic_reads_privileged_observations(trainer):
    obs = trainer.env.get_observations()
    algorithm = trainer.algorithm
    scrambled = obs.clone().update({name: torch.randn_like(obs[name]) for name in ("estimate", "privileged")})
    with torch.no_grad():
        assert torch.equal(algorithm.actor(obs), algorithm.actor(scrambled))
        assert not torch.equal(algorithm.critic(obs), algorithm.critic(scrambled))
        flat = torch.cat([obs["policy"], obs["command"]], dim=1)
        assert torch.allclose(torch.jit.script(algorithm.actor.as_jit())(flat), algorithm.actor(obs), atol=1e-6)


@pytest.mark.parametrize("end_to_end", [False, True])
def test_estimator_gradient_includes_the_policy_loss_only_if_end_to_end(trainer, end_to_end):
    obs = trainer.env.get_observations().clone()
    actor = trainer.algorithm.actor
    actor.end_to_end = end_to_end
    reference = copy.deepcopy(actor)
    actor.snapshot_estimator()
    actor(obs).square().sum().backward()

    estimate = reference.estimator(reference.obs_normalizer(obs["policy"].view(16, -1, 28)).flatten(1))
    frame = reference.obs_normalizer(obs["policy"][:, -28:])
    actions = reference.mlp(torch.cat([estimate if end_to_end else estimate.detach(), frame, obs["command"]], dim=1))
    error = (estimate[:, : obs["estimate"].shape[1]] - obs["estimate"]).square().mean()
    (actions.square().sum() + error).backward()
    assert torch.allclose(actor.estimator[0].weight.grad, reference.estimator[0].weight.grad, atol=1e-6)


@pytest.mark.parametrize("library", ["rsl_rl", "skrl"])
def test_detached_estimator_does_not_lower_the_adaptive_learning_rate(library):
    rates = ["agent.algorithm.learning_rate=1e-5", "agent.algorithm.estimator_learning_rate=0.3"]
    task = Task.resolve(TRON1_TASK, [*SMALL_OVERRIDES, "presets=paper", f"agent.library={library}", *rates])
    with task.launch() as env:
        trainer = Trainer(task, env)
        estimator = trainer.algorithm.actor.estimator[0].weight
        before = estimator.clone()
        # At the minimum learning rate the KL divergence is small, so the rate must increase.
        assert trainer.run_iteration()["Train/learning_rate"] > 2e-5
        assert not torch.equal(estimator, before)


def test_non_finite_environment_is_reset_and_counted_by_source(trainer):
    robot = trainer.env.unwrapped.scene["robot"]
    robot.data.joint_vel.torch[5, 2] = math.nan
    metrics = trainer.run_iteration()
    assert metrics["NonFinite/robots"] == 1
    assert metrics["NonFinite/rewards/lin_vel_x"] > 0
    assert metrics["NonFinite/observations/policy"] > 0
    assert metrics["NonFinite/gradient_steps"] == 0
    assert robot.data.joint_vel.torch.isfinite().all()
    assert all(map(math.isfinite, metrics.values()))
    assert has_finite_weights(trainer)


def test_a_non_finite_gradient_is_dropped_and_non_finite_weights_are_never_saved(trainer, tmp_path):
    weight = trainer.algorithm.critic.mlp[0].weight
    hook = weight.register_hook(lambda gradient: gradient * math.nan)
    assert trainer.run_iteration()["NonFinite/gradient_steps"] > 0
    assert has_finite_weights(trainer)
    hook.remove()

    valid_path = trainer.save_checkpoint(tmp_path)
    weight.data[0, 0] = math.nan
    with pytest.raises(InputError, match="diverged"):
        trainer.save_checkpoint(tmp_path)
    assert list(tmp_path.iterdir()) == [valid_path]
    assert checkpoint.load(valid_path)["iter"] == 1


@pytest.mark.parametrize("library", ["rsl_rl", "skrl"])
def test_resume_restores_the_state_and_completes_the_schedule(tmp_path, library):
    overrides = [
        f"agent.library={library}",
        "agent.max_iterations=12",
        "env.curriculum.schedule.params.anneal=[0.1,0.9]",
        "env.actions.joints.period=0.5",
    ]
    task = Task.resolve(TRON1_TASK, [*SMALL_OVERRIDES, *overrides])
    with task.launch() as env:
        trainer = Trainer(task, env)
        for _ in range(5):
            trainer.run_iteration()
        env.unwrapped.curriculum_manager.cfg.terrain.func.levels.copy_(torch.arange(16) % 3)
        trainer.algorithm.set_learning_rate(3e-4)
        stopped = checkpoint.load(trainer.save_checkpoint(tmp_path / "first"))

    task = Task.resolve(TRON1_TASK, run_info=stopped["infos"])
    assert task.env_cfg.actions.joints.period == 0.5
    with task.launch() as env:
        trainer = Trainer(task, env)
        trainer.resume(copy.deepcopy(stopped))
        assert (
            env.unwrapped.trigger.k_ff == stopped["infos"]["feedforward_scale"] == pytest.approx((0.9 - 5 / 12) / 0.8)
        )
        assert trainer.algorithm.learning_rate == 3e-4
        resumed = trainer.algorithm.state_dict() | {"env_state_dict": env.unwrapped.state_dict()}
        for name in ("actor_state_dict", "critic_state_dict", "env_state_dict"):
            torch.testing.assert_close(resumed[name], stopped[name], rtol=0, atol=0)
        for name in ("optimizer_state_dict", "estimator_optimizer_state_dict"):
            assert stopped[name]["state"]
            torch.testing.assert_close(resumed[name]["state"], stopped[name]["state"], rtol=0, atol=0)
        while not trainer.is_finished:
            metrics = trainer.run_iteration()
        assert (trainer.iteration, metrics["Progress/stage"], metrics["Progress/k_ff"]) == (12, 2, 0)


def convert_to_format_3(state):
    average = dict(state["average_state_dict"])
    count = int(average.pop("n_averaged"))
    terrain_state = state["env_state_dict"]["terms"]["terrain"]
    terrain_state["tally"] = terrain_state.pop("outcome_counts")
    del state["cuda_rng"]
    return state | {"average_state_dict": {"count": count, "means": list(average.values())}, "climblab_format": 3}


def test_final_weights_are_averaged_across_a_resume_from_format_3(tmp_path):
    task = Task.resolve(
        TRON1_TASK, [*SMALL_OVERRIDES, "agent.max_iterations=5", "agent.algorithm.weight_averaging_start=0.5"]
    )
    weight_history = []
    stopped = None

    def get_weights():
        return torch.nn.utils.parameters_to_vector(trainer.algorithm.actor.parameters()).detach()

    for iterations in (4, 1):
        with task.launch() as env:
            trainer = Trainer(task, env)
            trainer.algorithm._tying.tie_normalizers = lambda: weight_history.append(get_weights())
            if stopped:
                trainer.resume(stopped)
            for _ in range(iterations):
                trainer.run_iteration()
            if not trainer.is_finished:
                path = trainer.save_checkpoint(tmp_path)
                torch.save(convert_to_format_3(checkpoint.load(path)), path)
                stopped = checkpoint.load(path)
    torch.testing.assert_close(get_weights(), (weight_history[2] + weight_history[3] + weight_history[4]) / 3)
    assert not torch.allclose(get_weights(), weight_history[4])
