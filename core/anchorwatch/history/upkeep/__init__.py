"""Keeping the store within its bounds, and deleting from it what the operator wants gone."""

from anchorwatch.history.upkeep.collecting import Collected, collect, collect_if_due
from anchorwatch.history.upkeep.diagnosing import diagnose_store
from anchorwatch.history.upkeep.packing import unpack
from anchorwatch.history.upkeep.purging import Purge, plan_path_purge, plan_session_purge, purge
from anchorwatch.store.size import Usage, megabytes, usage

__all__ = [
    "Collected",
    "Purge",
    "Usage",
    "collect",
    "collect_if_due",
    "diagnose_store",
    "megabytes",
    "plan_path_purge",
    "plan_session_purge",
    "purge",
    "unpack",
    "usage",
]
