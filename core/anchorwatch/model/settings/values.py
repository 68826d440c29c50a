"""The kinds of value that settings take. Each description is what an error offers as allowed."""

from typing import Annotated

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=1, description="a whole number, 1 or more")]
Seconds = Annotated[float, Meta(gt=0, le=1_000_000, description="a number of seconds above 0")]
Megabytes = Annotated[float, Meta(ge=0, le=1e9, description="a number of megabytes, 0 or more")]


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of config.toml."""
