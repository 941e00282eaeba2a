"""The package that both extensions build on, and its public API. The API's modules are imported on first use."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .api.environment import load_policy, make_env
    from .api.evaluation import evaluate_bundle, evaluate_policy
    from .api.exporting import export_policy
    from .api.training import train_policy
    from .registry import list_tasks

__all__ = [
    "ASSETS",
    "evaluate_bundle",
    "evaluate_policy",
    "export_policy",
    "list_tasks",
    "load_policy",
    "make_env",
    "train_policy",
]

_PACKAGE = Path(__file__).parent
ASSETS = _PACKAGE / "assets" if (_PACKAGE / "assets").is_dir() else _PACKAGE.parents[1] / "assets"
"""The assets directory: inside the package in a wheel, and at the root of a checkout."""

_FUNCTION_MODULES = {
    "evaluate_bundle": ".api.evaluation",
    "evaluate_policy": ".api.evaluation",
    "export_policy": ".api.exporting",
    "list_tasks": ".registry",
    "load_policy": ".api.environment",
    "make_env": ".api.environment",
    "train_policy": ".api.training",
}


def __getattr__(name: str) -> object:
    if name not in _FUNCTION_MODULES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(importlib.import_module(_FUNCTION_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
