"""The base of every node in the config tree, and its error messages."""

from functools import cache
from typing import Any, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from csiray.config.dotted import merge
from csiray.errors import InputError, suggest


class Section(BaseModel):
    """Frozen settings that refuse unknown keys. A field's docstring is its documentation."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _match_keys(cls, values: Any) -> Any:
        """Keys and choices may be in any letter case."""
        if not isinstance(values, dict):
            return values
        layers = []
        for key, value in values.items():
            if str(key).lower() not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggest(key, cls.model_fields)}")
            layers.append({key.lower(): _as_chosen(value, _choices_of(cls, key.lower()))})
        return merge(*layers)

    @classmethod
    def parse(cls, values: Any, source: str) -> Self:
        """Validate `values`. An error names `source` and each bad setting."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(f"{source}: " + "; ".join(map(_describe, error.errors()))) from None

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


def _describe(problem: Any) -> str:
    place = ".".join(map(str, problem["loc"]))
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] not in ("value_error", "missing"):
        message += f", not {problem['input']!r}"
    return f"{place}: {message}" if place else message


@cache
def _choices_of(section: type[Section], name: str) -> frozenset[Any]:
    return _choices(section.model_fields[name].annotation)


def _choices(annotation: Any) -> frozenset[Any]:
    if get_origin(annotation) is Literal:
        return frozenset(get_args(annotation))
    return frozenset().union(*(_choices(inner) for inner in get_args(annotation)))


def _as_chosen(value: Any, choices: frozenset[Any]) -> Any:
    if choices and isinstance(value, list):
        return [_as_chosen(item, choices) for item in value]
    return value.lower() if isinstance(value, str) and value.lower() in choices else value
