"""Usage: driver.py MESSAGE_TYPE. Drives along the odometry's x axis, and prints what it receives as lines of JSON."""

import json
import math
import sys

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TransformStamped, Twist, TwistStamped, Vector3
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, JointState

SPEED_M_S = 0.5
HEADING_GAIN = 1.5


def convert_message(value):
    if hasattr(value, "get_fields_and_field_types"):
        return {name: getattr(value, name) for name in value.get_fields_and_field_types()}
    return list(value)


def handle_message(topic, message):
    print(json.dumps([topic, message], default=convert_message), flush=True)
    if topic == "odom":
        orientation = message.pose.pose.orientation
        heading = 2 * math.atan2(orientation.z, orientation.w)
        twist = Twist(linear=Vector3(x=SPEED_M_S), angular=Vector3(z=-HEADING_GAIN * heading))
        publisher.publish(TwistStamped(twist=twist) if is_stamped else twist)


is_stamped = sys.argv[1] == "TwistStamped"
rclpy.init()
node = rclpy.create_node("driver")
publisher = node.create_publisher(TwistStamped if is_stamped else Twist, "cmd_vel", 1)
message_types = {
    "odom": Odometry,
    "tf": TransformStamped,
    "imu/data": Imu,
    "joint_states": JointState,
    "diagnostics": DiagnosticArray,
}
for topic, message_type in message_types.items():
    node.create_subscription(message_type, topic, lambda message, topic=topic: handle_message(topic, message), 10)
while not (publisher.get_subscription_count() and all(map(node.count_publishers, message_types))):
    rclpy.spin_once(node, timeout_sec=0.05)
print("matched", flush=True)
rclpy.spin(node)
