"""``doctor --robot``: a summary and a picture of a wheeled biped, and a drop test in both simulators."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np
import torch

from climblab.robots.drawing import draw_poses
from climblab.robots.inspection import Finding
from climblab.robots.mjcf import to_mjcf
from climblab.settings import get_children
from climblab.tasks import Task
from climblab.terrains.cfg import CourseCfg, TileTerrainCfg
from climblab_runtime.sim.world import build_world
from climblab_runtime.terrain.courses import build_flat

from .robots.task_scale import FULL_SPEED_M_S, compute_task_scale
from .robots.wheeled_biped import FULL_LIFT_FRACTION, WheeledBiped

DROP_HEIGHT_M = 0.05
DROP_DURATION_S = 2.0
SAMPLE_PERIOD_S = 0.02
LANDING_DURATION_S = 0.3
"""The simulators are compared over this time. After it the robot topples, since nothing balances it."""
MAX_HEIGHT_ERROR_FRACTION = 0.05
"""The largest difference between the simulators' base heights, as a fraction of the leg length."""
GROUND_SIZE_M = 8.0


class DropResult(NamedTuple):
    """The samples of a drop test, one row for each ``SAMPLE_PERIOD_S``."""

    base_heights: np.ndarray
    joint_speeds: np.ndarray


def inspect_biped(task_id: str, biped: WheeledBiped, picture_path: Path, backends: Iterable[str]) -> Iterator[Finding]:
    """Yields the summary, writes the picture, and yields the results of the drop tests."""
    lift_height = FULL_LIFT_FRACTION * biped.effective_leg_length
    lifted_angles = biped.standing_angles + (biped.compute_lift_angles(lift_height) * [[1], [0]]).ravel()
    yield from (("ok", line) for line in _describe_biped(biped, lift_height, lifted_angles))
    draw_poses(biped, {"Standing": biped.standing_angles, "Lifted": lifted_angles}, biped.standing_height, picture_path)
    yield "ok", f"Wrote {picture_path}"
    reference = _drop_in_mujoco(biped)
    yield evaluate_drop(biped, "the bundle's MuJoCo", reference, reference)
    for physics in backends:
        result = _drop_in_isaac_lab(task_id, biped, physics)
        yield evaluate_drop(biped, f"Isaac Lab, physics={physics}", result, reference)


def evaluate_drop(biped: WheeledBiped, simulator: str, result: DropResult, reference: DropResult) -> Finding:
    """Reports a problem if a joint exceeds its speed limit at the end, or if the landing differs from ``reference``."""
    sample_count = round(LANDING_DURATION_S / SAMPLE_PERIOD_S)
    heights = result.base_heights[:sample_count]
    height_error = np.abs(heights - reference.base_heights[:sample_count]).max()
    final_speeds = np.abs(result.joint_speeds[-sample_count:]).max(axis=0)
    message = f"Drop test in {simulator}: the base sinks to {heights.min():.3f} m"
    for hinge, speed in zip(biped.hinges.values(), final_speeds, strict=True):
        if not speed < hinge.max_speed:
            return "PROBLEM", f"{message}, and '{hinge.name}' ends at {speed:.0f} rad/s. Check its inertia and gains."
    if height_error > MAX_HEIGHT_ERROR_FRACTION * biped.leg_length:
        return "PROBLEM", f"{message}, up to {height_error:.3f} m from the bundle's. Check the colliders and gains."
    return "ok", message if result is reference else f"{message}, within {height_error:.3f} m of the bundle's"


def _describe_biped(biped: WheeledBiped, lift_height: float, lifted_angles: np.ndarray) -> Iterator[str]:
    yield f"Mass {biped.mass:.2f} kg, wheel radius {biped.wheel_radius:.3f} m, track {biped.track_width:.3f} m"
    yield (
        f"Standing: base at {biped.standing_height:.3f} m, hips {biped.leg_length:.3f} m above the axle, "
        f"center of mass {np.degrees(biped.lean_angle):+z.1f} deg ahead of it"
    )
    tallest_step = biped.compute_max_lift() + biped.compute_max_lift(direction=-1.0)
    yield f"Lift {lift_height:.2f} m; tallest step that the legs reach {tallest_step:.2f} m"
    scale = compute_task_scale(biped)
    yield (
        f"Task: {'hops with both legs' if biped.must_hop else 'lifts one leg at a time'}, commands and pushes up to "
        f"{scale.speed * FULL_SPEED_M_S:.2f} m/s, steps {scale.step_height:.0%} as tall as the Tron1's"
    )
    kp, kd = biped.joint_gains
    for index, role in enumerate(biped.joint_roles):
        left, right = biped.get_hinges(role)
        angles = ""
        if left.limits:
            standing, lifted, lower, upper = np.degrees(
                [biped.standing_angles[index], lifted_angles[index], *left.limits]
            )
            angles = f"stands at {standing:z.0f} deg, lifts to {lifted:z.0f}, limits {lower:z.0f} to {upper:z.0f}; "
        yield (
            f"{role} ({left.name}, {right.name}): {angles}kp {kp[index]:g}, kd {kd[index]:g}, "
            f"rotor inertia {left.armature:g} kg m^2, {left.max_torque:g} N m, {left.max_speed:g} rad/s"
        )


def _drop_in_mujoco(biped: WheeledBiped) -> DropResult:
    model = build_world(mujoco.MjSpec.from_string(to_mjcf(biped)), build_flat(GROUND_SIZE_M))
    data = mujoco.MjData(model)
    data.qpos[2] = biped.standing_height + DROP_HEIGHT_M
    data.qpos[7:] = angles = biped.standing_angles
    kp, kd = biped.joint_gains
    max_torques = np.array([hinge.max_torque for hinge in biped.hinges.values()])
    samples = []
    for _ in range(round(DROP_DURATION_S / SAMPLE_PERIOD_S)):
        for _ in range(round(SAMPLE_PERIOD_S / model.opt.timestep)):
            data.qfrc_applied[6:] = (kp * (angles - data.qpos[7:]) - kd * data.qvel[6:]).clip(-max_torques, max_torques)
            mujoco.mj_step(model, data)
        samples.append((data.qpos[2], data.qvel[6:].copy()))
    return DropResult(*map(np.array, zip(*samples, strict=True)))


def _drop_in_isaac_lab(task_id: str, biped: WheeledBiped, physics: str) -> DropResult:
    overrides = [f"physics={physics}", "env.scene.num_envs=1", "env.actions.joints.feedforward=false"]
    task = Task.resolve(task_id, overrides, prepare=_disable_randomization_and_resets, files={"robot": biped.to_json()})
    samples = []
    with task.launch() as wrapped:
        env = wrapped.unwrapped
        robot = env.robot
        root_pose = robot.data.default_root_pose.torch.clone()
        root_pose[:, :3] += env.scene.terrain.env_origins
        root_pose[:, 2] += DROP_HEIGHT_M
        angles = robot.data.default_joint_pos.torch
        robot.write_root_link_pose_to_sim_index(root_pose=root_pose)
        robot.write_root_com_velocity_to_sim_index(root_velocity=angles.new_zeros(1, 6))
        robot.write_joint_state_to_sim_index(position=angles, velocity=torch.zeros_like(angles))
        for _ in range(round(DROP_DURATION_S / SAMPLE_PERIOD_S)):
            env.step(torch.zeros_like(angles))
            samples.append((robot.data.root_link_pos_w.torch[0, 2].item(), robot.data.joint_vel.torch[0].tolist()))
    return DropResult(*map(np.array, zip(*samples, strict=True)))


def _disable_randomization_and_resets(task: Task) -> None:
    """Also makes the terrain flat. Its course keeps the name that the curriculum refers to."""
    cfg = task.env_cfg
    cfg.scene.terrain = TileTerrainCfg(courses={"stairs": CourseCfg()}, levels=1, size=GROUND_SIZE_M)
    for terms in map(get_children, (cfg.events, cfg.terminations)):
        terms.update({name: None for name, term in terms.items() if hasattr(term, "func") and name != "time_out"})
