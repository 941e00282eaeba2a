"""The runtime's extension points. Importing this module loads neither MuJoCo, SciPy nor onnxruntime.

A :class:`RobotFamily` creates episodes, in which a :class:`PolicyController` drives a robot and an
:class:`EpisodeScorer` scores it. The control loop connects a :class:`DeployableController` to a
:class:`RobotInterface` and a :class:`CommandSource`.
"""

from __future__ import annotations

import argparse
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from .evaluation.outcomes import EpisodeScorer as EpisodeScorer
from .evaluation.trial import Trial
from .readings import Readings

if TYPE_CHECKING:
    import mujoco

    from .io.log import LogWriter, Recording
    from .terrain.ground import Tile
    from .terrain.terrain_file import Terrain

BundleT = TypeVar("BundleT")
OutputT = TypeVar("OutputT", covariant=True)
TrialT = TypeVar("TrialT", bound=Trial)

LogSignals = Mapping[str, tuple[str, Sequence[int]]]
"""From a plot's title to the name of a logged signal and the indices of its channels."""

SENSORS = ("joints", "IMU")
"""The message sources that balancing depends on."""


class MotorCommand(NamedTuple):
    """One value per joint. A drive applies ``kp (angle - q) + kd (speed - dq) + torque``."""

    angle: np.ndarray
    speed: np.ndarray
    kp: np.ndarray
    kd: np.ndarray
    torque: np.ndarray

    @property
    def targets(self) -> np.ndarray:
        """The angle of each position-controlled joint, and the speed of each other joint."""
        return np.where(self.kp > 0, self.angle, self.speed)


class PolicyController(Protocol[OutputT]):
    """Runs a bundle's policy: from sensor readings and a velocity command to the output for the motors."""

    def reset(self) -> None:
        """Clears the last action and any recurrent state. The next :meth:`step_policy` fills the history."""

    def step_policy(self, readings: Readings, command: np.ndarray) -> OutputT:
        """Runs one policy step. ``command`` is forward speed, sideways speed [m/s] and yaw rate [rad/s]."""


class DeployableController(PolicyController[MotorCommand], Protocol):
    """What the control loop needs. On each tick it calls ``step_policy`` or ``hold_action``."""

    period: float
    """The duration of a tick [s]."""
    decimation: int
    """The number of ticks per policy step."""
    max_torque: np.ndarray
    """The torque limit of each joint, including any torque cap [N m]."""
    max_angles: np.ndarray
    """The largest plausible magnitude of each joint's angle reading [rad]."""

    def hold_action(self, angles: np.ndarray, speeds: np.ndarray) -> MotorCommand:
        """Repeats the last action, limited to ``max_torque`` at these joint ``angles`` and ``speeds``."""

    def apply_position_hold(self, readings: Readings, command: np.ndarray) -> np.ndarray:
        """Returns the ``command`` to pass to ``step_policy``. Call this once per policy step."""

    def interpolate_pose(self, start_angles: np.ndarray, fraction: float, readings: Readings) -> MotorCommand:
        """Commands ``fraction`` of the way from ``start_angles`` to the default pose."""

    def get_log_values(self, readings: Readings, command: np.ndarray, motors: MotorCommand) -> dict[str, np.ndarray]:
        """Returns the log's fields for the last policy step."""


class GamepadState(NamedTuple):
    """The gamepad's latest message."""

    forward: float = 0.0
    """Stick position, from -1 to 1."""
    turn: float = 0.0
    """Stick position, from -1 to 1. Positive is to the left."""
    dead_man: bool = False
    start: bool = False
    stop: bool = False
    handover: bool = False
    """The chord that hands control over to programs."""


class RobotState(NamedTuple):
    """The latest data from each of a robot's message sources."""

    readings: Readings
    gamepad: GamepadState
    last_message_times: dict[str, float]
    """For ``joints``, ``IMU`` and ``gamepad``. A source that has sent nothing is absent."""
    is_calibrated: bool
    hardware_fault: str | None = None

    def get_age(self, source: str, now: float) -> float:
        """Returns the seconds since the last message from ``source``, or infinity if there was none."""
        return now - self.last_message_times.get(source, -math.inf)


class RobotInterface(ABC):
    """A real or simulated robot, with the clock that all times refer to [s]."""

    is_real_time: bool

    @abstractmethod
    def get_time(self) -> float:
        """Returns the monotonic time in seconds."""

    @abstractmethod
    def sleep_until(self, wake_time: float) -> None:
        """Blocks until ``wake_time``."""

    @abstractmethod
    def read_state(self) -> RobotState:
        """Returns the latest state without blocking."""

    @abstractmethod
    def send_command(self, command: MotorCommand) -> None:
        """Sends ``command`` to the motors, or raises an exception."""

    def release_support(self) -> None:  # noqa: B027
        """Signals that the policy has taken over, so a simulated operator stops holding the robot."""

    def request_manual_motion(self, velocity: np.ndarray) -> None:  # noqa: B027
        """Has a simulated operator rotate the base about x, y and z, and the joints, at ``velocity`` [rad/s]."""


class CommandLostError(Exception):
    """A command source has no usable command. The message is the reason, for the operator."""


class CommandSource(ABC):
    """A source of velocity commands, such as a gamepad."""

    @abstractmethod
    def get_command(self, state: RobotState, now: float) -> np.ndarray | None:
        """Returns forward speed, sideways speed [m/s] and yaw rate [rad/s], or None if the command is lost.

        The control loop calls this once per policy step, so it must not block. To give the reason for a lost
        command, raise ``CommandLostError``.
        """


class MujocoRobot(Protocol):
    """A robot and its terrain in MuJoCo."""

    model: mujoco.MjModel
    data: mujoco.MjData


class Episode(ABC):
    """One episode of a trial, in which a bundle controls a robot in MuJoCo."""

    dt: float
    """The duration of a policy step [s]."""
    robot: MujocoRobot
    log: LogWriter | None = None
    """Receives each policy step, if the family has the option ``log``."""

    @property
    @abstractmethod
    def record(self) -> np.ndarray:
        """The scorer's record of this episode."""

    @abstractmethod
    def step(self, command: np.ndarray | None = None) -> bool:
        """Runs one policy step at ``command``, or else at the trial's. Returns whether the episode has ended."""

    def run_handover(self) -> None:
        """Runs the vendor controller's stand-up. Required for the option ``handover``."""
        raise NotImplementedError


class RobotFamily(ABC, Generic[BundleT, TrialT]):
    """Robots that share a bundle format, a controller and evaluation trials.

    Commands load every family to parse their arguments, so a subclass imports MuJoCo, SciPy and onnxruntime only
    inside its methods.
    """

    name: str
    """The identifier that manifests store."""
    description: str
    """A plural noun for messages, such as ``wheeled bipeds``."""
    courses: Mapping[str, Sequence[TrialT]]
    """The trials of each ``--course``. The first course is the default."""
    adjustable_fields: Mapping[str, tuple[str, ...]]
    """For each course, which of ``rise``, ``tread``, ``steps`` and ``speed`` the command line may change."""
    result_tables: Sequence[Mapping[str, str]]
    """From column heading to result field: one table for courses with obstacles, and one for level ground."""
    demo_rise_cm: float
    """The rise of the default course in ``play`` and ``sim2sim``."""
    camera_distance_m: float
    """From a following camera to the robot."""
    full_stick_command: tuple[float, float, float]
    """The largest manual command: forward speed, sideways speed [m/s] and yaw rate [rad/s]."""
    options: tuple[str, ...] = ()
    """The command-line options that this family supports and others may not, without their dashes."""
    vendor_modes: tuple[str, ...] = ()
    """The values of ``--vendor_mode`` that select this family."""
    is_deployable: bool = False
    """Whether the ``deploy`` command runs this family's bundles."""
    can_turn_in_place: bool = False
    """Whether the robots track a yaw rate at zero speed. If so, qualification measures that."""
    qualification_courses: Mapping[str, float] = {}
    """If given, qualification requires this success [%] on each course, in place of velocity tracking and a climb."""
    episodes_per_tile: int = 10
    """The number of a bundle's evaluation episodes that share one sampled tile, and run as one job."""
    learning_curve_metrics: Mapping[str, str] = {}
    """From result field to label: what a sweep's report plots beside the success rate."""

    @abstractmethod
    def load_bundle(self, directory: Path) -> BundleT:
        """Loads a bundle, and verifies its hashes and test vectors."""

    @abstractmethod
    def create_episode(
        self,
        bundle: BundleT,
        world: mujoco.MjModel,
        tile: Tile,
        trial: TrialT,
        rng: np.random.Generator,
        randomize: bool,
        **conditions: Any,
    ) -> Episode:
        """Creates an episode in a copy of ``world``, with domain randomization and noise if ``randomize``.

        ``conditions`` replace sampled or nominal values: ``friction`` and, if among ``options``, ``delay`` [s] and
        ``push`` [m/s].
        """

    @abstractmethod
    def summarize_episodes(self, trial: TrialT, records: Sequence[np.ndarray]) -> dict[str, Any]:
        """Returns the result fields of ``trial``, from the ``records`` of its episodes in any simulator."""

    def run_episodes(self, episodes: Sequence[Episode]) -> list[np.ndarray]:
        """Runs new ``episodes`` on one tile to their ends, and returns their records."""
        for episode in episodes:
            while not episode.step():
                pass
        return [episode.record for episode in episodes]

    def adapt_to_bundle(self, directory: Path) -> RobotFamily[BundleT, TrialT]:
        """Returns this family with the trials that suit the robot of the bundle in ``directory``."""
        return self

    def load_nominal_bundle(self, directory: Path) -> BundleT:
        """Loads a bundle as :meth:`load_bundle` does, but without the user's calibration of a real robot."""
        return self.load_bundle(directory)

    def create_qualification_trial(self, bundle: BundleT, robot: mujoco.MjSpec) -> TrialT:
        """Returns a short climb that every usable policy for ``robot`` completes."""
        return replace(next(iter(self.courses.values()))[0], rise=self.demo_rise_cm / 100)

    def add_trial_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Adds this family's own trial options to ``parser``. Their defaults must be None."""

    def apply_trial_arguments(self, trial: TrialT, args: argparse.Namespace) -> TrialT:
        """Returns ``trial`` with the changes that the options of :meth:`add_trial_arguments` specify."""
        return trial

    def create_terrain_trials(self, terrain: Terrain, speed: float | None, vary_conditions: bool) -> list[TrialT]:
        """Returns one trial on ``terrain``, or one for each varied condition. Required for the option ``terrain``."""
        raise NotImplementedError

    def load_vendor_bundle(self, directory: Path, mode: str) -> BundleT:
        """Loads a bundle that has no manifest. Required for ``vendor_modes``."""
        raise NotImplementedError

    def get_log_signals(self, joint_count: int) -> LogSignals:
        """Returns the signals that ``replay`` plots and checks, for a robot with ``joint_count`` joints."""
        return {}

    def replay_log(self, bundle: BundleT, recording: Recording) -> np.ndarray:
        """Returns each step's largest error between recomputed and logged targets. Required for the option ``log``."""
        raise NotImplementedError
