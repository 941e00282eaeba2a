"""The terrains of the building course, written as a user's terrain file would be."""

from __future__ import annotations

from typing import Any

from climblab_runtime.terrain.terrain_file import Terrain

DEFAULT_STEP = {"rise": "17.5 cm", "tread": "28 cm", "nosing": "25 mm"}
"""The dimensions of each step, unless a scenario overrides them."""


def build_storey(direction: str) -> Terrain:
    """Returns two flights of 9 with a half-turn landing. Both directions are the same stairwell."""
    flight = {"flight": DEFAULT_STEP | {"count": 9, "direction": direction}}
    turn = {"half_turn": {"side": "left" if direction == "up" else "right", "depth": "1.2 m"}}
    return _build_between_walls([flight, turn, flight])


def build_house(direction: str) -> Terrain:
    """Returns the steep, narrow flight of a house."""
    flight = DEFAULT_STEP | {"rise": "20 cm", "tread": "23 cm", "count": 13, "direction": direction}
    return _build_between_walls([{"flight": flight}], width="90 cm")


def build_long_flight(direction: str) -> Terrain:
    """Returns a flight of 18, which has room to stop or reverse in its middle."""
    return _build_between_walls([{"flight": DEFAULT_STEP | {"count": 18, "direction": direction}}])


def build_obstacle(height_cm: int) -> Terrain:
    """Returns a corridor that ends at a ledge or a wall."""
    return _build_between_walls([{"obstacle": {"height": f"{height_cm} cm"}}])


def _build_between_walls(sections: list[Any], width: str = "1.1 m") -> Terrain:
    return Terrain.model_validate({"width": width, "walls": "both", "sections": sections})
