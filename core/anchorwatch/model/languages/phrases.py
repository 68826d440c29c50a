"""`[phrases]`: words in plans and in questions. Each is a regular expression, and is tried in every language."""

import re
from functools import cache

from anchorwatch.model.languages import languages


@cache
def phrase(name: str) -> re.Pattern[str]:
    """en.toml says what each is for."""
    choices = (choice for language in languages() for choice in language.phrases[name])
    return re.compile("|".join(f"(?:{choice})" for choice in choices), re.IGNORECASE)
