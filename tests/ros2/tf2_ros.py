"""A stand-in for ``tf2_ros``, which has no wheel. It publishes each transform alone, without ``TFMessage``'s list."""

from geometry_msgs.msg import TransformStamped


class TransformBroadcaster:
    def __init__(self, node):
        self.sendTransform = node.create_publisher(TransformStamped, "/tf", 100).publish
