from climblab_runtime.arguments import run_main

from .command import main

run_main("ros2", main)
