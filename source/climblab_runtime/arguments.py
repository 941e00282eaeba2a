"""Argument parsing and error reporting that all commands share."""

from __future__ import annotations

import argparse
import io
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from .errors import InputError


class CommandParser(argparse.ArgumentParser):
    """An argument parser that raises ``InputError`` instead of printing its usage."""

    def error(self, message: str) -> NoReturn:
        """Raises ``InputError`` with ``message``."""
        raise InputError(f"{message} (see --help)")


def make_range_parser(low: float, high: float, number_type: type = float) -> Callable[[str], float]:
    """Returns an argparse ``type`` that accepts a ``number_type`` from ``low`` to ``high``, inclusive."""

    def parse_number(text: str) -> float:
        with suppress(ValueError):
            if low <= number_type(text) <= high:
                return number_type(text)
        expected = "a whole number" if number_type is int else "a number"
        raise argparse.ArgumentTypeError(f"must be {expected} from {low:.10g} to {high:.10g}, not '{text}'")

    return parse_number


def run_main(name: str, main: Callable[[list[str]], None], argv: list[str] | None = None) -> None:
    """Calls ``main``, and reports an ``InputError`` or ``OSError`` as one line that starts with ``name``."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        main(sys.argv[1:] if argv is None else argv)
    except (InputError, OSError) as error:
        sys.exit(f"{name}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
