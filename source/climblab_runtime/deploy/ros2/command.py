"""Connects ROS 2 to a robot that `deploy --socket PATH` runs. Arguments from --ros-args on are passed to ROS."""

from __future__ import annotations

import os
from pathlib import Path

from climblab_runtime.arguments import CommandParser
from climblab_runtime.errors import InputError

LOCAL_DISCOVERY = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_LOCALHOST_ONLY": "1"}
"""For Iron and later, and for Humble. They replace the environment's values, which ROS's own setup script sets."""


def main(argv: list[str]) -> None:
    """Parses the arguments, and configures discovery before it imports rclpy."""
    ros_index = argv.index("--ros-args") if "--ros-args" in argv else len(argv)
    parser = CommandParser(description=__doc__)
    parser.add_argument("socket", type=Path, help="the path given to deploy --socket")
    parser.add_argument("--stamped", action="store_true", help="cmd_vel is TwistStamped (default: Twist)")
    parser.add_argument(
        "--allow_network", action="store_true", help="use the environment's discovery settings (default: this machine)"
    )
    args = parser.parse_args(argv[:ros_index])
    if not args.allow_network:
        os.environ.update(LOCAL_DISCOVERY)
    try:
        from .node import run_node
    except ImportError as error:
        raise InputError(
            f"The node needs ROS 2 (rclpy, tf2_ros and the common messages), and cannot import {error.name}: "
            "source your ROS installation's setup.bash, and use its Python."
        ) from None
    run_node(args.socket, args.stamped, argv[ros_index:])
