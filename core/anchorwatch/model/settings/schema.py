"""Every setting and its default."""

from typing import Annotated, Literal

from msgspec import Meta

from anchorwatch.model.session_info import EpochSettings
from anchorwatch.model.settings.alerts import AlertSettings
from anchorwatch.model.settings.protect import ProtectSettings
from anchorwatch.model.settings.values import Count, Megabytes, Seconds, Section


class VerifierSettings(Section, frozen=True):
    command: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    scratch: tuple[str, ...] = ()
    strict_tests: bool = False
    verify_on_stop: bool = False
    timeout: Seconds = 1800


class StoreSettings(Section, frozen=True):
    quota_mb: Megabytes = 10_240
    max_file_mb: Megabytes = 4096
    min_free_mb: Megabytes = 256
    keep_secrets: bool = True
    pack: bool = True
    retention_days: Annotated[float, Meta(ge=0, le=100_000, description="a number of days, or 0 for ever")] = 0


class ExportSettings(Section, frozen=True):
    otlp: bool = False
    endpoint: Annotated[str, Meta(pattern="^(https?://.+)?$", description="an http:// or https:// address")] = ""
    headers: dict[str, str] = {}
    """With `endpoint`: in place of the OTEL_* variables, which a host may keep from its hooks."""
    content: bool = False
    heartbeat: Seconds = 60


class EpochTable(EpochSettings, frozen=True, kw_only=True):
    mode: Literal["handoff", "reanchor", "observe"] = "handoff"
    windows_shell: Literal["pwsh", "git-bash"] = "pwsh"


class Settings(Section, frozen=True):
    enabled: bool = True
    anchor_root: str = ""
    sampling: Literal["default", "sparse"] = "default"
    min_gap: Count = 7
    deadline: Seconds = 2
    feedback: bool = True
    watcher: bool = True
    verifier: VerifierSettings = VerifierSettings()
    epoch: EpochTable = EpochTable()
    store: StoreSettings = StoreSettings()
    alerts: AlertSettings = AlertSettings()
    export: ExportSettings = ExportSettings()
    protect: ProtectSettings = ProtectSettings()
    theme: Literal["dark", "light"] = "dark"
    keys: dict[str, str] = {}
