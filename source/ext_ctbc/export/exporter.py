"""Exports a wheeled biped's policy: in the vendor's layout if its controller can run it, and else as one network."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper
from rsl_rl.models import MLPModel

from climblab.compat.managers import is_time_major
from climblab.envs.cfg import ClimbEnvCfg
from climblab.envs.layouts import get_term_cfgs
from climblab.export.episodes import compute_signal_ranges, record_episodes
from climblab.export.exporter import PolicyExporter, get_optional_setting
from climblab.export.network import PolicyNetwork
from climblab.export.observations import JointInput, OnboardInputs, TermSource, TermSources
from climblab.export.onnx_utils import to_float_tensor
from climblab.mdp.observations import command
from climblab.rl.models.actor_critic import EstimatorActor
from climblab.tasks import Task
from climblab_runtime.io.manifest import NetworkSpec
from climblab_runtime.robots.wheeled_biped.bundle import Interface, get_onboard_inputs
from climblab_runtime.robots.wheeled_biped.joints import get_leg_joint_ids
from ext_ctbc.env import CtbcEnv
from ext_ctbc.mdp import observations as obs
from ext_ctbc.robots.task_scale import compute_task_scale

from .actions import ActionConverter
from .writer import write_single_network, write_vendor_layout

VENDOR_FRAME_TERMS = {obs.gyro: 3, obs.gravity: 3, obs.leg_angles: 6, obs.joint_speeds: 8, obs.last_action: 8}
"""The observation terms that the vendor's controller provides, in order, with their sizes."""


class Tron1Exporter(PolicyExporter):
    """Exports for the Tron1, and for any other wheeled biped of a robot file."""

    def __init__(self, env: RslRlVecEnvWrapper, task: Task, state: dict[str, Any]) -> None:
        base_env = env.unwrapped
        self._actor = task.load_policy(env, state)
        self._interface = _create_interface(base_env, self._actor)
        self._trained_ranges = _get_trained_ranges(base_env, state["infos"]["settings"])
        self._network = None
        if self._interface.vendor_incompatibility:
            actions = ActionConverter(self._interface)
            sources = _create_term_sources(base_env, self._interface, actions)
            self._network = PolicyNetwork(env, self._actor, sources, actions.convert_to_controller)
        targets = base_env.scene["robot"].actuators.target_command
        self.episodes = record_episodes(
            env,
            self._actor,
            self._network.spec if self._network else NetworkSpec(),
            list(range(len(self._interface.joint_names))),
            lambda: torch.where(base_env.trigger.is_wheel, targets.velocity.torch, targets.position.torch),
        )

    @classmethod
    def configure(cls, cfg: ClimbEnvCfg) -> None:
        """Also removes the IMU's and the encoders' offsets."""
        super().configure(cfg)
        cfg.events.imu_offset = None
        cfg.events.default_dof_pos = None

    def write_files(self, directory: Path) -> dict[str, Any]:
        """Writes and verifies the networks and ``params.yaml``, and returns their manifest entries."""
        if self._network:
            entries = write_single_network(directory, self._network, self._interface, self.episodes)
        else:
            entries = write_vendor_layout(directory, self._actor.cpu(), self._interface, self.episodes)
        return entries | {"trained_ranges": self._trained_ranges | {"signals": compute_signal_ranges(self.episodes)}}


def _find_vendor_incompatibility(env: CtbcEnv, actor: MLPModel, interface: Interface) -> str | None:
    """Returns why the vendor's controller cannot run ``actor``, or None if it can."""
    if not interface.has_tron1_layout:
        return "its robot has other joints than the Tron1, or does not stand at zero angles"
    if interface.compute_control_values()[1]:
        return "its gains or torque limits differ by joint"
    if actor.is_recurrent:
        return "its actor is recurrent"
    groups = [list(get_term_cfgs(env, group).values()) for group in actor.obs_groups]
    if [[term.func for term in terms] for terms in groups] != [list(VENDOR_FRAME_TERMS), [command]]:
        return "its actor has other observation terms than that controller provides"
    frame_terms, (command_term,) = groups
    if any(term.clip or term.modifiers for term in (*frame_terms, command_term)):
        return "its actor's observations have a clip or modifiers"
    if command_term.scale is not None or command_term.history_length:
        return "its actor's command has a scale or a history"
    if not is_time_major(env.observation_manager, actor.obs_groups[0]):
        return "its actor's observation history is not ordered by time"
    if not isinstance(actor, EstimatorActor):
        return "its actor has no estimator"
    return None


def _create_interface(env: CtbcEnv, actor: MLPModel) -> Interface:
    robot = env.scene["robot"]
    commands = env.command_term.cfg
    trigger = env.trigger
    position_hold = env.command_term.position_hold
    speeds = (*commands.speed, *(commands.approach_speed or ()))
    interface = Interface(
        joint_names=robot.joint_names,
        default_angles=_round_values(robot.data.default_joint_pos.torch[0]),
        action_scales=_round_values(trigger.scale),
        stiffness=_round_values(trigger.kp),
        damping=_round_values(trigger.kd),
        max_torque=_round_values(trigger.max_torque),
        max_action=env.biped.max_action,
        has_tron1_layout=env.biped.has_tron1_layout,
        task_scale=compute_task_scale(env.biped),
        k_fb=trigger.cfg.k_fb,
        period=env.step_dt,
        speed_range=(min(speeds), max(speeds)),
        yaw_rate_range=commands.yaw_rate,
        position_hold=position_hold.settings if position_hold else None,
    )
    interface.vendor_incompatibility = _find_vendor_incompatibility(env, actor, interface)
    if not interface.vendor_incompatibility:
        for term in get_term_cfgs(env, actor.obs_groups[0]).values():
            scale = 1.0 if term.scale is None else torch.as_tensor(term.scale).cpu()
            interface.frame_scales += _round_values(np.broadcast_to(scale, VENDOR_FRAME_TERMS[term.func]))
            interface.history = term.history_length
    return interface


def _create_term_sources(env: CtbcEnv, interface: Interface, actions: ActionConverter) -> TermSources:
    joint_names = interface.joint_names
    onboard = OnboardInputs(
        sizes=get_onboard_inputs(len(joint_names)),
        angles=JointInput("angles", joint_names),
        speeds=JointInput("speeds", joint_names),
        speed_range=interface.speed_range,
        yaw_rate_range=interface.yaw_rate_range,
    )
    leg_ids = get_leg_joint_ids(len(joint_names))
    leg_names = [joint_names[index] for index in leg_ids]
    default_leg_angles = to_float_tensor(interface.default_angles)[leg_ids]
    sources = TermSources(env, onboard)
    sources.factories |= {
        obs.gyro: lambda term: TermSource("gyro"),
        obs.gravity: lambda term: TermSource("gravity"),
        obs.leg_angles: lambda term: onboard.angles.select_joints(leg_names, default_leg_angles),
        obs.joint_speeds: lambda term: TermSource("speeds"),
        obs.last_action: lambda term: TermSource("last_action", actions.convert_to_training),
    }
    return sources


def _get_trained_ranges(env: CtbcEnv, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the ranges in the checkpoint's ``settings``. One that the run did not randomize is None."""
    friction_range = get_optional_setting(settings, "env.events.material", "params.friction")
    ground_friction = get_optional_setting(settings, "env.events.material", "params.ground_friction")
    # The course of a terrain file has no ranges.
    has_terrain_file = "env.scene.terrain.courses.stairs.scale" in settings
    stair_settings = {} if has_terrain_file else settings
    return {
        "speed_m_s": env.command_term.cfg.speed,
        "yaw_rate_rad_s": env.command_term.cfg.yaw_rate,
        "rise_m": get_optional_setting(stair_settings, "env.scene.terrain.courses.stairs", "rise"),
        "tread_m": get_optional_setting(stair_settings, "env.scene.terrain.courses.stairs", "tread"),
        "payload_kg": get_optional_setting(settings, "env.events.payload", "params.mass_distribution_params"),
        "cargo_kg": get_optional_setting(settings, "env.events.cargo", "params.mass"),
        "delay_s": get_optional_setting(settings, "env.events.delay", "params.seconds"),
        # A contact has the mean of the robot's and the ground's coefficients.
        "friction": friction_range and [round((bound + (ground_friction or bound)) / 2, 6) for bound in friction_range],
    }


def _round_values(values: torch.Tensor | np.ndarray) -> list[float]:
    """Rounds to the precision of float32, so that 0.05 is not written as 0.05000000074505806."""
    return [float(f"{value:.7g}") for value in values.tolist()]
