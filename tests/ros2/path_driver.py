"""Publishes a camera's topics and a path, then an invalid image, and prints each status as a line of JSON."""

import json

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point, Pose, PoseStamped
from nav_msgs.msg import Odometry, Path
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from depth_images import INTRINSICS, render_floor

DECIMATION = 4
"""The image is reduced by this factor, so that it needs no large buffers in the test's network namespace."""


def publish_camera():
    fx, fy, cx, cy = (value / DECIMATION for value in INTRINSICS)
    info_publisher.publish(CameraInfo(height=height, width=width, k=[fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0]))
    image_publisher.publish(image)


def handle_diagnostics(message):
    (status,) = message.status
    print(json.dumps([status.message, position]), flush=True)
    if status.message.startswith("no program"):
        poses = [PoseStamped(pose=Pose(position=Point(x=x, y=-x / 2))) for x in (0.0, 0.4, 0.8)]
        path_publisher.publish(Path(header=Header(frame_id="odom"), poses=poses))
    elif status.message.endswith("end of its path"):
        image.encoding = "rgb8"


def store_position(message):
    position[:] = message.pose.pose.position.x, message.pose.pose.position.y


position = [0.0, 0.0]
pixels = render_floor(0.62)[::DECIMATION, ::DECIMATION].astype(">u2")
height, width = pixels.shape
image = Image(height=height, width=width, step=2 * width, encoding="16UC1", is_bigendian=1, data=pixels.tobytes())
rclpy.init()
node = rclpy.create_node("driver")
publishers = (
    path_publisher := node.create_publisher(Path, "path", 1),
    image_publisher := node.create_publisher(Image, "depth/image_rect_raw", 1),
    info_publisher := node.create_publisher(CameraInfo, "depth/camera_info", 1),
)
node.create_subscription(DiagnosticArray, "diagnostics", handle_diagnostics, 10)
node.create_subscription(Odometry, "odom", store_position, 10)
while not (all(each.get_subscription_count() for each in publishers) and node.count_publishers("diagnostics")):
    rclpy.spin_once(node, timeout_sec=0.05)
print("matched", flush=True)
node.create_timer(1 / 30, publish_camera)
rclpy.spin(node)
