"""A second, scalar implementation of the vendor controller's rules, which shares no code with the runtime."""

import numpy as np
import onnxruntime
import yaml
from scipy.spatial.transform import Rotation

ISAACLAB_JOINT_ORDER = [0, 4, 1, 5, 2, 6, 3, 7]


def load_onnx_network(path):
    network = onnxruntime.InferenceSession(path)
    return lambda values: network.run(None, {network.get_inputs()[0].name: np.array(values, np.float32)})[0].tolist()


def generate_motor_targets(directory, mode, steps, fault=None, load_network=load_onnx_network):
    """Yields each policy step's eight targets, for steps of (quat, gyro, angles, speeds, command)."""
    cfg = yaml.safe_load((directory / "params.yaml").read_text())["PointfootCfg"]
    control = cfg["control"]
    scales = cfg["normalization"]["obs_scales"]
    encoder, policy = (load_network(directory / "policy" / mode / name) for name in ("encoder.onnx", "policy.onnx"))
    order = ISAACLAB_JOINT_ORDER if (mode == "isaaclab") != (fault == "other mode") else range(8)
    history = []
    last_action = [0.0] * 8
    for quat, gyro, angles, speeds, command in steps:
        gravity = Rotation.from_quat(quat, scalar_first=True).inv().apply([0, 0, -1])
        frame = [*(gyro * scales["ang_vel"]), *gravity]
        frame += [angles[joint] * scales["dof_pos"] for joint in order if joint % 4 != 3]
        frame += [speeds[joint] * scales["dof_vel"] for joint in order]
        frame += [
            last_action[joint] * (0.2 if fault == "unscaled wheel action" and joint % 4 == 3 else 1) for joint in order
        ]
        history = [*history[1:], frame] if history else [frame] * cfg["size"]["obs_history_length"]
        frames = np.array(history[::-1] if fault == "reversed history" else history)
        terms = np.split(frames, [3, 6, 12, 20], axis=1) if fault == "term-grouped history" else [frames]
        estimate = encoder(np.concatenate([term.ravel() for term in terms]))
        for joint, action in zip(order, policy([*estimate, *frame, *command]), strict=True):
            last_action[joint] = action
        action_scales = ([control["action_scale_pos"]] * 3 + [control["wheel_joint_damping"]]) * 2
        yield [action * scale for action, scale in zip(last_action, action_scales, strict=True)]
