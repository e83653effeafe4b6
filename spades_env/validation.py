"""Validation of settings and other user input."""

from collections.abc import Iterable
from difflib import get_close_matches
from reprlib import repr as abbreviate
from typing import Annotated, Any, Self, cast

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetCoreSchemaHandler,
    ValidationError,
    model_validator,
)
from pydantic_core import CoreSchema

from spades_env.errors import SpadesError

_COLLECTION_TYPES = ("list", "tuple", "set", "frozenset", "dict")


def suggest_name(name: object, valid_names: Iterable[str]) -> str:
    """Return a hint for an unknown `name`: its closest match, or else all `valid_names`."""
    names = list(valid_names)
    nearest = get_close_matches(str(name).lower()[:100], names, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"


def _enable_fail_fast(node: Any, handler: GetCoreSchemaHandler) -> None:
    """Make every collection in a core schema stop at its first invalid item.

    By default Pydantic builds an error for each item, taking hundreds of times the input's size.
    """
    if isinstance(node, dict):
        if node.get("type") == "definition-ref":
            node = handler.resolve_ref_schema(cast(CoreSchema, node))
        if node.get("type") in _COLLECTION_TYPES:
            node["fail_fast"] = True
        node = [value for key, value in node.items() if key not in ("default", "metadata")]
    if isinstance(node, list):
        for child in node:
            _enable_fail_fast(child, handler)


class Settings(BaseModel):
    """Base class of validated, immutable settings. An unknown key is an error."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        schema = handler(source)
        _enable_fail_fast(schema, handler)
        return schema

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, data: Any) -> Any:
        field_names = cls.model_fields
        for key in data if isinstance(data, dict) else ():
            if key not in field_names and key != "preset":
                hint = suggest_name(key, field_names)
                raise ValueError(f"unknown setting {abbreviate(key)}; {hint}")
        return data

    @classmethod
    def parse(cls, data: Any) -> Self:
        """Validate `data`, usually a dict.

        Raises:
            SpadesError: For the first invalid key or value.
        """
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise SpadesError(format_validation_error(error)) from None


def format_validation_error(error: ValidationError) -> str:
    """Format the first error as one line: `location: message`."""
    details = error.errors()[0]
    message = details["msg"].removeprefix("Value error, ")
    if details["type"] not in ("value_error", "missing", "json_invalid"):
        message += f", not {abbreviate(details['input'])}"
    location = ".".join(str(part)[:40] for part in details["loc"])
    return f"{location}: {message}" if location else message


def _reject_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {str(value).lower()}")
    return value


def to_lower_case(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


NonBoolInt = Annotated[int, BeforeValidator(_reject_bool)]
CaseInsensitive = BeforeValidator(to_lower_case)
