"""Encrypting the contents that were stored in clear, and that hold a secret."""

import contextlib
import time
from collections.abc import Collection
from pathlib import Path

from anchorwatch.model.secrets import holds_secret
from anchorwatch.store import durable
from anchorwatch.store.contents import Contents
from anchorwatch.store.copies import Copy
from anchorwatch.store.sessions import Store
from anchorwatch.store.size import all_copies


def has_ever_run(store: Store) -> bool:
    return _stamp(store).exists()


def encrypt_secrets(store: Store, secret_like: Collection[str]) -> int:
    """Those that are `secret_like` by name, too. Returns how many. The caller holds the housekeeping lock.

    Each is written encrypted before its clear copy goes, so a kill loses nothing. Raises OSError.
    """
    began_ns, searched_ns = time.time_ns(), 0
    with contextlib.suppress(OSError, ValueError):
        searched_ns = int(_stamp(store).read_text())
    shared, copies = Contents(store.home), [copy for copy in all_copies(store) if copy.digest]
    found = shared.with_chunks(secret_like)
    for copy in (copy for copy in copies if copy.used_ns >= searched_ns and not _is_encrypted(store, copy)):
        chunks = shared.chunks_of(copy.digest)
        is_searched = not (chunks and all(map(shared.is_encrypted, chunks)))
        if is_searched and holds_secret(_source(store, copy).get(copy.digest) or b""):
            found.update([copy.digest, *chunks])
    clear = [
        copy
        for copy in copies
        if copy.digest in found and not _is_a_list(store, copy) and not _is_encrypted(store, copy)
    ]
    done = [copy for copy in clear if _encrypt(_source(store, copy), copy.digest)]
    shared.packs.drop([copy for copy in done if copy.is_packed], even_if_used=True)
    durable.make_folder(_stamp(store).parent, sync=False)
    durable.write_file(_stamp(store), str(began_ns).encode(), sync=False)
    return len(done)


def _encrypt(contents: Contents, digest: str) -> bool:
    if (content := contents.get(digest)) is not None:
        contents.replace_with_encrypted(content, digest)
    return content is not None


def _stamp(store: Store) -> Path:
    return store.home / "cache" / "searched-for-secrets"


def _is_a_list(store: Store, copy: Copy) -> bool:
    return Path(copy.path).parent == store.home / "shared" / "chunked"


def _source(store: Store, copy: Copy) -> Contents:
    is_a_file = not copy.is_packed and not _is_a_list(store, copy)
    return Contents(store.home, Path(copy.path).parents[1] if is_a_file else None)


def _is_encrypted(store: Store, copy: Copy) -> bool:
    return not copy.is_packed and _source(store, copy).is_encrypted(copy.digest)
