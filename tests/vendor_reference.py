"""Reference values from LimX's WF_TRON1A files, so that comparisons with them run on any clone.

``python tests/vendor_reference.py DIRECTORY`` extracts them again from ``urdf/robot.urdf`` and ``xml/robot.xml``
(limxdynamics/robot-description 469df8d) and ``vendor_bundle/`` (tron1-rl-deploy-python 08b1f11) under DIRECTORY.
"""

import json
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import mujoco
import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from climblab_runtime.sim.world import load_robot
from vendor_rules import generate_motor_targets, load_onnx_network

REFERENCE_PATH = Path(__file__).parent / "fixtures" / "vendor_reference.json"
GEOM_FIELDS = ("size", "pos", "quat", "margin")
ROLLOUT_STEP_COUNT = 15
ROLLOUT_COMMAND = [0.75, 0.0, 0.0]
ROLLOUT_START_HEIGHT_M = 0.91


def load_reference():
    return json.loads(REFERENCE_PATH.read_text())


def build_vendor_model(mjcf_path):
    """Returns our MJCF with the vendor MJCF's colliders and joint losses, which is where the two differ."""
    spec = load_robot(mjcf_path)
    reference = load_reference()["mjcf"]
    spec.option.disableflags = 0
    for geom in spec.geoms:
        for field in GEOM_FIELDS if geom.contype else ():
            setattr(geom, field, reference["colliders"][geom.parent.name][field])
    for name, (damping, friction_loss) in reference["joint_losses"].items():
        spec.joint(name).damping[0] = damping
        spec.joint(name).frictionloss = friction_loss
    return spec


def extract_reference(directory):
    params = yaml.safe_load((directory / "vendor_bundle" / "params.yaml").read_text())["PointfootCfg"]
    reference = {
        "links": extract_links(ET.parse(directory / "urdf" / "robot.urdf")),
        "mjcf": extract_mjcf(load_robot(directory / "xml" / "robot.xml").compile()),
        "params": params,
        "rollout": record_rollout(directory, params["control"]),
    }
    return json.loads(json.dumps(reference, default=lambda array: array.astype(float).round(7).tolist()))


def read_numbers(element, *attributes):
    return [float(text) for attribute in attributes for text in element.get(attribute, "").split()]


def extract_links(urdf):
    joints = {joint.find("child").get("link"): joint for joint in urdf.findall("joint[@type='revolute']")}
    links = {}
    for name in ("base_Link", *joints):
        link = urdf.find(f"link[@name='{name}']")
        origin = link.find("collision/origin")
        geometry = link.find("collision/geometry")[0]
        links[name] = {
            "mass": read_numbers(link.find("inertial/mass"), "value")[0],
            "com": read_numbers(link.find("inertial/origin"), "xyz"),
            "inertia": read_numbers(link.find("inertial/inertia"), "ixx", "iyy", "izz", "ixy", "ixz", "iyz"),
            "collider_kind": geometry.tag,
            "collider_size": read_numbers(geometry, "size", "radius", "length"),
            "collider_center": read_numbers(origin, "xyz"),
            "collider_axis": Rotation.from_euler("xyz", read_numbers(origin, "rpy")).apply([0, 0, 1]),
        }
    for name, joint in joints.items():
        links[name]["joint"] = {
            "name": joint.get("name"),
            "parent": joint.find("parent").get("link"),
            "origin": read_numbers(joint.find("origin"), "xyz"),
            "axis": read_numbers(joint.find("axis"), "xyz"),
            "limits": read_numbers(joint.find("limit"), "lower", "upper", "effort", "velocity"),
        }
    return links


def extract_mjcf(model):
    data = mujoco.MjData(model)
    poses = []
    for angles in np.random.default_rng(0).uniform(-0.38, 0.38, (5, 8)).round(3):
        data.qpos[:3] = 0.0
        data.qpos[7:] = angles
        mujoco.mj_forward(model, data)
        poses.append({"angles": angles, "body_positions": data.xpos.copy(), "mass_matrix": data.M.copy()})
    colliders = {
        model.body(model.geom_bodyid[index]).name: {key: getattr(model, f"geom_{key}")[index] for key in GEOM_FIELDS}
        for index in np.flatnonzero(model.geom_contype)
    }
    joints = [model.joint(index) for index in range(1, model.njnt)]
    losses = {joint.name: [joint.damping[0], joint.frictionloss[0]] for joint in joints}
    return {"poses": poses, "colliders": colliders, "joint_losses": losses}


def record_rollout(directory, control):
    """Runs the vendor's isaaclab policy on the vendor's MJCF and floor, with none of the runtime's control code."""
    spec = mujoco.MjSpec.from_file(str(directory / "xml" / "robot.xml"))
    for element in (*(geom for geom in spec.geoms if geom.meshname), *spec.meshes):
        spec.delete(element)
    model = spec.compile()
    data = mujoco.MjData(model)
    data.qpos[2] = ROLLOUT_START_HEIGHT_M
    calls = {"encoder": [], "policy": []}

    def load_recording_network(path):
        network = load_onnx_network(path)

        def run_network(inputs):
            outputs = network(inputs)
            calls[path.stem].append({"inputs": np.array(inputs), "outputs": np.array(outputs)})
            return outputs

        return run_network

    readings = (
        (data.qpos[3:7], data.qvel[3:6], data.qpos[7:], data.qvel[6:], ROLLOUT_COMMAND)
        for _ in range(ROLLOUT_STEP_COUNT)
    )
    is_wheel = np.arange(8) % 4 == 3
    all_targets = generate_motor_targets(
        directory / "vendor_bundle", "isaaclab", readings, load_network=load_recording_network
    )
    for targets in all_targets:
        for _ in range(20):
            leg_torques = control["stiffness"] * (targets - data.qpos[7:]) - control["damping"] * data.qvel[6:]
            data.ctrl = np.where(is_wheel, control["wheel_joint_damping"] * (targets - data.qvel[6:]), leg_torques)
            mujoco.mj_step(model, data)
    return {
        "estimates": [call["outputs"] for call in calls["encoder"]],
        "last_encoder_inputs": calls["encoder"][-1]["inputs"],
        "policy_calls": calls["policy"],
        "final_qpos": data.qpos,
    }


if __name__ == "__main__":
    REFERENCE_PATH.write_text(json.dumps(extract_reference(Path(sys.argv[1])), separators=(",", ":")) + "\n")
