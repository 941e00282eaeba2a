"""The viewer's main loop: one robot repeats a trial in real time, under the user's control."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

import torch
from isaaclab.envs.mdp import push_by_setting_velocity

from climblab.evaluation.runner import TrialRunner
from climblab.evaluation.task_evaluator import EPISODE_END_TERM
from climblab.rl.models.actor_critic import EstimatorActor
from climblab.rl.policy import Policy
from climblab_runtime.evaluation.outcomes import FAILURE_CAUSES, OUTCOMES, RUNNING
from climblab_runtime.evaluation.trial import Trial
from climblab_runtime.interfaces import RobotFamily

from .manual_control import ManualControl
from .panel import PUSH_ANGLES_DEG, ControlPanel, Request
from .scene import SceneView

if TYPE_CHECKING:
    from viser import ViserServer

    from climblab.envs.base import ClimbEnv

READOUT_INTERVAL_STEPS = 5
PUSH_SPEED_FRACTION = 0.5
"""A push's change of velocity, as a fraction of the largest commanded speed."""
PUSH_DISPLAY_DURATION_S = 2.0


class Push(NamedTuple):
    """A push that the viewer shows until ``end_time_s`` of the episode."""

    name: str
    heading: float
    end_time_s: float


class Player:
    """Steps the environment of ``runner``, and connects it to a panel and a 3D view on ``server``."""

    def __init__(
        self, server: ViserServer, runner: TrialRunner, policy: Policy, trials: Sequence[Trial], family: RobotFamily
    ) -> None:
        self._runner = runner
        self._policy = policy
        self._trials = trials
        self._trial_labels = [f"stairs: {trial.name}" if trial.ground == "flight" else trial.name for trial in trials]
        self._env = runner.env.unwrapped
        self._env_ids = torch.arange(1, device=self._env.device)
        self._control = ManualControl(family.full_stick_command)
        self._is_manual = False
        self._is_paused = False
        self._last_outcome = RUNNING
        self._push: Push | None = None
        self._push_speed = PUSH_SPEED_FRACTION * family.full_stick_command[0]
        with torch.inference_mode():
            # The first step compiles the physics kernels, while the page still shows its loading message.
            runner.repeat_trial(trials, 0)
            runner.env.step(policy(runner.env.reset()[0]))
            line_labels = {title: list(lines) for title, lines in self._env.get_debug_charts().items()}
        self._view = SceneView(server, self._env, family.camera_distance_m)
        self._panel = ControlPanel(
            server.gui, self._trial_labels, family.full_stick_command, line_labels, self._env.step_dt
        )
        end_term = self._env.termination_manager.get_term_cfg(EPISODE_END_TERM)
        self._score_step = end_term.func
        end_term.func = self._detect_episode_end

    @property
    def _episode_time_s(self) -> float:
        return float(self._runner.current_record["seconds"])

    @property
    def _heading(self) -> float:
        return self._env.scene["robot"].data.heading_w.torch[0].item()

    @torch.inference_mode()
    def run(self, duration_s: float | None) -> None:
        """Starts with the first trial, and returns after ``duration_s`` of simulated time, if given."""
        env = self._env
        requests = self._panel.requests
        requests.put(Request("Restart"))
        for frame_index in count():
            deadline = time.monotonic() + env.step_dt
            has_requests = not requests.empty()
            while not requests.empty():
                self._apply_request(requests.get())
            if self._is_paused:
                env.sim.render()
            else:
                self._step_env()
            self._view.update(self._push.heading if self._push else None)
            if frame_index % READOUT_INTERVAL_STEPS == 0 or has_requests:
                self._update_readouts()
            if duration_s and env.common_step_counter * env.step_dt >= duration_s:
                return
            time.sleep(max(deadline - time.monotonic(), 0.0))

    def _apply_request(self, request: Request) -> None:
        if request.name in ("Restart", "Automatic"):
            self._is_manual &= request.name == "Restart"
            self._last_outcome = RUNNING
            self._runner.repeat_trial(self._trials, self._trial_labels.index(self._panel.course.value))
            self._runner.env.reset()
            self._start_episode()
        elif request.name == "Pause":
            self._is_paused = not self._is_paused
        elif request.name == "Step":
            self._is_paused = True
            self._step_env()
        elif request.name in PUSH_ANGLES_DEG:
            self._apply_push(request.name)
        else:
            self._apply_drive_request(request)

    def _apply_drive_request(self, request: Request) -> None:
        self._is_manual = True
        match request.name:
            case "Stop":
                self._control.stop()
            case "Speed":
                self._control.set_speed(request.value)
            case "Turn":
                self._control.set_yaw_rate(request.value)
            case "Faster" | "Slower":
                self._control.increment_speed(1 if request.name == "Faster" else -1)
            case "Turn left" | "Turn right":
                self._control.increment_heading(1 if request.name == "Turn left" else -1, self._heading)
        self._update_sliders()

    def _apply_push(self, name: str) -> None:
        heading = self._heading + math.radians(PUSH_ANGLES_DEG[name])
        x = self._push_speed * math.cos(heading)
        y = self._push_speed * math.sin(heading)
        push_by_setting_velocity(self._env, self._env_ids, {"x": (x, x), "y": (y, y)})
        self._push = Push(name, heading, self._episode_time_s + PUSH_DISPLAY_DURATION_S)

    def _start_episode(self) -> None:
        self._policy.reset()
        self._control.stop()
        self._update_sliders()
        self._push = None
        self._view.start_episode()
        for chart in self._panel.charts.values():
            chart.clear()

    def _step_env(self) -> None:
        env = self._runner.env
        if self._is_manual:
            self._env.command_term.set_command(self._env_ids, *self._control.compute_command(self._heading))
            self._runner.current_record["time_limit"] = math.inf
        _, _, dones, _ = env.step(self._policy(env.get_observations()))
        if dones[0]:
            self._start_episode()
        if self._push and self._episode_time_s > self._push.end_time_s:
            self._push = None
        for title, lines in self._env.get_debug_charts().items():
            self._panel.charts[title].append_sample(self._episode_time_s, [line[0].item() for line in lines.values()])

    def _detect_episode_end(self, env: ClimbEnv) -> torch.Tensor:
        """Under manual control, only a fall ends an episode."""
        has_ended = self._score_step(env)
        record = self._runner.current_record
        if self._is_manual and record["outcome"] not in FAILURE_CAUSES["fell"]:
            record["outcome"] = RUNNING
            return torch.zeros_like(has_ended)
        self._last_outcome = int(record["outcome"]) or self._last_outcome
        return has_ended

    def _update_sliders(self) -> None:
        self._panel.speed.value = self._control.speed
        self._panel.yaw_rate.value = self._control.yaw_rate

    def _update_readouts(self) -> None:
        scene = self._env.scene
        x, y, z = (scene["robot"].data.root_link_pos_w.torch[0] - scene.env_origins[0]).tolist()
        state = ["Manual" if self._is_manual else "Automatic"]
        if self._control.target_heading is not None:
            state.append(f"steering to {math.degrees(self._control.target_heading):z.0f}°")
        if self._is_paused:
            state.append("paused")
        if self._push:
            state.append(f"pushed {self._push.name.lower()} by {self._push_speed:.2g} m/s")
        if self._last_outcome:
            state.append(f"last episode: {OUTCOMES[self._last_outcome].replace('_', ' ')}")
        pose = f"x = {x:z.2f}, y = {y:z.2f}, z = {z:z.2f} m, heading {math.degrees(self._heading):z.0f}°"
        signals = self._env.get_debug_signals() | self._compute_estimates()
        self._panel.update_readouts(
            [f"{self._episode_time_s:.2f} s, at {pose}", ", ".join(state)],
            {label: values[0].flatten().tolist() for label, values in signals.items()},
        )

    def _compute_estimates(self) -> dict[str, torch.Tensor]:
        """Returns the outputs of the policy's state estimator, if it has one, in SI units."""
        policy = self._policy
        if not isinstance(policy, EstimatorActor):
            return {}
        estimate = policy.encode(self._runner.env.get_observations()[policy.history_group])
        term_names = self._env.layouts[policy.target_group].terms
        group_cfg = getattr(self._env.cfg.observations, policy.target_group)
        estimates = {}
        for name in dict.fromkeys(term_names):
            scale = getattr(group_cfg, name).scale
            values = estimate.narrow(1, term_names.index(name), term_names.count(name))
            label = self._env.estimate_labels.get(name, name.replace("_", " "))
            estimates[f"Estimated {label}"] = values if scale is None else values / scale
        return estimates
