"""Reports a run's progress: a progress bar or plain lines, and TensorBoard or one of rsl_rl's log writers."""

from __future__ import annotations

import os
from datetime import timedelta
from pathlib import Path

from rich.progress import BarColumn, Progress, TextColumn
from rsl_rl.utils import LogWriter, resolve_class
from torch.utils.tensorboard import SummaryWriter

from . import checkpoint
from .cfg import WRITER_CLASSES, RunnerCfg
from .trainer import Trainer

WRITE_INTERVAL_ITERATIONS = 5
PRINT_INTERVAL_ITERATIONS = 50
PROGRESS_FORMATS = {"Progress/height_cm": "climbs {:.0f} cm", "Train/reward_per_s": "reward {:.2f}/s"}
"""Format strings, by metric name, for the part of the progress line that follows the task's own."""


def create_writer(agent_cfg: RunnerCfg, run_directory: Path) -> SummaryWriter | LogWriter:
    """Returns the writer that ``agent_cfg.logger`` selects, by name or as rsl_rl's dictionary with a ``class_name``."""
    writer_cfg = agent_cfg.logger
    if writer_cfg == "tensorboard":
        return SummaryWriter(run_directory, flush_secs=10)
    if isinstance(writer_cfg, str):
        project_name = getattr(agent_cfg, f"{writer_cfg}_project")
        writer_cfg = {"class_name": WRITER_CLASSES[writer_cfg], "project_name": project_name}
    # Otherwise wandb sends crash reports to a third party.
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    writer_class, options = resolve_class(writer_cfg)
    return writer_class(log_dir=str(run_directory), **options)


class TrainingLogger:
    """Writes the metrics of ``trainer`` against its environment steps."""

    def __init__(self, trainer: Trainer, run_directory: Path) -> None:
        task = trainer.task
        self._trainer = trainer
        self._run_directory = run_directory
        self._first_iteration = trainer.iteration + 1
        self._formats = {**trainer.env.unwrapped.progress_formats, **PROGRESS_FORMATS}
        self._writer = create_writer(task.agent_cfg, run_directory)
        if isinstance(self._writer, LogWriter):
            self._writer.store_config(task.env_cfg, task.agent_cfg.to_dict())
        self._bar = Progress(BarColumn(bar_width=20), TextColumn("{task.description}"), auto_refresh=False)
        self._bar_id = self._bar.add_task("", total=task.agent_cfg.max_iterations, completed=trainer.iteration)
        self._bar.live.transient = not self._bar.console.is_terminal
        self._bar.start()

    def log_metrics(self, metrics: dict[str, float]) -> None:
        """Reports the ``metrics`` of the iteration that has just ended."""
        iteration = self._trainer.iteration
        is_first_or_last = iteration == self._first_iteration or self._trainer.is_finished
        if is_first_or_last or iteration % WRITE_INTERVAL_ITERATIONS == 0:
            for name, value in metrics.items():
                self._writer.add_scalar(name, value, self._trainer.env_steps)
        if self._bar.console.is_terminal:
            self._bar.update(self._bar_id, completed=iteration, description=self._format_line(metrics), refresh=True)
        elif is_first_or_last or iteration % PRINT_INTERVAL_ITERATIONS == 0:
            print(self._format_line(metrics), flush=True)

    def close(self) -> None:
        """Closes the writer. One of rsl_rl's receives the run's last checkpoint first."""
        self._bar.stop()
        if isinstance(self._writer, LogWriter):
            for path in checkpoint.list_checkpoints(self._run_directory)[-1:]:
                self._writer.save_model(str(path), checkpoint.get_iteration(path))
            self._writer.stop()
        if isinstance(self._writer, SummaryWriter):
            self._writer.close()

    def _format_line(self, metrics: dict[str, float]) -> str:
        trainer = self._trainer
        max_iterations = trainer.task.agent_cfg.max_iterations
        remaining_s = trainer.seconds / trainer.iteration * (max_iterations - trainer.iteration)
        fields = [
            f"{trainer.iteration}/{max_iterations}",
            f"{trainer.env_steps / 1e6:.1f}M steps",
            f"{timedelta(seconds=round(remaining_s))} left",
            *(template.format(metrics[name]) for name, template in self._formats.items() if name in metrics),
        ]
        return "  ".join(fields)
