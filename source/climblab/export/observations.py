"""An actor's observation groups as a traceable function of the inputs that the runtime provides."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from inspect import signature
from typing import NamedTuple

import torch
from isaaclab.envs import mdp
from isaaclab.managers import ObservationTermCfg, SceneEntityCfg
from torch import nn

from climblab.compat.managers import is_time_major
from climblab.envs.base import ClimbEnv
from climblab.envs.layouts import get_term_cfgs
from climblab.mdp import observations
from climblab_runtime.errors import InputError
from climblab_runtime.io.manifest import BASE_LIN_VEL, RayCasterSpec

from .onnx_utils import clamp_command, zero_non_finite

RAW_ACTION = "raw_action"
"""The input that is the actor's last output. The network keeps it in its state."""


class TermSource(NamedTuple):
    """How the network computes an observation term, before the term's clip and scale."""

    input_name: str
    transform: Callable[[torch.Tensor], torch.Tensor] = nn.Identity()


SourceFactory = Callable[[ObservationTermCfg], TermSource]


class UnsupportedTermError(Exception):
    """The runtime cannot compute a term. The message is the reason."""


class JointInput(NamedTuple):
    """An input with one value for each of ``joint_names``."""

    name: str
    joint_names: Sequence[str]

    def select_joints(self, joint_names: Sequence[str], offset: torch.Tensor | float = 0.0) -> TermSource:
        """Returns the source of this input's values for ``joint_names``, minus ``offset``."""
        if missing := [name for name in joint_names if name not in self.joint_names]:
            raise UnsupportedTermError(f"the controller's input '{self.name}' lacks the joint '{missing[0]}'")
        indices = torch.tensor([self.joint_names.index(name) for name in joint_names])
        return TermSource(self.name, lambda values: values.index_select(0, indices) - offset)


@dataclass(frozen=True)
class OnboardInputs:
    """The inputs that a robot's controller provides. They include ``gyro``, ``gravity`` and ``command``."""

    sizes: Mapping[str, int]
    """Of each input, in order."""
    angles: JointInput
    speeds: JointInput
    speed_range: Sequence[float]
    """The network clamps the commanded speed to this [m/s]."""
    yaw_rate_range: Sequence[float]
    """The network clamps the commanded yaw rate to this [rad/s]."""


class TermSources:
    """Finds the source of Isaac Lab's and climblab's terms, and collects the privileged inputs that they need."""

    def __init__(self, env: ClimbEnv, onboard: OnboardInputs) -> None:
        self.onboard = onboard
        self.privileged_sizes: dict[str, int] = {}
        self.ray_casters: dict[str, RayCasterSpec] = {}
        self._env = env
        self._robot = env.scene["robot"]
        data = self._robot.data
        self.factories: dict[Callable, SourceFactory] = {
            mdp.base_ang_vel: lambda term: TermSource("gyro"),
            mdp.base_lin_vel: self._get_velocity_source,
            mdp.generated_commands: self._get_command_source,
            mdp.height_scan: self._get_height_scan_source,
            mdp.joint_pos: lambda term: self.select_joints(term, onboard.angles),
            mdp.joint_pos_rel: lambda term: self.select_joints(term, onboard.angles, data.default_joint_pos.torch[0]),
            mdp.joint_vel: lambda term: self.select_joints(term, onboard.speeds),
            mdp.joint_vel_rel: lambda term: self.select_joints(term, onboard.speeds, data.default_joint_vel.torch[0]),
            mdp.last_action: lambda term: TermSource(RAW_ACTION),
            mdp.projected_gravity: lambda term: TermSource("gravity"),
            observations.base_velocity: self._get_velocity_source,
            observations.command: self._get_command_source,
            observations.true_gravity: lambda term: TermSource("gravity"),
        }
        """By term function. An exporter adds those of its task."""

    def get_source(self, term: ObservationTermCfg) -> TermSource:
        """Returns the source of ``term``, or raises ``UnsupportedTermError``."""
        if term.func not in self.factories:
            names = sorted({function.__name__ for function in self.factories})
            raise UnsupportedTermError(f"its function is none of {', '.join(names)}")
        if term.modifiers:
            raise UnsupportedTermError("it has modifiers")
        return self.factories[term.func](term)

    def select_joints(
        self, term: ObservationTermCfg, joint_input: JointInput, defaults: torch.Tensor | None = None
    ) -> TermSource:
        """Returns the source of ``joint_input`` minus ``defaults``, for the joints of the term's ``asset_cfg``."""
        asset_cfg = term.params.get("asset_cfg", SceneEntityCfg("robot"))
        joint_ids = torch.arange(self._robot.num_joints, device=self._env.device)[asset_cfg.joint_ids].tolist()
        joint_names = [self._robot.joint_names[index] for index in joint_ids]
        return joint_input.select_joints(joint_names, 0.0 if defaults is None else defaults[joint_ids].cpu())

    def _get_command_source(self, term: ObservationTermCfg) -> TermSource:
        ranges = self.onboard.speed_range, self.onboard.yaw_rate_range
        return TermSource("command", lambda command: clamp_command(zero_non_finite(command), *ranges))

    def _get_velocity_source(self, term: ObservationTermCfg) -> TermSource:
        self.privileged_sizes[BASE_LIN_VEL] = 3
        return TermSource(BASE_LIN_VEL)

    def _get_height_scan_source(self, term: ObservationTermCfg) -> TermSource:
        name = term.params["sensor_cfg"].name
        sensor = self._env.scene.sensors[name]
        if not torch.allclose(sensor.data.pos_w.torch, self._robot.data.root_link_pos_w.torch, rtol=0.0, atol=1e-3):
            raise UnsupportedTermError(f"the prim_path of its sensor '{name}' is not the robot's base")
        self.privileged_sizes[name] = sensor.num_rays
        self.ray_casters[name] = RayCasterSpec(
            alignment=sensor.cfg.ray_alignment,
            starts=sensor.ray_starts.torch[0].double().round(decimals=6).tolist(),
            directions=sensor.ray_directions.torch[0].double().round(decimals=6).tolist(),
            max_distance=sensor.cfg.max_distance,
        )
        offset = term.params.get("offset", signature(mdp.height_scan).parameters["offset"].default)
        return TermSource(name, lambda heights: heights - offset)


class _ObservationTerm:
    """One term's source, clip, scale and history, in the order that Isaac Lab's observation manager applies them."""

    def __init__(self, name: str, cfg: ObservationTermCfg, source: TermSource, input_size: int) -> None:
        self.source = source
        self.frame_count = max(cfg.history_length, 1)
        self.history_name = f"{name} history"
        self.history_size = (self.frame_count - 1) * len(source.transform(torch.zeros(input_size)))
        self._clip = cfg.clip
        self._scale = None if cfg.scale is None else torch.as_tensor(cfg.scale).cpu()

    def compute_frames(self, inputs: Mapping[str, torch.Tensor]) -> torch.Tensor:
        """Returns the history, oldest first, shape (``frame_count``, size)."""
        value = self.source.transform(inputs[self.source.input_name])
        if self._clip:
            value = value.clamp(*self._clip)
        if self._scale is not None:
            value = value * self._scale
        frame = zero_non_finite(value)[None]
        if not self.history_size:
            return frame
        history = inputs[self.history_name].view(self.frame_count - 1, -1)
        return torch.cat([torch.where(inputs["has_history"] > 0, history, frame), frame])


class ObservationPipeline:
    """Computes observation ``groups`` for one robot. Their histories are among its inputs and outputs."""

    def __init__(self, env: ClimbEnv, groups: Iterable[str], sources: TermSources) -> None:
        """Raises ``InputError`` if the runtime cannot compute one of the terms."""
        self._groups: list[tuple[list[_ObservationTerm], bool]] = []
        for group in groups:
            term_cfgs = get_term_cfgs(env, group)
            terms = [self._create_term(env, f"{group}.{name}", cfg, sources) for name, cfg in term_cfgs.items()]
            self._groups.append((terms, is_time_major(env.observation_manager, group)))
        terms = [term for group_terms, _ in self._groups for term in group_terms]
        self.uses_raw_action = any(term.source.input_name == RAW_ACTION for term in terms)
        history_sizes = {term.history_name: term.history_size for term in terms if term.history_size}
        self.state_sizes = history_sizes | {"has_history": 1} if history_sizes else {}
        """The inputs that the previous step's call returns. All are zero on the first step."""

    def compute_observations(self, inputs: Mapping[str, torch.Tensor]) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
        """Returns the concatenated groups, and the next values of ``state_sizes``."""
        values = []
        state = {"has_history": torch.ones(1)}
        for terms, has_time_major_order in self._groups:
            histories = [term.compute_frames(inputs) for term in terms]
            state |= {term.history_name: frames[1:].flatten() for term, frames in zip(terms, histories, strict=True)}
            values += [torch.cat(histories, dim=1)] if has_time_major_order else histories
        return torch.cat([value.flatten() for value in values]), state

    @staticmethod
    def _create_term(env: ClimbEnv, name: str, cfg: ObservationTermCfg, sources: TermSources) -> _ObservationTerm:
        try:
            source = sources.get_source(cfg)
        except UnsupportedTermError as error:
            raise InputError(f"The runtime cannot compute the actor's observation term '{name}': {error}.") from None
        sizes = {**sources.onboard.sizes, **sources.privileged_sizes, RAW_ACTION: env.action_manager.total_action_dim}
        return _ObservationTerm(name, cfg, source, sizes[source.input_name])
