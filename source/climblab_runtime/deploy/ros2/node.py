"""Forwards ``cmd_vel``, a path and depth images to a ``RobotClient``, and publishes its replies."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, Quaternion, TransformStamped, Twist, TwistStamped, Vector3
from nav_msgs.msg import Odometry
from nav_msgs.msg import Path as PathMessage
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CameraInfo, Image, Imu, JointState
from std_msgs.msg import Float32, Header
from tf2_ros import TransformBroadcaster

from climblab_runtime.deploy.client import Motion, RobotClient, RobotStatus
from climblab_runtime.errors import InputError

ODOMETRY_FRAME = "odom"
BASE_FRAME = "base_link"
QUEUE_DEPTH = 10
INPUT_QOS = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
"""Keeps only the newest message, and matches reliable and best-effort publishers alike."""
PATH_QOS = QoSProfile(depth=1)
"""Reliable, because a path is published once."""
DEPTH_ENCODINGS = ("16UC1", "mono16")
DIAGNOSTICS_PERIOD_S = 1.0
"""A change of status is published at once."""
CONNECT_INTERVAL_S = 0.1


class RobotNode(Node):
    """Forwards each message once, so the timeouts are the control loop's alone."""

    def __init__(self, is_stamped: bool) -> None:
        super().__init__("climblab")
        self._messages: dict[str, Any] = {}
        self._camera_info: CameraInfo | None = None
        self._image_stamp = (0, 0)
        self._diagnostic_status: DiagnosticStatus | None = None
        self._diagnostics_time = -math.inf
        self._odometry_publisher = self.create_publisher(Odometry, "odom", QUEUE_DEPTH)
        self._imu_publisher = self.create_publisher(Imu, "imu/data", QUEUE_DEPTH)
        self._joint_publisher = self.create_publisher(JointState, "joint_states", QUEUE_DEPTH)
        self._diagnostics_publisher = self.create_publisher(DiagnosticArray, "/diagnostics", QUEUE_DEPTH)
        self._transform_broadcaster = TransformBroadcaster(self)
        self._rise_publisher = self.create_publisher(Float32, "stairs/rise", QUEUE_DEPTH)
        self._edge_publisher = self.create_publisher(Float32, "stairs/edge_direction", QUEUE_DEPTH)
        self._inputs = {
            "cmd_vel": (TwistStamped if is_stamped else Twist, INPUT_QOS),
            "path": (PathMessage, PATH_QOS),
            "depth/image_rect_raw": (Image, INPUT_QOS),
            "depth/camera_info": (CameraInfo, INPUT_QOS),
        }
        for topic, (message_type, qos) in self._inputs.items():
            self.create_subscription(message_type, topic, partial(self._store_message, topic), qos)
        self._command_executor = SingleThreadedExecutor()
        self._command_executor.add_node(self)

    def wait_for_robot(self, socket_path: Path) -> RobotClient:
        """Connects once ``deploy`` listens at ``socket_path``, and discards the messages that arrive until then."""
        while True:
            try:
                return RobotClient(socket_path)
            except ConnectionError as error:
                self.get_logger().info(f"Waiting: {error}", once=True)
            self._command_executor.spin_once(CONNECT_INTERVAL_S)

    def relay_messages(self, client: RobotClient) -> None:
        """Sends the newest messages, if any, and publishes the reply. This blocks for up to one policy period."""
        messages = self._receive_messages()
        self._camera_info = messages.get("depth/camera_info", self._camera_info)
        if image := messages.get("depth/image_rect_raw"):
            self._forward_image(client, image)
        if path := messages.get("path"):
            self._forward_input(client.set_path, self._decode_path(path))
        twist = messages.get("cmd_vel")
        twist = twist.twist if isinstance(twist, TwistStamped) else twist
        status = client.read_status() if twist is None else client.send_command(twist.linear.x, twist.angular.z)
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id=BASE_FRAME)
        if status.motion:
            self._publish_motion(status.motion, header)
        if status.navigation:
            _, rise, edge_direction = status.navigation
            self._rise_publisher.publish(Float32(data=math.nan if rise is None else rise))
            self._edge_publisher.publish(Float32(data=math.nan if edge_direction is None else edge_direction))
        elif path:
            self._warn("A path needs deploy to run a navigation bundle")
        self._publish_diagnostics(status, header)

    def _receive_messages(self) -> dict[str, Any]:
        """Returns each topic's new message, if it has one."""
        self._messages = {}
        for count in range(len(self._inputs)):
            if len(self._messages) == count:
                self._command_executor.spin_once(0.0)
        return self._messages

    def _store_message(self, topic: str, message: object) -> None:
        self._messages[topic] = message

    def _forward_image(self, client: RobotClient, image: Image) -> None:
        """Drops an image that repeats the last nonzero stamp, so that a frozen camera times out."""
        stamp = (image.header.stamp.sec, image.header.stamp.nanosec)
        if any(stamp) and stamp == self._image_stamp:
            return
        self._image_stamp = stamp
        info = self._camera_info
        intrinsics = info and (info.k[0], info.k[4], info.k[2], info.k[5])
        self._forward_input(client.set_depth_image, self._decode_image(image), intrinsics)

    def _decode_image(self, image: Image) -> np.ndarray:
        """Returns an empty array, which stops the robot, for a message that is not 16-bit depth."""
        is_complete = image.step >= 2 * image.width and len(image.data) == image.height * image.step
        if image.encoding not in DEPTH_ENCODINGS or not is_complete:
            self._warn(
                f"A depth image must be a complete 16UC1 image, not '{image.encoding}' of {len(image.data)} bytes"
            )
            return np.empty(0)
        if (info := self._camera_info) and (info.width, info.height) != (image.width, image.height):
            self._warn(f"camera_info is for {info.width} x {info.height} pixels, not {image.width} x {image.height}")
            return np.empty(0)
        dtype = ">u2" if image.is_bigendian else "<u2"
        pixels = np.ndarray((image.height, image.width), dtype, image.data, strides=(image.step, 2))
        return pixels.astype(np.uint16, copy=False)

    def _decode_path(self, path: PathMessage) -> list[tuple[float, float]] | None:
        """Returns None for an empty path, and an empty list, which stops the robot, for one in another frame."""
        if path.poses and path.header.frame_id != ODOMETRY_FRAME:
            self._warn(f"A path must be in the frame '{ODOMETRY_FRAME}', not '{path.header.frame_id}'")
            return []
        return [(pose.pose.position.x, pose.pose.position.y) for pose in path.poses] or None

    def _forward_input(self, set_input: Callable[..., None], *arguments: object) -> None:
        try:
            set_input(*arguments)
        except ValueError as error:
            self._warn(f"Stopping: {error}")

    def _warn(self, text: str) -> None:
        self.get_logger().warning(text, throttle_duration_sec=DIAGNOSTICS_PERIOD_S)

    def _publish_motion(self, motion: Motion, header: Header) -> None:
        orientation = Quaternion(**dict(zip("wxyz", motion.orientation, strict=True)))
        angular_velocity = Vector3(**_name_axes(motion.angular_velocity))
        odometry_header = Header(stamp=header.stamp, frame_id=ODOMETRY_FRAME)

        odometry = Odometry(header=odometry_header, child_frame_id=BASE_FRAME)
        odometry.pose.pose.position = Point(**_name_axes(motion.position))
        odometry.pose.pose.orientation = orientation
        odometry.twist.twist = Twist(linear=Vector3(**_name_axes(motion.linear_velocity)), angular=angular_velocity)
        self._odometry_publisher.publish(odometry)

        transform = TransformStamped(header=odometry_header, child_frame_id=BASE_FRAME)
        transform.transform.translation = Vector3(**_name_axes(motion.position))
        transform.transform.rotation = orientation
        self._transform_broadcaster.sendTransform(transform)

        imu = Imu(header=header, orientation=orientation, angular_velocity=angular_velocity)
        # By the message's definition, this marks the acceleration as absent.
        imu.linear_acceleration_covariance[0] = -1.0
        self._imu_publisher.publish(imu)

        self._joint_publisher.publish(
            JointState(
                header=header, name=motion.joint_names, position=motion.joint_angles, velocity=motion.joint_speeds
            )
        )

    def _publish_diagnostics(self, status: RobotStatus, header: Header) -> None:
        if status.phase in ("damping", "finished"):
            level = DiagnosticStatus.ERROR
        else:
            level = DiagnosticStatus.WARN if status.reason else DiagnosticStatus.OK
        diagnostic_status = DiagnosticStatus(
            level=level,
            name=f"{self.get_name()}: control",
            message=status.reason
            or f"following {'path' if status.navigation and status.navigation.has_path else 'cmd_vel'}",
            values=[
                KeyValue(key="phase", value=status.phase),
                KeyValue(key="has_control", value=str(status.has_control)),
            ],
        )
        if diagnostic_status != self._diagnostic_status or status.time >= self._diagnostics_time + DIAGNOSTICS_PERIOD_S:
            self._diagnostic_status = diagnostic_status
            self._diagnostics_time = status.time
            self._diagnostics_publisher.publish(DiagnosticArray(header=header, status=[diagnostic_status]))


def run_node(socket_path: Path, is_stamped: bool, ros_arguments: list[str]) -> None:
    """Runs the node until ``deploy`` exits."""
    try:
        # rclpy's own handlers would invalidate the context in the middle of a publish.
        rclpy.init(args=ros_arguments, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f"ROS cannot start with the arguments {ros_arguments}: {error}") from None
    try:
        node = RobotNode(is_stamped)
        with node.wait_for_robot(socket_path) as client, suppress(ConnectionError):
            node.get_logger().info(f"Connected to {socket_path}")
            while True:
                node.relay_messages(client)
        node.get_logger().info("Exiting: deploy closed the connection")
    finally:
        rclpy.shutdown()


def _name_axes(vector: list[float]) -> dict[str, float]:
    return dict(zip("xyz", vector, strict=True))
