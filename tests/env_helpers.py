"""Test helpers that need torch and Isaac Lab."""

from contextlib import contextmanager

import torch

from climblab.rl.trainer import Trainer
from climblab.tasks import Task
from climblab.terrains.cfg import CourseCfg, TileTerrainCfg
from helpers import SMALL_OVERRIDES, TRON1_TASK


@contextmanager
def launch_test_env(num_envs, courses=None, overrides=(), keep=()):
    """Yields the Tron1 environment on ``courses``, without noise or terminations, and with the events in ``keep``."""

    def prepare(task):
        cfg = task.env_cfg
        cfg.scene.num_envs = num_envs
        cfg.episode_length_s = 1e6
        cfg.curriculum = {}
        cfg.scene.terrain = TileTerrainCfg(courses=courses or {"flat": CourseCfg()}, levels=1)
        cfg.observations.policy.enable_corruption = False
        cfg.commands.velocity.resampling_time_range = (1e6, 1e6)
        cfg.terminations = {"time_out": cfg.terminations.time_out}
        cfg.events = {name: term for name, term in vars(cfg.events).items() if name in keep}

    with Task.resolve(TRON1_TASK, overrides, prepare=prepare).launch() as env:
        yield env.unwrapped


def train_with_seed(seed):
    """Returns the terrain's heights, the robots' masses and the actor's first weights after a short run."""
    task = Task.resolve(TRON1_TASK, [*SMALL_OVERRIDES, f"agent.seed={seed}"])
    with task.launch() as env:
        trainer = Trainer(task, env)
        for _ in range(3):
            trainer.run_iteration()
        scene = env.unwrapped.scene
        heights = scene.terrain.height_map._heights[::97]
        parts = heights, scene["robot"].data.body_mass.torch, trainer.algorithm.actor.mlp[0].weight
        return [part.detach().clone() for part in parts]


def repeat_rows(env, values, width):
    return torch.as_tensor(values, dtype=torch.float32).expand(env.num_envs, width).clone()


def set_robot_state(
    env, position=(0, 0, 0.908), quat=(0, 0, 0, 1), velocity=(0,) * 6, angles=(0,) * 8, speeds=(0,) * 8, speed=0.5
):
    """Starts an episode from this state, relative to each robot's tile, with a command to go at ``speed``."""
    robot = env.scene["robot"]
    env.reset()
    pose = torch.cat([env.scene.env_origins + repeat_rows(env, position, 3), repeat_rows(env, quat, 4)], dim=1)
    robot.write_root_link_pose_to_sim_index(root_pose=pose)
    robot.write_root_com_velocity_to_sim_index(root_velocity=repeat_rows(env, velocity, 6))
    robot.write_joint_state_to_sim_index(position=repeat_rows(env, angles, 8), velocity=repeat_rows(env, speeds, 8))
    env.command_term.set_command(torch.arange(env.num_envs), speed, 0.0)
    env.invalidate_state()


def step_env(env, steps, action=(0,) * 8):
    for _ in range(steps):
        env.step(repeat_rows(env, action, 8))


def fix_base_orientation(env):
    """Gives the base enough inertia that it cannot rotate, so that the robot stands without a policy."""
    robot = env.scene["robot"]
    robot.set_inertias_index(inertias=(1e4 * torch.eye(3)).flatten().repeat(env.num_envs, 1, 1), body_ids=[0])


def make_rolling_action(wheel_speed, wheel_scale=4.0):
    """Returns the action that holds the legs near their zero pose under the robot's weight, and turns the wheels."""
    return (0, 0, -1.4, wheel_speed / wheel_scale, 0, 0, 1.4, wheel_speed / wheel_scale)
