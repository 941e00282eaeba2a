"""Generates a task's USD file from its robot's description."""

from pathlib import Path

from climblab import registry
from climblab.api.startup import initialize_libraries
from climblab.files import write_atomically
from climblab_runtime.arguments import CommandParser
from climblab_runtime.errors import InputError


def main(argv: list[str]) -> None:
    """Runs ``make_assets``."""
    parser = CommandParser(description=__doc__)
    parser.add_argument("--task", default=registry.get_default_task(), help="default: %(default)s")
    parser.add_argument("--out", type=Path, help="a directory (default: that of the task's USD file)")
    args = parser.parse_args(argv)
    spec = registry.get_task_spec(args.task)
    if not spec.usd_path:
        raise InputError(f"The TaskSpec of {args.task} has no usd_path.")
    path = args.out / spec.usd_path.name if args.out else spec.usd_path

    initialize_libraries()
    from climblab.robots.usd import write_usd

    with write_atomically(path) as temporary_path:
        write_usd(spec.robot, temporary_path)
    print(f"Wrote {path}")
