"""Protection, and steering a running session."""

from anchorwatch.session.steering import (
    AFTER_THE_LIMIT,
    answer,
    held_calls,
    is_running,
    pause,
    pause_of,
    say,
    stop,
    unpause,
)
from anchorwatch.settings.protect import Mode
from anchorwatch.store.setting_changes import save_setting
