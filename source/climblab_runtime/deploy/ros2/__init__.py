"""A ROS 2 node over ``RobotClient``, in a process of its own."""
