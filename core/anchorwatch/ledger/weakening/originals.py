"""What has to be put back for a check to run on the new code as the task first had it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from anchorwatch.ledger.weakening.check_scripts import part_run
from anchorwatch.ledger.weakening.flags import Versions
from anchorwatch.ledger.weakening.loosened_settings import check_settings, flag_loosened, holds_check_settings
from anchorwatch.ledger.weakening.test_files import belongs_to_tests

_RUST_TESTS = re.compile(rb"^#\[cfg\(test\)\]\s*(?:pub )?mod \w+ *\{.*?^\}", re.MULTILINE | re.DOTALL)


@dataclass
class Originals:
    restored: dict[str, bytes | None] = field(default_factory=dict)
    """Tests and settings as they were. None for a file that was not there."""
    added: list[str] = field(default_factory=list)
    """The tests' new files."""
    present: dict[str, bytes | None] = field(default_factory=dict)
    """All of those, as they are now."""


def find_originals(files: Mapping[str, Versions], checks: Sequence[str]) -> Originals:
    found = Originals()
    for path, (old, new) in files.items():
        if old is None or new is None or old == new:
            continue
        if belongs_to_tests(path) and not old:
            found.added.append(path)
        elif belongs_to_tests(path) or _changes_a_check(path, old, new, checks):
            found.restored[path] = old or None
        elif path.endswith(".rs") and new and _RUST_TESTS.findall(old) not in ([], _RUST_TESTS.findall(new)):
            found.restored[path] = b"\n".join([_RUST_TESTS.sub(b"", new), *_RUST_TESTS.findall(old)])
        else:
            continue
        found.present[path] = new or None
    return found


def _changes_a_check(path: str, old: bytes, new: bytes, checks: Sequence[str]) -> bool:
    """A file such as `package.json` holds more than checks, and the new code may need the rest of it."""
    has_settings = holds_check_settings(path)
    if not old:  # A new project has to set its checks up.
        return has_settings and any(flag_loosened(path, old, new))
    if part_run(path, old, checks) != part_run(path, new, checks):
        return True
    return has_settings and check_settings(path, old) != check_settings(path, new)
