"""The one line matcher, against git's reading of its hunks."""

import subprocess

from hypothesis import given
from hypothesis import strategies as st

from anchorwatch.model.matching import hunks

LINES = st.lists(st.sampled_from("abcd"), min_size=1, max_size=20)


@given(LINES, LINES)
def test_git_turns_the_old_lines_into_the_new_with_its_hunks(tmp_path, old, new):
    (file := tmp_path / "file").write_text("".join(f"{line}\n" for line in old))
    found = list(hunks(old, new))
    assert bool(found) == (old != new)
    if found:
        patch = "".join(f"{line}\n" for line in ("--- a/file", "+++ b/file", *found))
        subprocess.run(["git", "apply"], input=patch, text=True, cwd=tmp_path, check=True)
    assert file.read_text().split() == new
