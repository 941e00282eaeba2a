"""Records episodes in the training environment, and verifies a bundle's controller against them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import torch
from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper

from climblab.envs.base import ClimbEnv
from climblab.rl.policy import Policy
from climblab_runtime.errors import InputError
from climblab_runtime.io.manifest import BASE_LIN_VEL, NetworkSpec
from climblab_runtime.readings import compute_projected_gravity
from climblab_runtime.replay import RecordedEpisode, ReplayableController, is_within_tolerance, replay_episode

RECORDED_ENV_COUNT = 16
RECORDED_STEP_COUNT = 200
RANGE_MARGIN = 0.1
"""The fraction of its width by which a signal's range is extended at each end, since the episodes are a sample."""


@torch.inference_mode()
def record_episodes(
    env: RslRlVecEnvWrapper,
    policy: Policy,
    network_spec: NetworkSpec,
    joint_ids: list[int],
    get_targets: Callable[[], torch.Tensor],
) -> list[RecordedEpisode]:
    """Returns each robot's first episode, on a random terrain level.

    Args:
        env: Has no observation noise.
        policy: Chooses the actions.
        network_spec: Lists the privileged inputs to record.
        joint_ids: The motors' joints, in the controller's order.
        get_targets: Returns the motors' targets of the last step.
    """
    base_env = env.unwrapped
    data = base_env.scene["robot"].data
    terrain = base_env.scene.terrain
    terrain.assign_tiles(slice(None), torch.randint_like(terrain.course_ids, terrain.cfg.levels))
    observations, _ = env.reset()
    policy.reset()
    is_running = torch.ones(env.num_envs, dtype=torch.bool, device=env.device)
    lengths = torch.zeros_like(is_running, dtype=torch.long)
    rows = []
    for _ in range(RECORDED_STEP_COUNT):
        row = {
            "quat": data.root_link_quat_w.torch.roll(1, dims=1),
            "gyro": data.root_link_ang_vel_b.torch.clone(),
            "angles": data.joint_pos.torch[:, joint_ids],
            "speeds": data.joint_vel.torch[:, joint_ids],
            "command": base_env.command.clone(),
        }
        if names := network_spec.privileged_inputs:
            row["privileged"] = torch.cat([_read_privileged_input(base_env, name) for name in names], dim=1)
        observations, _, dones, _ = env.step(policy(observations))
        policy.reset(dones)
        rows.append(row | {"targets": get_targets(), "raw_action": base_env.action_manager.action.clone()})
        # The last step is left out: the environment has already reset its targets.
        is_running &= dones == 0
        lengths += is_running
        if not is_running.any():
            break
    columns = {name: torch.stack([row[name] for row in rows], dim=1).cpu().numpy() for name in rows[0]}
    return [
        {name: values[env_id, :length] for name, values in columns.items()}
        for env_id, length in enumerate(lengths.tolist())
        if length
    ]


def _read_privileged_input(env: ClimbEnv, name: str) -> torch.Tensor:
    if name == BASE_LIN_VEL:
        return env.scene["robot"].data.root_com_lin_vel_b.torch
    data = env.scene.sensors[name].data
    return data.pos_w.torch[:, 2:] - data.ray_hits_w.torch[..., 2]


def verify_controller(controller: ReplayableController, episodes: Sequence[RecordedEpisode]) -> np.ndarray:
    """Returns the error of each target in ``episodes``, or raises ``InputError`` if one exceeds the tolerance."""
    errors = np.concatenate([replay_episode(controller, episode) for episode in episodes])
    if not is_within_tolerance(controller, errors):
        raise InputError(
            f"The bundle's motor targets differ from training's by {errors.max():.2g}; nothing was written."
        )
    return errors


def compute_signal_ranges(episodes: Sequence[RecordedEpisode]) -> dict[str, list[list[float]]]:
    """Returns the lower and upper bound of each channel of each onboard sensor."""
    signals = {
        name: np.concatenate([episode[name] for episode in episodes]) for name in ("gyro", "angles", "speeds", "quat")
    }
    signals["gravity"] = compute_projected_gravity(signals.pop("quat").T).T
    ranges = {name: np.stack([values.min(axis=0), values.max(axis=0)], axis=1) for name, values in signals.items()}
    margins = (-RANGE_MARGIN, RANGE_MARGIN)
    return {name: (bounds + np.diff(bounds) * margins).round(3).tolist() for name, bounds in ranges.items()}
