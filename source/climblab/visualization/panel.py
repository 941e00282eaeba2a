"""The viewer's controls, charts and readouts."""

from __future__ import annotations

import html
from collections import deque
from collections.abc import Mapping, Sequence
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from viser import GuiApi, GuiEvent

CHART_DURATION_S = 2.0
LINE_COLORS = ("#1f77b4", "#ff7f0e", "#7f7f7f", "#2ca02c", "#9467bd")
REFERENCE_SUFFIX = " reference"
"""The line "X reference" is dashed, in the color of the line "X"."""
PUSH_ANGLES_DEG = {"Forward": 0, "Back": 180, "Left": 90, "Right": -90}
"""The direction of each push, from the robot's heading."""
HOTKEYS: dict[str, Literal["I", "K", "J", "L", "space", "P", "N", "R"]] = {
    "Faster": "I",
    "Slower": "K",
    "Turn left": "J",
    "Turn right": "L",
    "Stop": "space",
    "Pause": "P",
    "Step": "N",
    "Restart": "R",
}
"""viser binds the arrow keys and W, A, S, D, Q and E to the camera."""
KEY_HELP = "Keys, outside text fields: I faster, K slower, J left, L right, space stop, P pause, N step, R restart"


class Request(NamedTuple):
    """A user's action: the name of a button, hotkey or slider, and a slider's value."""

    name: str
    value: float = 0.0


class Chart:
    """A line for each of ``labels``, over the last ``CHART_DURATION_S`` of an episode."""

    def __init__(self, gui: GuiApi, title: str, labels: Sequence[str], dt: float) -> None:
        self._samples: deque[Sequence[float]] = deque(maxlen=round(CHART_DURATION_S / dt) + 1)
        self._line_count = len(labels)
        series: list = [{"label": "time, s"}]
        for label in labels:
            measured_label = label.removesuffix(REFERENCE_SUFFIX)
            color = LINE_COLORS[labels.index(measured_label if measured_label in labels else label) % len(LINE_COLORS)]
            style = {"width": 2} if label == measured_label else {"dash": (4, 3)}
            series.append({"label": label, "stroke": color, "points": {"show": False}, **style})
        self.plot = gui.add_uplot(
            self._build_data(),
            tuple(series),
            title=title,
            scales={"x": {"time": False}},
            legend={"live": False},
            height=140,
            padding=(8, 8, 0, 0),
        )

    def append_sample(self, time_s: float, values: Sequence[float]) -> None:
        """Adds one value to each line."""
        self._samples.append([time_s, *values])

    def clear(self) -> None:
        """Removes all samples."""
        self._samples.clear()

    def update(self) -> None:
        """Sends the samples to the page."""
        self.plot.data = self._build_data()

    def _build_data(self) -> tuple[np.ndarray, ...]:
        """A last point without values keeps the time scale constant while the chart fills."""
        rows = list(self._samples) or [[0.0] * (1 + self._line_count)]
        if rows[-1][0] < CHART_DURATION_S:
            rows.append([CHART_DURATION_S] + [np.nan] * self._line_count)
        return tuple(np.array(rows).T)


class ControlPanel:
    """The viewer's side panel. Its callbacks run on viser's threads, so they only queue ``requests``."""

    def __init__(
        self,
        gui: GuiApi,
        trial_labels: Sequence[str],
        full_stick_command: Sequence[float],
        line_labels: Mapping[str, Sequence[str]],
        dt: float,
    ) -> None:
        """``line_labels`` has the labels of each chart, by title. ``dt`` is the time between its samples [s]."""
        self.requests: SimpleQueue[Request] = SimpleQueue()
        max_speed, _, max_yaw_rate = full_stick_command
        gui.reset()
        gui.main_panel.dock_right()
        self._status = gui.add_html("")
        self.course = gui.add_dropdown("Course", trial_labels)
        self.course.on_update(lambda _: self.requests.put(Request("Restart")))
        self.speed = self._add_slider(gui, "Speed", "m/s", max_speed)
        self.yaw_rate = self._add_slider(gui, "Turn", "rad/s", max_yaw_rate)
        buttons = {"Drive": ["Stop", "Automatic"], "Run": ["Pause", "Step", "Restart"], "Push": list(PUSH_ANGLES_DEG)}
        for label, names in buttons.items():
            gui.add_button_group(label, names).on_click(lambda event: self.requests.put(Request(event.target.value)))
        for name, key in HOTKEYS.items():
            gui.add_command(name, hotkey=key).on_trigger(lambda event: self.requests.put(Request(event.target.label)))
        gui.add_html(_format_block(KEY_HELP))
        self.charts = {title: Chart(gui, title, labels, dt) for title, labels in line_labels.items()}
        self._readouts = gui.add_html("")

    def update_readouts(self, status_lines: Sequence[str], signals: Mapping[str, Sequence[float]]) -> None:
        """Shows ``status_lines``, ``signals`` and the charts' samples."""
        self._status.content = _format_block("<br>".join(f"<b>{html.escape(line)}</b>" for line in status_lines))
        rows = (
            f"{html.escape(label)}: <code>{' '.join(f'{value:z.2f}' for value in values)}</code>"
            for label, values in signals.items()
        )
        self._readouts.content = _format_block("<br>".join(rows))
        for chart in self.charts.values():
            chart.update()

    def _add_slider(self, gui: GuiApi, name: str, unit: str, limit: float) -> Any:
        def queue_request(event: GuiEvent) -> None:
            # An assignment on the server also calls this, without a client.
            if event.client:
                self.requests.put(Request(name, event.target.value))

        slider = gui.add_slider(f"{name}, {unit}", -limit, limit, round(limit / 20, 6), 0.0)
        slider.on_update(queue_request)
        return slider


def _format_block(content: str) -> str:
    return f'<div style="padding: 0.2em 0.75em 0.6em; font-size: 0.8em">{content}</div>'
