"""The simulator's state at one instant, computed at most once for all the terms that read it."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import torch

from climblab_runtime.robots.wheeled_biped.contacts import CONTACT_FORCE_N

if TYPE_CHECKING:
    from ext_ctbc.env import CtbcEnv

PROFILE_OFFSETS_M = (-0.25, -0.12, -0.03, 0.03, 0.09, 0.15, 0.22, 0.32, 0.48)
"""Where the ground height is sampled, ahead of each wheel's center in the direction of travel."""


def _select_points(start_m: float, end_m: float) -> slice:
    return slice(PROFILE_OFFSETS_M.index(start_m), PROFILE_OFFSETS_M.index(end_m) + 1)


def _select_segments(start_m: float, end_m: float) -> slice:
    return slice(PROFILE_OFFSETS_M.index(start_m), PROFILE_OFFSETS_M.index(end_m))


# The part of the profile that each quantity reads. A segment joins two neighboring points.
CLEARANCE_POINTS = _select_points(-0.03, 0.03)
BASE_HEIGHT_POINTS = _select_points(-0.25, 0.22)
SLOPE_SEGMENTS = _select_segments(-0.03, 0.09)
RISER_SEGMENTS = _select_segments(-0.12, 0.22)
BARRIER_SEGMENTS = _select_segments(-0.03, 0.32)
STAIR_SEGMENTS = _select_segments(-0.25, 0.22)

SLOPE_SEGMENT_LENGTH_M = 0.06
"""The length of each of ``SLOPE_SEGMENTS``."""
MAX_SLOPE_GRADE = 0.6
"""A segment with a larger rise over run is a riser."""
MIN_RISER_HEIGHT_M = 0.02
"""A segment is a riser if it rises by this much more than the slope explains."""
MAX_RISER_SEGMENT_LENGTH_M = 0.09
"""The length of the longest of ``RISER_SEGMENTS``."""
MAX_SUPPORT_HEIGHT_M = 0.3
"""For the base height, the ground is clipped to this far above a wheel, so that a wall does not count as ground."""
MIN_STEP_HEIGHT_M = 0.06
"""A smaller height difference over a segment may be a slope."""


class WheelState:
    """Cached tensors in SI units. Dimension 0 is the environment; for wheel quantities, dimension 1 is left, right."""

    def __init__(self, env: CtbcEnv) -> None:
        self._env = env
        self._data = env.robot.data
        self._wheels = env.entities.wheels

    # The base and the command.

    @cached_property
    def base_lin_vel(self) -> torch.Tensor:
        """The linear velocity of the base's center of mass, in the base frame."""
        return self._data.root_com_lin_vel_b.torch

    @cached_property
    def base_ang_vel(self) -> torch.Tensor:
        """The angular velocity of the base, in the base frame."""
        return self._data.root_com_ang_vel_b.torch

    @cached_property
    def heading(self) -> torch.Tensor:
        """The yaw angle of the base, in the world frame."""
        return self._data.heading_w.torch

    @cached_property
    def heading_vector(self) -> torch.Tensor:
        """The horizontal unit vector along the heading, shape (num_envs, 1, 2)."""
        return torch.stack([self.heading.cos(), self.heading.sin()], dim=1)[:, None]

    @cached_property
    def command_sign(self) -> torch.Tensor:
        """The sign of the operator's forward speed."""
        return self._env.command_term.operator_command[:, 0].sign()

    @cached_property
    def travel_vector(self) -> torch.Tensor:
        """``heading_vector``, negated where the command is to reverse."""
        return self.heading_vector * (self.command_sign + 0.5).sign()[:, None, None]

    @cached_property
    def target_speed(self) -> torch.Tensor:
        """The forward speed that rewards track: see ``ClimbCommandCfg.max_step_height``."""
        speed = self._env.command[:, 0]
        if self._env.command_term.cfg.max_step_height is None:
            return speed.clone()
        is_on_stairs = self.segment_rise[..., STAIR_SEGMENTS].abs().amax(dim=(1, 2)) > MIN_STEP_HEIGHT_M
        is_blocked = torch.where(self.command_sign < 0, self.riser_ahead.any(dim=1), self.barrier_ahead)
        return speed * ~torch.where(self.command_sign == 0, is_on_stairs, is_blocked)

    # Legs and wheels.

    @cached_property
    def leg_joint_pos_rel(self) -> torch.Tensor:
        """The leg joints' angles relative to their defaults, shape (num_envs, leg joints)."""
        joint_pos_rel = self._data.joint_pos.torch - self._data.default_joint_pos.torch
        return joint_pos_rel[:, self._env.entities.legs.joint_ids]

    @cached_property
    def wheel_speed(self) -> torch.Tensor:
        """The wheels' joint velocities, positive when rolling forward."""
        return self._data.joint_vel.torch[:, self._wheels.joint_ids] * self._env.wheel_signs

    @cached_property
    def wheel_position(self) -> torch.Tensor:
        """The wheels' centers, in the world frame."""
        return self._data.body_link_pos_w.torch[:, self._wheels.body_ids]

    @cached_property
    def wheel_velocity(self) -> torch.Tensor:
        """The wheels' linear velocities, in the world frame."""
        return self._data.body_com_lin_vel_w.torch[:, self._wheels.body_ids]

    @cached_property
    def wheel_bottom(self) -> torch.Tensor:
        """The height of each wheel's lowest point, in the world frame."""
        return self.wheel_position[..., 2] - self._env.biped.wheel_radius

    @cached_property
    def wheel_separation(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The longitudinal and lateral offsets of the left wheel from the right wheel."""
        x, y, _ = (self.wheel_position[:, 0] - self.wheel_position[:, 1]).T
        cos, sin = self.heading_vector[:, 0].T
        return x * cos + y * sin, y * cos - x * sin

    # Contacts.

    @cached_property
    def normal_force(self) -> torch.Tensor:
        """The normal force on each body, in the world frame. With friction included, braking would be an obstacle."""
        sensor_cfg = self._env.entities.contact_sensor
        return self._env.scene[sensor_cfg.name].data.net_normal_forces_w.torch[:, sensor_cfg.body_ids]

    @cached_property
    def in_contact(self) -> torch.Tensor:
        """Whether each body is in contact."""
        return torch.linalg.vector_norm(self.normal_force, dim=2) > CONTACT_FORCE_N

    @cached_property
    def wheel_in_contact(self) -> torch.Tensor:
        """Whether each wheel is in contact."""
        return self.in_contact[:, self._wheels.body_ids]

    @cached_property
    def wheel_force(self) -> torch.Tensor:
        """The normal force on each wheel, in the world frame."""
        return self.normal_force[:, self._wheels.body_ids]

    @cached_property
    def wheel_load(self) -> torch.Tensor:
        """The vertical component of ``wheel_force``."""
        return self.wheel_force[..., 2]

    @cached_property
    def obstacle_force(self) -> torch.Tensor:
        """The horizontal force on each wheel that opposes the command, minus the part that the slope explains."""
        opposing_force = -(self.wheel_force[..., :2] * self.travel_vector).sum(dim=2)
        return (opposing_force - self.slope * self.wheel_load).clamp_(min=0.0) * self.command_sign.abs()[:, None]

    # The ground.

    @cached_property
    def ground_height(self) -> torch.Tensor:
        """The ground height at ``PROFILE_OFFSETS_M``, shape (num_envs, 2, points)."""
        offsets = self._env.profile_offsets
        x = self.wheel_position[..., 0, None] + self.travel_vector[..., 0, None] * offsets
        y = self.wheel_position[..., 1, None] + self.travel_vector[..., 1, None] * offsets
        return self._env.scene.terrain.height_map(x, y)

    @cached_property
    def segment_rise(self) -> torch.Tensor:
        """The differences between neighboring points of ``ground_height``."""
        return self.ground_height.diff(dim=2)

    @cached_property
    def clearance(self) -> torch.Tensor:
        """The height of each wheel's lowest point above the ground."""
        return self.wheel_bottom - self.ground_height[..., CLEARANCE_POINTS].amax(dim=2)

    @cached_property
    def base_height(self) -> torch.Tensor:
        """The height of the base above the mean of the nearby ground."""
        max_height = self.wheel_bottom[..., None] + MAX_SUPPORT_HEIGHT_M
        ground_height = self.ground_height[..., BASE_HEIGHT_POINTS].minimum(max_height)
        return self._data.root_link_pos_w.torch[:, 2] - ground_height.mean(dim=(1, 2))

    @cached_property
    def slope(self) -> torch.Tensor:
        """The uphill grade under each wheel, excluding risers."""
        grades = self.segment_rise[..., SLOPE_SEGMENTS] / SLOPE_SEGMENT_LENGTH_M
        # A small robot's steps are no steeper than a slope over one segment, but rise in only one of the two.
        excess_grades = grades - grades.flip(2).clamp_(min=0.0)
        is_slope = (grades < MAX_SLOPE_GRADE) & (excess_grades < self._env.task_scale.step_height * MAX_SLOPE_GRADE)
        return (grades * is_slope).amax(dim=2).clamp_(min=0.0)

    @cached_property
    def riser_ahead(self) -> torch.Tensor:
        """Whether a riser is within reach of each wheel."""
        max_rise = self.segment_rise[..., RISER_SEGMENTS].amax(dim=2)
        min_height = self._env.task_scale.step_height * MIN_RISER_HEIGHT_M
        return max_rise > min_height + MAX_RISER_SEGMENT_LENGTH_M * self.slope

    @cached_property
    def barrier_ahead(self) -> torch.Tensor:
        """Whether a barrier, which is a step above the command's ``max_step_height``, is just ahead of either wheel."""
        max_step_height = self._env.command_term.cfg.max_step_height
        max_rise = self.segment_rise[..., BARRIER_SEGMENTS].amax(dim=(1, 2))
        return max_rise > (torch.inf if max_step_height is None else max_step_height)
