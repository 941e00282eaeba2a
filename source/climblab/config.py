"""Isaac Lab's config idioms, in forms that the type checker understands."""

import dataclasses
from typing import Any, dataclass_transform

from isaaclab.utils import configclass

MISSING: Any = dataclasses.MISSING


@dataclass_transform(kw_only_default=True)
def typed_configclass[Config](cls: type[Config]) -> type[Config]:
    """Applies ``configclass`` with typed fields. The type checker cannot see fields inherited from Isaac Lab."""
    return configclass(cls)
