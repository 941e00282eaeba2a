"""Private names of Isaac Lab's environments, managers and terms."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from isaaclab.managers import ObservationManager

PRIVATE_NAMES = {
    "isaaclab.envs:ManagerBasedRLEnv": ("_configure_gym_env_spaces", "_reset_idx", "_sim_step_counter"),
    "isaaclab.managers:ManagerTermBase": ("_env",),
    "isaaclab.managers:ActionTerm": ("_asset", "_debug_vis_callback", "_set_debug_vis_impl"),
    "isaaclab.managers:CommandTerm": (
        "_debug_vis_callback",
        "_resample_command",
        "_set_debug_vis_impl",
        "_update_command",
        "_update_metrics",
    ),
    "isaaclab.managers:ObservationManager": ("_group_obs_time_major",),
    "isaaclab.managers:RewardManager": ("_env", "_episode_sum_buf", "_reward_buf", "_step_reward", "_term_cfgs"),
    "isaaclab.managers:TerminationManager": (
        "_env",
        "_last_episode_dones",
        "_term_cfgs",
        "_term_dones",
        "_terminated_buf",
        "_truncated_buf",
    ),
}


def is_time_major(manager: ObservationManager, group: str) -> bool:
    """Returns whether ``group`` is a history of whole frames, oldest first."""
    return manager._group_obs_time_major[group]
