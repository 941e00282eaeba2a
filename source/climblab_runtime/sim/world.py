"""Combines a robot's MJCF and a terrain tile into one MuJoCo model."""

from __future__ import annotations

import logging
from collections.abc import Collection
from pathlib import Path

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from climblab_runtime.errors import InputError
from climblab_runtime.terrain.courses import GROUND_DEPTH_M
from climblab_runtime.terrain.ground import Tile

GROUND_COLORS = ((0.72, 0.7, 0.66, 1.0), (0.6, 0.62, 0.66, 1.0))
WALL_COLOR = (0.85, 0.93, 1.0, 0.07)
"""Translucent, so that a camera sees the robot between walls."""

# By default MuJoCo also appends each warning to MUJOCO_LOG.TXT in the working directory.
_log_config = mujoco.MjLogConfig.get()
_log_config.logto_file = False
_log_config.set()


def load_robot(path: Path) -> mujoco.MjSpec:
    """Loads an MJCF without its floor, lights and missing visual meshes, and with an actuator on each hinge joint."""
    try:
        spec = mujoco.MjSpec.from_file(str(path))
        for mesh in spec.meshes:
            if mesh.file and not (path.parent / spec.meshdir / mesh.file).is_file():
                mesh_geoms = [geom for geom in spec.geoms if _uses_mesh(geom, mesh)]
                if any(geom.contype or geom.conaffinity for geom in mesh_geoms):
                    raise InputError(f"{path} collides with the mesh {mesh.file}, which is missing.")
                logging.warning("%s is missing, and is left out: it is only a visual.", mesh.file)
                for element in (*mesh_geoms, mesh):
                    spec.delete(element)
        for element in (*spec.worldbody.geoms, *spec.worldbody.lights):
            spec.delete(element)
        _replace_actuators(spec)
        spec.compile()
    except ValueError as error:
        raise InputError(f"{path} is not a usable MJCF: {' '.join(str(error).split())}") from None
    return spec


def _replace_actuators(spec: mujoco.MjSpec) -> None:
    """Gives each hinge joint one actuator of the same name. Its torque is ``biasprm[:3] @ (1, angle, speed)``."""
    # Keyframes and sensors may refer to the old actuators.
    for element in (*spec.keys, *spec.sensors, *spec.actuators):
        spec.delete(element)
    for joint in spec.joints:
        if joint.name and joint.type == mujoco.mjtJoint.mjJNT_HINGE:
            joint.actfrclimited = mujoco.mjtLimited.mjLIMITED_FALSE
            actuator = spec.add_actuator(name=joint.name, target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
            actuator.set_to_motor()
            actuator.gear[0] = 1.0
            actuator.biastype = mujoco.mjtBias.mjBIAS_AFFINE
            actuator.biasprm[:3] = 0.0


def _uses_mesh(geom: mujoco.MjsGeom, mesh: mujoco.MjsMesh) -> bool:
    return geom.meshname == (mesh.name or Path(mesh.file).stem)


def strip_visuals(robot: mujoco.MjSpec) -> mujoco.MjSpec:
    """Returns a copy without visual geoms and their meshes, which compiles faster."""
    spec = robot.copy()
    for geom in spec.geoms:
        if not (geom.contype or geom.conaffinity) and geom.parent.explicitinertial:
            spec.delete(geom)
    for mesh in spec.meshes:
        if not any(_uses_mesh(geom, mesh) for geom in spec.geoms):
            spec.delete(mesh)
    return spec


def build_world(robot: mujoco.MjSpec, tile: Tile) -> mujoco.MjModel:
    """Compiles ``robot`` on ``tile``, whose geoms belong to the world body."""
    spec = robot.copy()
    # With the higher priority, the terrain's friction applies even if it is below the wheel's.
    geom_settings = {"priority": 1, "contype": 1, "conaffinity": 1, "group": 0, "condim": 3}
    for index, box in enumerate([*tile.boxes, *tile.walls]):
        quat = Rotation.from_matrix(box.rotation).as_quat(scalar_first=True)
        spec.worldbody.add_geom(
            type=mujoco.mjtGeom.mjGEOM_BOX,
            pos=box.center,
            size=box.half_size,
            quat=quat,
            rgba=GROUND_COLORS[index % 2] if index < len(tile.boxes) else WALL_COLOR,
            **geom_settings,
        )
    if tile.height_field:
        heights = tile.height_field.heights
        x, y = tile.height_field.axes
        size = [x[-1], y[-1], np.ptp(heights), GROUND_DEPTH_M]
        spec.add_hfield(name="ground", size=size, nrow=len(y), ncol=len(x), userdata=heights.T.ravel())
        spec.worldbody.add_geom(
            type=mujoco.mjtGeom.mjGEOM_HFIELD,
            hfieldname="ground",
            pos=[0.0, 0.0, heights.min()],
            rgba=GROUND_COLORS[0],
            **geom_settings,
        )
    return spec.compile()


def find_joints(model: mujoco.MjModel, names: Collection[str]) -> list[int]:
    """Returns the ids of the joints ``names``, or raises ``InputError`` if one or the floating base is missing."""
    joint_ids = [mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_JOINT, name) for name in names]
    if -1 in joint_ids:
        raise InputError(f"The MJCF has no joint '{list(names)[joint_ids.index(-1)]}'.")
    if model.jnt_type[0] != mujoco.mjtJoint.mjJNT_FREE:
        raise InputError("The MJCF's first joint must be the robot's free joint.")
    return joint_ids


def compute_substep_count(model: mujoco.MjModel, period: float) -> int:
    """Returns the number of physics steps in ``period`` [s], or raises ``InputError`` if it is not whole."""
    count = round(period / model.opt.timestep)
    if not np.isclose(count * model.opt.timestep, period):
        raise InputError(f"The MJCF's time step must divide the control period of {period} s.")
    return count
