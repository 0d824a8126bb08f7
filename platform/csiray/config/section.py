"""The base of every node in the config tree, and its error messages."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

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
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggest(key, cls.model_fields)}")
        return values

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
