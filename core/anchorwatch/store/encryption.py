"""Encrypting contents that may hold secrets. The key lies with the user's settings, so the store gives none away."""

import contextlib
import errno
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from anchorwatch.store import durable

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

MAGIC = b"AWE1"
_KEY_BYTES, _NONCE_BYTES = 32, 12


def key_file() -> Path:
    """Not platformdirs' folder for settings: on macOS and Windows that is the store."""
    return Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "anchorwatch", "secrets.key")


class Cipher:
    def __init__(self, home: Path) -> None:
        self._home, self._key = home, b""

    def encrypt(self, plain: bytes) -> bytes:
        """Raises OSError if there is no key and none can be made."""
        self.save_key()
        nonce = os.urandom(_NONCE_BYTES)
        return MAGIC + nonce + _aes(self._key).encrypt(nonce, plain, None)

    def decrypt(self, stored: bytes) -> bytes | None:
        """None if it is damaged, or the key is gone."""
        from cryptography.exceptions import InvalidTag

        nonce, body = stored[len(MAGIC) :][:_NONCE_BYTES], stored[len(MAGIC) + _NONCE_BYTES :]
        with contextlib.suppress(OSError, InvalidTag, ValueError):
            self._key = self._key or key_file().read_bytes()
            return _aes(self._key).decrypt(nonce, body, None)
        return None

    def why_no_key(self) -> str:
        """Empty if the key can be used, or made. It makes none."""
        path = key_file()
        if path.resolve().is_relative_to(self._home.resolve()):
            return f"the key {path} would lie in the store"
        if path.is_file():
            return "" if path.stat().st_size == _KEY_BYTES else f"the key {path} is damaged"
        nearest = next(folder for folder in path.parents if folder.exists())
        return "" if nearest.is_dir() and os.access(nearest, os.W_OK) else f"the key {path} cannot be made"

    def save_key(self) -> None:
        """Make the key, or write it again if it was deleted while we knew it."""
        path = key_file()
        if not self._key and (why := self.why_no_key()):
            raise OSError(errno.EINVAL, why)
        if not path.exists():
            durable.make_folder(path.parent)
            with tempfile.NamedTemporaryFile(dir=path.parent, prefix=durable.TEMPORARY_PREFIX, buffering=0) as draft:
                draft.write(self._key or os.urandom(_KEY_BYTES))
                durable.sync_file(draft.fileno())
                with contextlib.suppress(FileExistsError):  # Another process was first, and may have used its key.
                    os.link(draft.name, path)
            durable.sync_path(path.parent)
        self._key = path.read_bytes()
        if len(self._key) != _KEY_BYTES:
            raise OSError(errno.EINVAL, f"the key {path} is damaged")


def _aes(key: bytes) -> "AESGCM":
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM  # Slow to load, and few readers need it.

    return AESGCM(key)
