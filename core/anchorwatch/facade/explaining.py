"""What a command would lose. It stands apart because it loads the whole recorder."""

from anchorwatch.session.explaining import explain
