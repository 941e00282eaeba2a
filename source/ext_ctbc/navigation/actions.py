"""The action term that runs the frozen blind policy on the high-level policy's velocity command."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from isaaclab.managers import ActionTerm
from rsl_rl.utils import resolve_class
from tensordict import TensorDict

from climblab.rl import checkpoint
from climblab.rl.config_loading import restore_agent_cfg
from climblab.rl.models.actor_critic import EstimatorActor
from climblab.rl.models.factory import load_weights
from climblab.symmetry.layout import Layout, mirrored
from climblab_runtime.errors import InputError
from climblab_runtime.evaluation.steering import MAX_YAW_RATE_RAD_S
from climblab_runtime.io.manifest import MANIFEST_FILE, require_file
from climblab_runtime.io.schemas import parse_file
from climblab_runtime.navigation.policy_io import DECIMATION, Decision, assist_driver, decode_outputs
from climblab_runtime.navigation.trials import FOLLOWERS
from climblab_runtime.robots.wheeled_biped.bundle import Interface
from climblab_runtime.robots.wheeled_biped.params import FRAME_SIZE, JOINT_COUNT
from climblab_runtime.robots.wheeled_biped.position_hold import STATE_SIZE, PositionHold
from ext_ctbc.mdp.actions import ContactTrigger
from ext_ctbc.mdp.actions_cfg import ContactTriggerCfg

from .observations import OUTPUT_MIRROR

if TYPE_CHECKING:
    from .env import NavigationEnv
    from .term_cfgs import LowLevelPolicyActionCfg

OVERRIDE_DURATION_RANGE_S = (0.4, 1.2)
ASSISTED_OVERRIDE_FACTOR = 4.0
"""On the probability and the duration of overrides without a route or stairs, where they stand for a driver."""
OVERRIDE_STOP_PROBABILITY = 0.3
"""That an override's speed is zero, instead of the policy's."""


class _JointAction(ContactTrigger):
    """The low-level policy's joint targets. A trained policy has no feedforward, so it needs no gait."""

    def _update_gait(self) -> None:
        pass


@mirrored(OUTPUT_MIRROR)
class LowLevelPolicyAction(ActionTerm):
    """Reads the action on each high-level step, and runs the position hold and the low-level policy on every step."""

    cfg: LowLevelPolicyActionCfg
    _env: NavigationEnv

    def __init__(self, cfg: LowLevelPolicyActionCfg, env: NavigationEnv) -> None:
        super().__init__(cfg, env)
        if cfg.follower not in FOLLOWERS:
            raise InputError(f"The follower must be {' or '.join(FOLLOWERS)}, not '{cfg.follower}'.")
        directory = Path(cfg.low_level_path)
        interface = parse_file(require_file(directory / MANIFEST_FILE), Interface, "interface")
        if interface.vendor_incompatibility or not interface.position_hold:
            raise InputError(f"The low-level bundle {directory} must have the vendor's layout and the position hold.")
        leg_scale, *_, wheel_scale = interface.action_scales
        joint_cfg = ContactTriggerCfg(
            leg_scale=leg_scale, wheel_scale=wheel_scale, k_fb=interface.k_fb, feedforward=False, lift_height=0.0
        )
        self.joint_action = _JointAction(joint_cfg, env)
        self.command = torch.zeros(self.num_envs, 3, device=self.device)
        """The low-level policy's command, after the position hold."""
        self.outputs = np.zeros((self.num_envs, self.action_dim), np.float32)
        """The follower's outputs in each robot's last high-level step."""
        self._policy = _load_policy(directory, env.cfg.observations.policy.history_length).to(self.device)
        hold_state = torch.zeros(self.num_envs, STATE_SIZE, device=self.device)
        self._position_hold = PositionHold(interface.position_hold, env.step_dt, hold_state)
        self._held_command = torch.zeros_like(self.command)
        self._overrides = np.zeros((self.num_envs, 3))
        """The remaining duration, the factor on the speed, and the yaw rate."""

    @property
    def action_dim(self) -> int:
        """The number of the network's outputs."""
        return len(OUTPUT_MIRROR)

    @property
    def raw_actions(self) -> torch.Tensor:
        """``outputs`` as a tensor."""
        return torch.from_numpy(self.outputs).to(self.device)

    @property
    def processed_actions(self) -> torch.Tensor:
        """The velocity command before the position hold."""
        return self._held_command

    def get_decision(self, ids: np.ndarray | slice) -> Decision:
        """Returns the last decision of the robots ``ids``."""
        return decode_outputs(self.outputs[ids], self._env.depth_scan.is_usable[ids])

    def process_actions(self, actions: torch.Tensor) -> None:
        """Sets the joint targets."""
        env = self._env
        if len(ids := env.find_deciding_robots()):
            self._held_command[ids] = self.command.new_tensor(self._compute_commands(ids, actions))
        joint_angles = env.robot.data.joint_pos.torch
        self.command = self._position_hold.update(self._held_command, joint_angles, env.now.base_ang_vel[:, 2])
        self.joint_action.process_actions(self._policy({"policy": env.obs_buf["policy"], "command": self.command}))

    def apply_actions(self) -> None:
        """Does nothing: the targets are constant over a low-level step."""

    def reset(self, env_ids: torch.Tensor | slice | None = None) -> None:
        """Clears the last actions, the position hold and the overrides of ``env_ids``."""
        env_ids = slice(None) if env_ids is None else env_ids
        self.joint_action.reset(env_ids)
        self._position_hold.state[env_ids] = 0.0
        self._overrides[env_ids if isinstance(env_ids, slice) else env_ids.cpu().numpy()] = 0.0

    def _compute_commands(self, ids: np.ndarray, actions: torch.Tensor) -> np.ndarray:
        route = self._env.command_term
        if self.cfg.follower == "blind":
            return np.insert(route.blind_commands[ids], 1, 0.0, axis=1)
        outputs = route.teacher_outputs if self.cfg.follower == "teacher" else actions.detach().cpu().numpy()
        self.outputs[ids] = outputs[ids]
        decision = self.get_decision(ids)
        driver_speed, driver_yaw_rate = route.driver_commands[ids].T
        assisted_commands = assist_driver(decision, driver_speed, driver_yaw_rate)
        return self._override_commands(
            ids, np.where(np.isnan(driver_speed)[:, None], decision.command, assisted_commands)
        )

    def _override_commands(self, ids: np.ndarray, commands: np.ndarray) -> np.ndarray:
        rng = self._env.rng
        route = self._env.command_term
        factor = np.where(
            route.has_route[ids] | (route.teacher.layouts["rise"][ids] != 0), 1.0, ASSISTED_OVERRIDE_FACTOR
        )
        samples = [
            factor * rng.uniform(*OVERRIDE_DURATION_RANGE_S, len(ids)),
            rng.random(len(ids)) > OVERRIDE_STOP_PROBABILITY,
            rng.uniform(-MAX_YAW_RATE_RAD_S, MAX_YAW_RATE_RAD_S, len(ids)),
        ]
        is_starting = rng.random(len(ids)) < factor * self.cfg.override_probability
        self._overrides[ids[is_starting]] = np.transpose(samples)[is_starting]
        duration, speed_factor, yaw_rate = self._overrides[ids].T
        self._overrides[ids, 0] -= DECIMATION * self._env.step_dt
        overrides = np.column_stack([commands[:, 0] * speed_factor, commands[:, 1], yaw_rate])
        return np.where(duration[:, None] > 0, overrides, commands)


def _load_policy(directory: Path, history_length: int) -> EstimatorActor:
    """Returns the actor of a bundle in the vendor's layout, without the environment that it was trained in."""
    state = checkpoint.load(directory)
    agent_cfg = restore_agent_cfg(state["infos"]).to_dict()
    if agent_cfg["network"] != "mlp":
        raise InputError(f"The low-level bundle {directory} must have an MLP, not a {agent_cfg['network']}.")
    _, options = resolve_class(agent_cfg["actor"])
    *_, last_bias = (value for name, value in state["actor_state_dict"].items() if name.startswith("estimator."))
    target_size = len(last_bias) - options["num_latent_features"]
    sizes = {"policy": FRAME_SIZE, "command": 3, options["target_group"]: target_size}
    layouts = {name: Layout.from_unmirrored_term(name, size) for name, size in sizes.items()}
    obs = TensorDict({"policy": torch.zeros(1, history_length * FRAME_SIZE), "command": torch.zeros(1, 3)}, [1])
    actor = EstimatorActor(
        obs, {"actor": ["policy", "command"]}, "actor", JOINT_COUNT, layouts=layouts, graph=None, **options
    )
    load_weights(actor, state, "actor")
    return actor.eval().requires_grad_(False)
