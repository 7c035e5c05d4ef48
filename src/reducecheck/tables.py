"""Reads and validates the TOML files that users write: suites and known failures."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from reducecheck.errors import BadInput, require_one_of
from reducecheck.files import read_text


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


T = TypeVar("T")
# One value, or a list of them.
Several = Annotated[tuple[T, ...], BeforeValidator(_listed)]


class Table(BaseModel):
    """A table of a TOML file that users write. A misspelt key is refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _name_the_valid_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            require_one_of("key", key, cls.model_fields)
        return table

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values`. The error names the place in the file, and what is wrong there."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            place = " ".join(f"#{p + 1}" if isinstance(p, int) else p for p in first["loc"])
            if first["type"] == "value_error":
                raise BadInput(f"{place}: {first['ctx']['error']}".removeprefix(": ")) from None
            missing = first["type"] == "missing"
            cause = " is missing" if missing else f" = {first['input']!r:.80}: {first['msg']}"
            raise BadInput(place + cause) from None

    @classmethod
    def read(cls, path: Path) -> Self:
        text = read_text(path)
        try:
            return cls.of(tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise BadInput(f"{path} is not valid TOML: {error}") from None
        except RecursionError:
            raise BadInput(f"{path} is nested too deeply") from None
        except BadInput as error:
            raise BadInput(f"{path}: {error}") from None
