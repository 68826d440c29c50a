"""Errors whose message is written for the operator: what happened, and what to do next."""


class AnchorwatchError(Exception):
    """Base of every error that anchorwatch raises on purpose."""


class BadRequest(AnchorwatchError):
    """The caller asked for something that makes no sense. Nothing was changed."""


class NoVerifier(BadRequest):
    """Neither the settings nor the host offer anyone to judge the claim."""


class UnknownSession(AnchorwatchError):
    """No session, or more than one, goes by that name."""


class SettingsError(AnchorwatchError):
    """config.toml cannot be used as it stands."""


class StoreError(AnchorwatchError):
    """The store is locked, damaged or cannot be written."""


class NewerFormat(StoreError):
    """A later release wrote this record."""
