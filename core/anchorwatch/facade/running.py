"""Preparing and carrying out `anchorwatch run`."""

from anchorwatch.monitor.runs import TurnAssessor, describe_night
from anchorwatch.session.run.allowance import Clock
from anchorwatch.session.run.contract import Permissions
from anchorwatch.session.run.preparing import Prepared, Request, progress_file, start_detached
from anchorwatch.session.run.runner import Result, Runner
