"""What the monitor has told, kept on disk so that its successor does not tell it again."""

import contextlib
import logging

from msgspec import Struct

from anchorwatch.model.errors import NewerFormat
from anchorwatch.monitor.alerts.channels import Alert
from anchorwatch.monitor.alerts.launching import alerts_dir
from anchorwatch.store import codec, durable
from anchorwatch.store.sessions import Store

_HOUR = 3_600_000


class Told(Struct, rename="camel", omit_defaults=True):
    """For one session, or for the store."""

    incidents: dict[str, str] = {}
    """The identity of the latest incident of each kind."""
    times: dict[str, list[int]] = {}
    """When each kind was sent, within the last hour."""
    found_dead: int = 0
    """When its owner was first seen to be gone."""
    over: str = ""
    """Names the run of the session that is over, and of which all has been said."""

    def may_send(self, kind: str, now: int, max_per_hour: int) -> bool:
        return len(self._recent(kind, now)) < max_per_hour

    def count_sent(self, kind: str, now: int) -> None:
        self.times[kind] = [*self._recent(kind, now), now]

    def _recent(self, kind: str, now: int) -> list[int]:
        return [at for at in self.times.get(kind, ()) if 0 <= now - at < _HOUR]


class Memory(Struct):
    sessions: dict[str, Told] = {}
    store: Told | None = None


class Delivery(Struct):
    """The latest alert, and what went wrong with it on each channel."""

    alert: Alert
    outcomes: dict[str, str]


def load_memory(store: Store) -> Memory:
    try:
        return codec.decode((alerts_dir(store) / "told.json").read_bytes(), Memory)
    except FileNotFoundError:
        return Memory()
    except (OSError, codec.Damaged, NewerFormat) as error:
        logging.getLogger(__name__).warning("told.json cannot be read (%s); standing incidents are told again", error)
        return Memory()


def save_memory(store: Store, memory: Memory) -> None:
    with contextlib.suppress(OSError):  # A full disk is itself an incident, and must still be told.
        durable.make_folder(alerts_dir(store))
        durable.write_file(alerts_dir(store) / "told.json", codec.encode(memory))


def load_delivery(store: Store) -> Delivery | None:
    try:
        return codec.decode((alerts_dir(store) / "last.json").read_bytes(), Delivery)
    except (OSError, codec.Damaged, NewerFormat):
        return None


def save_delivery(store: Store, delivery: Delivery) -> None:
    with contextlib.suppress(OSError):
        durable.make_folder(alerts_dir(store))
        durable.write_file(alerts_dir(store) / "last.json", codec.encode(delivery), sync=False)
