"""YAML and JSON files, read against a schema."""

from __future__ import annotations

import json
import re
import textwrap
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from climblab_runtime.errors import InputError

from .yaml_reader import DECIMAL_COMMA_HINT, MAX_YAML_BYTES, EmptyValue, SourceText, read_yaml

MAX_JSON_BYTES = 256 << 20
"""The limit on a file that climblab writes. A sweep result takes about 5 KiB for each checkpoint."""
MAX_REASON_LENGTH = 300
KEY_SPELLINGS = {"curb": "kerb", "tire": "tyre"}
ModelT = TypeVar("ModelT", bound=BaseModel)


class UserSchema(BaseModel):
    """A part of a file that users type. Keys may be in any letter case, and an unknown one is refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _normalize_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        normalized = {}
        for key, value in data.items():
            name = str(key).lower()
            if KEY_SPELLINGS.get(name) in cls.model_fields:
                name = KEY_SPELLINGS[name]
            if name in normalized:
                raise ValueError(f"the key '{name}' is repeated in another spelling")
            normalized[name] = cls._normalize_value(name, value)
        return normalized

    @classmethod
    def _normalize_value(cls, name: str, value: Any) -> Any:
        annotation = cls.model_fields[name].annotation if name in cls.model_fields else None
        if isinstance(value, SourceText) and annotation is str:
            return value.text
        options = get_args(annotation)
        is_optional_mapping = type(None) in options and any(hasattr(option, "model_fields") for option in options)
        return None if isinstance(value, EmptyValue) and is_optional_mapping else value


class VersionedSchema(BaseModel):
    """A JSON file that climblab writes."""

    format_version: int


def check_file_size(path: Path, max_bytes: int) -> None:
    """Raises ``InputError`` if the file is larger than ``max_bytes``."""
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path} is over the limit of {max_bytes >> 20} MiB.")


def check_format_version(path: Path, version: int, max_version: int) -> None:
    """Raises ``InputError`` if the file's format ``version`` is newer than ``max_version``."""
    if version > max_version:
        raise InputError(f"{path} has format {version}, and this climblab reads up to {max_version}.")


def read_limited_file(path: Path, max_bytes: int) -> bytes:
    """Returns the file's content, or raises ``InputError`` if it is larger than ``max_bytes``."""
    check_file_size(path, max_bytes)
    return path.read_bytes()


def parse_file(path: Path, model: type[ModelT], key: str | None = None) -> ModelT:
    """Reads a file as ``model``: JSON for a ``VersionedSchema`` or with a top-level ``key``, and else YAML."""
    is_json = issubclass(model, VersionedSchema) or key is not None
    data = read_limited_file(path, MAX_JSON_BYTES if is_json else MAX_YAML_BYTES)
    try:
        content = json.loads(data) if is_json else read_yaml(data)
        return model.model_validate(content[key] if key else content)
    except ValidationError as error:
        raise InputError(f"{path}: {_shorten_reason(_describe_error(error))}.") from None
    except RecursionError:
        raise InputError(f"{path} cannot be read: it is nested too deeply, or an alias contains itself.") from None
    except ValueError as error:
        raise InputError(f"{path} cannot be read: {_shorten_reason(str(error))}.") from None


def parse_versioned_file(version: int, path: Path, model: type[ModelT]) -> ModelT:
    """As :func:`parse_file`, but refuses a file newer than ``version`` before it validates any other key."""
    check_format_version(path, parse_file(path, VersionedSchema).format_version, version)
    return parse_file(path, model)


def _describe_error(error: ValidationError) -> str:
    # A misspelled key is both unknown and missing, and the former is more informative.
    detail = min(error.errors(), key=lambda entry: entry["type"] != "extra_forbidden")
    reason = detail["msg"].removeprefix("Value error, ")
    if detail["type"] == "extra_forbidden":
        reason = "There is no such key"
    elif isinstance(detail["input"], EmptyValue) and detail["type"] != "missing":
        reason = "The key has no value. Give one, or remove the key"
    elif isinstance(detail["input"], str) and re.match(r"[-+]?\d+,\d", detail["input"]):
        reason = f"'{detail['input']}' has a comma. {DECIMAL_COMMA_HINT}"
    return f"{'.'.join(map(str, detail['loc'])) or 'the file'}: {reason}"


def _shorten_reason(reason: str) -> str:
    return textwrap.shorten(reason, MAX_REASON_LENGTH, placeholder=" ...")
