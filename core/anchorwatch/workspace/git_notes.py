"""Git's notes. Removing one adds a commit to their ref, so it stays reachable, but nobody would find it."""

from anchorwatch.workspace.git import Repository

NOTES = "refs/notes/"


def notes_in(repository: Repository, tip: str | None) -> dict[str, str]:
    """Each note's blob, by the object that it is on."""
    entries = (each.partition("\t") for each in repository.names("ls-tree", "-r", "-z", tip)) if tip else ()
    return {path.replace("/", ""): entry.split()[2] for entry, _, path in entries}


def missing_notes(repository: Repository, before: str, after: str | None) -> dict[str, str]:
    """Those that were neither moved nor added to. A note on a commit that is gone is of no use."""
    old, new = notes_in(repository, before), notes_in(repository, after)
    kept = set(new.values())
    changed = {target: blob for target, blob in old.items() if blob not in kept and repository.has_object(target)}
    return {
        target: blob
        for target, blob in changed.items()
        if not lines_in(repository, blob) <= lines_in(repository, new.get(target))
    }


def lines_in(repository: Repository, blob: str | None) -> set[bytes]:
    content = repository.run("cat-file", "blob", blob) if blob else None
    return set((content or b"").splitlines()) - {b""}
