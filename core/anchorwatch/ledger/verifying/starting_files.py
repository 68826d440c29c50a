"""`starting-files.json`: how the tests, and the files that checks run, stood when a session began.

A round compares the disk with this, so its answer does not depend on whether a recorder has seen a change yet.
"""

from anchorwatch.ledger.ledger import hash_on_disk
from anchorwatch.model.records import FileState, Record
from anchorwatch.store import codec, durable
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.fingerprint import is_stand_in, read_like
from anchorwatch.workspace.git_blobs import is_only_in_git, still_holds
from anchorwatch.workspace.observer import Observer

_FILE = "starting-files.json"
_FOLDERS = ("script/", "scripts/", "bin/", "ci/", "tools/")
_ENDINGS = (".rs", ".sh", ".toml", "package.json", "akefile")


class _Stored(Record, frozen=True):
    files: dict[str, FileState] = {}


def remember_start(log: SessionLog, observer: Observer) -> None:
    """Only the first time."""
    if not (log.dir / _FILE).exists():
        kept = dict(observer.states(_may_matter))
        durable.write_file(log.dir / _FILE, codec.encode(_Stored(kept)))


def changed_since_start(log: SessionLog) -> dict[str, FileState]:
    """Those that differ on the disk now, as they were then."""
    try:
        files = codec.decode((log.dir / _FILE).read_bytes(), _Stored).files
    except (OSError, codec.Damaged):
        return {}
    return {path: state for path, state in files.items() if not _is_unchanged(log.workspace, path, state)}


def _may_matter(path: str) -> bool:
    """Generous, since checks can be set later, and cheap, since every followed file is tried."""
    return "test" in path or "spec" in path or "/" not in path or path.startswith(_FOLDERS) or path.endswith(_ENDINGS)


def _is_unchanged(workspace: str, path: str, state: FileState) -> bool:
    if is_only_in_git(state):
        return still_holds(workspace, path, state)
    if is_stand_in(state):
        return read_like(workspace, path, state).same_content(state)
    return hash_on_disk(workspace, path) == state.hash
