"""The store's size, and deleting from it."""

from anchorwatch.housekeeping import (
    Collected,
    Purge,
    collect,
    diagnose_store,
    megabytes,
    plan_path_purge,
    plan_session_purge,
    purge,
    unpack,
    usage,
)
from anchorwatch.store.space import MEGABYTE
