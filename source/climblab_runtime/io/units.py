"""Quantities as users type them, such as ``17 cm``. A bare number is refused: its unit would be a guess."""

from __future__ import annotations

import math
import re
import unicodedata

from pydantic import GetPydanticSchema
from pydantic_core import core_schema

LENGTH_UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
MASS_UNITS = {"kg": 1.0, "g": 0.001, "lb": 0.45359237}
TORQUE_UNITS = {"N m": 1.0}
ANGULAR_VELOCITY_UNITS = {"rad/s": 1.0, "rpm": math.pi / 30}
ANGLE_UNITS = {"deg": 1.0}
UNIT_SPELLINGS = {
    "m": r"met(er|re)s?",
    "cm": r"centimet(er|re)s?",
    "mm": r"millimet(er|re)s?",
    "in": r"""in\.|inch(es)?|"|''|\N{RIGHT DOUBLE QUOTATION MARK}|\N{DOUBLE PRIME}""",
    "ft": r"ft\.|foot|feet|'|\N{RIGHT SINGLE QUOTATION MARK}|\N{PRIME}",
    "kg": r"kgs|kilograms?",
    "g": r"grams?",
    "lb": r"lbs?\.?|pounds?",
    "N m": r"n[-.*\N{MIDDLE DOT}\N{DOT OPERATOR}]?m",
    "deg": r"degrees?|°",
}
"""Regular expressions for the other spellings of a unit, in lower case and without whitespace."""
MAX_QUANTITY_LENGTH = 100
_FRACTION = re.compile(r"([-+]?)(?:(\d+)[\s-]+)?(\d+)[/\N{FRACTION SLASH}](\d+)(\D*)")
_DECIMAL = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?)(\D*)")


def make_quantity_type(units: dict[str, float], low: float, high: float) -> GetPydanticSchema:
    """Returns the annotation for a float. Its value, like ``low`` and ``high``, is in the first of ``units``."""
    base_unit = next(iter(units))

    def validate_quantity(data: object) -> float:
        value = 0.0 if data == 0 else _parse_quantity(str(data), units)
        if value is None:
            raise ValueError(f"'{data}' must be a number, with a decimal point if any, and a unit: {', '.join(units)}")
        if not low <= value <= high:
            raise ValueError(f"'{data}' must be from {low:g} to {high:g} {base_unit}")
        return value

    serializer = core_schema.plain_serializer_function_ser_schema(lambda value: f"{value!r} {base_unit}")
    create_schema = core_schema.no_info_plain_validator_function
    return GetPydanticSchema(lambda *_: create_schema(validate_quantity, serialization=serializer))


def _parse_quantity(text: str, units: dict[str, float]) -> float | None:
    """Returns the value in the first of ``units``, or None if ``text`` is not one number and one of ``units``."""
    if len(text) > MAX_QUANTITY_LENGTH:
        return None
    # The space keeps the numerator of a fraction character apart from the whole number.
    text = re.sub("[¼-¾⅐-⅞]", lambda match: " " + unicodedata.normalize("NFKC", match[0]), text)
    text = text.strip().lower().replace("\N{MINUS SIGN}", "-")
    if match := _DECIMAL.fullmatch(text):
        number = float(match[1])
    elif (match := _FRACTION.fullmatch(text)) and int(match[3]) < int(match[4]):
        magnitude = int(match[2] or 0) + int(match[3]) / int(match[4])
        number = -magnitude if match[1] == "-" else magnitude
    else:
        return None
    spelling = "".join(match.groups()[-1].split())
    for unit, factor in units.items():
        if spelling == unit.lower().replace(" ", "") or re.fullmatch(UNIT_SPELLINGS.get(unit, "(?!)"), spelling):
            return round(number * factor, 9)
    return None
