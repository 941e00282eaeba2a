"""Exports the transformable-wheel robot's policy as one network from sensor readings to torques."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch
from isaaclab.envs import mdp
from isaaclab.managers import ObservationTermCfg
from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper

from climblab.envs.cfg import ClimbEnvCfg
from climblab.export.episodes import record_episodes, verify_controller
from climblab.export.exporter import PolicyExporter, get_optional_setting
from climblab.export.network import PolicyNetwork
from climblab.export.observations import JointInput, OnboardInputs, TermSource, TermSources
from climblab.tasks import Task
from climblab_runtime.robots.transformwheel.bundle import Bundle, Interface
from climblab_runtime.robots.transformwheel.constants import compute_extension
from climblab_runtime.robots.transformwheel.controller import Controller
from ext_transformwheel.env import StepEnv
from ext_transformwheel.mdp import observations as obs


class StepExporter(PolicyExporter):
    """The network clamps its command to the trained ranges, and its torques to the motors' limits."""

    def __init__(self, env: RslRlVecEnvWrapper, task: Task, state: dict[str, Any]) -> None:
        base_env = env.unwrapped
        motors = base_env.action_term
        commands = base_env.command_term.cfg
        settings = state["infos"]["settings"]
        speeds = (*commands.speed, *commands.approach_speed)
        self._trained_ranges = {
            "speed_m_s": (min(speeds), max(speeds)),
            "yaw_rate_rad_s": commands.yaw_rate,
            "rise_m": get_optional_setting(settings, "env.scene.terrain.courses.step", "rise"),
            "friction": get_optional_setting(settings, "env.events.material", "params.friction"),
        }
        self._interface = Interface(
            joint_names=motors.joint_names,
            max_torque=[base_env.robot_description.hinges[name].max_torque for name in motors.joint_names],
            period=base_env.step_dt,
        )
        actor = task.load_policy(env, state)
        max_torque = motors.max_torque.cpu()
        sources = self._create_term_sources(base_env, max_torque)
        self._network = PolicyNetwork(env, actor, sources, lambda action: action.clamp(-1.0, 1.0) * max_torque)
        joint_ids = list(motors.joint_ids)
        self.episodes = record_episodes(env, actor, self._network.spec, joint_ids, lambda: motors.applied_torques)

    @classmethod
    def configure(cls, cfg: ClimbEnvCfg) -> None:
        """Also removes the randomization of the motors' strength."""
        super().configure(cfg)
        cfg.events.strength = None

    def write_files(self, directory: Path) -> dict[str, Any]:
        """Writes and verifies the network, and returns its manifest entries."""
        self._network.write_file(directory)
        bundle = Bundle.load_network(directory, self._interface, self._network.spec)
        errors = verify_controller(Controller(bundle), self.episodes)
        return {
            "controller": Controller.__module__,
            "interface": self._interface.model_dump() | {"inputs": self._interface.inputs},
            "network": self._network.spec,
            "trained_ranges": self._trained_ranges,
            "replay": {"steps": len(errors), "max_torque_error_nm": float(errors.max())},
        }

    def _create_term_sources(self, env: StepEnv, max_torque: torch.Tensor) -> TermSources:
        joint_names = self._interface.joint_names
        onboard = OnboardInputs(
            sizes=self._interface.inputs,
            angles=JointInput("leg_angles", joint_names[self._interface.module_count :]),
            speeds=JointInput("motor_speeds", joint_names),
            speed_range=self._trained_ranges["speed_m_s"],
            yaw_rate_range=self._trained_ranges["yaw_rate_rad_s"],
        )
        sources = TermSources(env, onboard)

        def get_extension_source(term: ObservationTermCfg) -> TermSource:
            name, select_angles = sources.select_joints(term, onboard.angles)
            return TermSource(name, lambda angles: compute_extension(select_angles(angles), torch.cos))

        def get_constant_source(term: ObservationTermCfg) -> TermSource:
            values = term.func(env)[0].cpu()
            return TermSource("command", lambda _: values)

        sources.factories |= {
            obs.module_position: get_constant_source,
            obs.axle_spacing: get_constant_source,
            obs.base_ang_vel: sources.factories[mdp.base_ang_vel],
            obs.joint_pos: sources.factories[mdp.joint_pos],
            obs.joint_vel: sources.factories[mdp.joint_vel],
            obs.leg_extension: get_extension_source,
            obs.last_action: lambda term: TermSource("last_torques", lambda torques: torques / max_torque),
        }
        return sources
