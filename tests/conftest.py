import os
import signal
from pathlib import Path

import pytest

from climblab.cli.process import tune_process

# Two workers share the cores, and they spend most of their time in startups that use only one.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"
tune_process()
# A shell's background job ignores Ctrl-C, and so would the commands that tests stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)

INTEGRATION_DIRECTORY = Path(__file__).parent / "integration"
SLOWEST_FILES = [
    "sweep",
    "train_command",
    "distributed",
    "libraries",
    "stock_parts",
    "backends",
    "ros2",
    "navigation",
    "visualization",
    "manual",
    "pretrained_tron1",
    "pretrained_building",
]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks the integration tests as slow, and runs the slowest files first so that both workers finish together."""
    for item in items:
        if item.path.is_relative_to(INTEGRATION_DIRECTORY):
            item.add_marker(pytest.mark.slow)
    order = {f"test_{name}": index for index, name in enumerate(SLOWEST_FILES)}
    items.sort(key=lambda item: order.get(item.path.stem, len(order)))
