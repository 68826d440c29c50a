"""What a method table is made of."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any

from msgspec import Meta, Struct

from anchorwatch.session.events import Wait

Name = Annotated[str, Meta(min_length=1, max_length=1024)]
PathName = Annotated[str, Meta(pattern=r"^[^\x00]+\Z", max_length=32_768)]
Pid = Annotated[int, Meta(ge=1, le=2**32)]


class Params(Struct, frozen=True, rename="camel", kw_only=True):
    def lane(self) -> str | None:
        """Requests of one lane are handled in the order they came. None: this one waits for no other."""
        return None


class SessionParams(Params, frozen=True):
    session: Name

    def lane(self) -> str:
        return self.session


@dataclass(frozen=True, kw_only=True)
class Call(Wait):
    """A request in progress, as its handler sees it."""

    wait_for_slow: Callable[[], None]
    """Wait for the lane's requests that stepped aside."""
    notify: Callable[[str, dict[str, Any]], None]

    def announcing_holds(self, session: str, call: str | int) -> "Call":
        return replace(self, keep_alive=lambda: self.notify("tool.held", {"session": session, "call": call}))


@dataclass(frozen=True)
class Method:
    params: type[Params]
    handle: Callable[[Any, Call], Any]
    """Returns the result; None is `{}`."""
    dies_with_client: bool = False
    """The end of input cancels it."""
