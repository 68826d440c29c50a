"""Starting a session's host again."""

from anchorwatch.recovery.adoption.resuming import Resumption, plan_resume, resume, was_taken_up
