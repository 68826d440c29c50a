"""The [alerts] table."""

from anchorwatch.settings.values import Count, Section


class AlertSettings(Section, frozen=True):
    loop_calls: Count = 5
