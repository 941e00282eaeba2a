"""Writes a bundle for the robot's controller, after checking it against the training stack."""

from __future__ import annotations

from pathlib import Path

from climblab.api.exporting import export_policy

from .arguments import create_task_parser, get_task_options


def main(argv: list[str]) -> None:
    """Runs ``export``."""
    parser = create_task_parser(__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a new or empty directory")
    parser.add_argument(
        "--allow_feedforward", action="store_true", help="export before the feedforward is annealed to 0"
    )
    args = parser.parse_intermixed_args(argv)
    manifest = export_policy(
        args.task, args.checkpoint, out=args.out, allow_feedforward=args.allow_feedforward, **get_task_options(args)
    )

    replay_metrics = ", ".join(f"{name} {value:.4g}" for name, value in manifest.replay.items())
    print(f"Wrote {args.out}. Replayed against training: {replay_metrics}.")
    assert manifest.qualification is not None
    status = "passed" if manifest.qualification.passed else "FAILED, so this bundle is for simulation only"
    print(f"Qualification after {manifest.training['iterations']} training iterations: {status}.")
    for measurement in manifest.qualification.measurements:
        print(f"  {'passed' if measurement.has_passed else 'FAILED'}  {measurement}")
