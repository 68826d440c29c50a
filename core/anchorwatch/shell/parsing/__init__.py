"""Reading shell text without running it: `parse` gives the simple commands that a line would run."""

from anchorwatch.shell.parsing.commands import Command, Redirect, Word
from anchorwatch.shell.parsing.reader import Surroundings, parse
from anchorwatch.shell.parsing.syntax import parsing_ahead

__all__ = ["Command", "Redirect", "Surroundings", "Word", "parse", "parsing_ahead"]
