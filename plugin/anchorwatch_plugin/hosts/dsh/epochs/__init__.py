"""Epochs in DSH: the server's side of `bridge/epochs.mjs`."""

from anchorwatch_plugin.hosts.dsh.epochs.handlers import methods

__all__ = ["methods"]
