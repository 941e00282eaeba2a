"""The episode loop in MuJoCo, for every robot family. The same seed gives the same episode."""

from __future__ import annotations

import copy
from abc import abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np

from climblab_runtime.evaluation.outcomes import EpisodeScorer
from climblab_runtime.interfaces import Episode, PolicyController

from .robot import SimulatedRobot

OutputT = TypeVar("OutputT")


class SimulatedEpisode(Episode, Generic[OutputT]):
    """Connects a controller to a simulated robot and a scorer. A subclass creates them and sets the initial state."""

    controller: PolicyController[OutputT]
    robot: SimulatedRobot[OutputT]
    scorer: EpisodeScorer
    """Has one record."""

    @property
    def record(self) -> np.ndarray:
        """The scorer's record of this episode."""
        return self.scorer.records[0]

    def step(self, command: np.ndarray | None = None) -> bool:
        """Runs one policy step at ``command``, or else at the trial's. Returns whether the episode has ended."""
        if command is None:
            command = self.get_command(self.record)
        self.simulate_step(self.compute_output(command))
        return bool(self.scorer.update(self.robot.get_sample())[0])

    @abstractmethod
    def get_command(self, record: np.ndarray) -> np.ndarray:
        """Returns the trial's velocity command for the next step, given the episode's ``record``."""

    def compute_output(self, command: np.ndarray) -> OutputT:
        """Reads the sensors and runs the policy at ``command``."""
        return self.controller.step_policy(self.robot.read_sensors(), command)

    @abstractmethod
    def simulate_step(self, output: OutputT) -> None:
        """Simulates one policy step, starting with the controller's ``output``."""


def run_episodes(episodes: Sequence[SimulatedEpisode]) -> list[np.ndarray]:
    """Runs new ``episodes`` on one tile to their ends, and returns the records that ``step`` would produce.

    They run in lockstep: scoring a batch costs about as much as scoring one robot, and running each stage for all
    robots in turn keeps its code and weights in the CPU's cache.
    """
    scorer = copy.copy(episodes[0].scorer)
    scorer.records = np.array([episode.record for episode in episodes])
    running = dict(enumerate(episodes))
    samples = {}
    while running:
        outputs = [
            episode.compute_output(episode.get_command(scorer.records[index])) for index, episode in running.items()
        ]
        for episode, output in zip(running.values(), outputs, strict=True):
            episode.simulate_step(output)
        samples.update({index: episode.robot.get_sample() for index, episode in running.items()})
        has_ended = scorer.update(samples[0]._make(map(np.concatenate, zip(*samples.values(), strict=True))))
        running = {index: episode for index, episode in running.items() if not has_ended[index]}
    return list(scorer.records)
