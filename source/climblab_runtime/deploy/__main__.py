from climblab_runtime.arguments import run_command

from .command import main

run_command("deploy", main)
