"""What changed in a worktree that the host moved a session to. Its files were not there when the session began."""

from collections.abc import Callable

from anchorwatch.ledger.weakening.flags import Versions
from anchorwatch.workspace.fingerprint import read_file
from anchorwatch.workspace.git import Repository


def changed_in_worktree(
    folder: str, first_commit: str, is_wanted: Callable[[str], bool], largest: int
) -> dict[str, Versions]:
    """The wanted files that differ from the commit that it branched off at, by their paths in the folder."""
    repository = Repository(folder)
    files: dict[str, Versions] = {}
    [base] = repository.lines("merge-base", "HEAD", first_commit or "HEAD") or ["HEAD"]
    changed = repository.names("diff", "-z", "--name-only", "--no-renames", "--relative", base)
    for path, old in repository.blobs(base, filter(is_wanted, changed)).items():
        state, content = read_file(folder, path, largest)
        files[path] = old, content if state.exists else b""
    return files
