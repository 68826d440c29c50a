"""A file system that ignores case and Unicode form and keeps both, as APFS does. It passes through to a folder.

python folding_disk.py FOLDER MOUNT_POINT
"""

import os
import sys
import time
import unicodedata

import mfusepy

_STATUS = ("st_mode", "st_ino", "st_nlink", "st_uid", "st_gid", "st_size", "st_blocks")
_TIMES = ("st_atime", "st_mtime", "st_ctime")
_SPACE = ("f_bsize", "f_frsize", "f_blocks", "f_bfree", "f_bavail", "f_files", "f_ffree", "f_namemax")
_NOW, _UNCHANGED = (1 << 30) - 1, (1 << 30) - 2  # UTIME_NOW and UTIME_OMIT.


def _key(name):
    return unicodedata.normalize("NFD", name).casefold()


class FoldingDisk(mfusepy.Operations):
    """Each entry lies in the folder under its key, so finding it needs no search. Its spelling is kept in memory."""

    use_ns = True
    flag_nullpath_ok = True

    def __init__(self, folder):
        self._folder, self._spellings = folder, {}

    def _place(self, path):
        return self._folder + _key(path)

    def _entry(self, path):
        parent, name = os.path.split(path)
        return os.stat(self._place(parent)).st_ino, _key(name)

    def _named(self, path):
        self._spellings[self._entry(path)] = os.path.basename(path)
        return 0

    def getattr(self, path, fh=None):
        status = os.lstat(self._place(path)) if path else os.fstat(fh)
        times = {name: getattr(status, f"{name}_ns") for name in _TIMES}
        return {name: getattr(status, name) for name in _STATUS} | times

    def readdir(self, path, fh):
        folder = os.stat(place := self._place(path)).st_ino
        with os.scandir(place) as entries:
            listed = [(self._spellings[folder, each.name], {"st_ino": each.inode()}, 0) for each in entries]
        return [".", "..", *listed]

    def create(self, path, mode, flags):
        descriptor = os.open(self._place(path), flags, mode)
        self._named(path)
        return descriptor

    def mkdir(self, path, mode):
        os.mkdir(self._place(path), mode)
        return self._named(path)

    def mknod(self, path, mode, dev):
        os.mknod(self._place(path), mode, dev)
        return self._named(path)

    def symlink(self, path, target):
        os.symlink(target, self._place(path))
        return self._named(path)

    def link(self, path, source):
        os.link(self._place(source), self._place(path), follow_symlinks=False)
        return self._named(path)

    def rename(self, old, new):
        os.rename(self._place(old), self._place(new))
        if _key(old) == _key(new):  # Nothing has happened below, so the folder's times would not show it.
            os.utime(os.path.dirname(self._place(new)))
        return self._named(new)

    def utimens(self, path, times=None):
        status = os.lstat(place := self._place(path))
        earlier, now = (status.st_atime_ns, status.st_mtime_ns), time.time_ns()
        wanted = zip(times or (_NOW, _NOW), earlier, strict=True)
        chosen = tuple({_NOW: now, _UNCHANGED: old}.get(new, new) for new, old in wanted)
        return os.utime(place, ns=chosen, follow_symlinks=False)

    def open(self, path, flags):
        return os.open(self._place(path), flags)

    def read(self, path, size, offset, fh):
        return os.pread(fh, size, offset)

    def write(self, path, data, offset, fh):
        return os.pwrite(fh, data, offset)

    def release(self, path, fh):
        return os.close(fh)

    def truncate(self, path, length, fh=None):
        return os.truncate(self._place(path) if path else fh, length)

    def readlink(self, path):
        return os.readlink(self._place(path))

    def unlink(self, path):
        return os.unlink(self._place(path))

    def rmdir(self, path):
        return os.rmdir(self._place(path))

    def chmod(self, path, mode):
        return os.chmod(self._place(path), mode)

    def chown(self, path, uid, gid):
        return os.lchown(self._place(path), uid, gid)

    def statfs(self, path):
        space = os.statvfs(self._folder)
        return {name: getattr(space, name) for name in _SPACE}


if __name__ == "__main__":
    os.umask(0)  # The caller's has been applied already.
    uncached = {"entry_timeout": 0, "attr_timeout": 0, "negative_timeout": 0}
    mfusepy.FUSE(
        FoldingDisk(sys.argv[1]),
        sys.argv[2],
        foreground=True,
        nothreads=True,
        use_ino=True,
        hard_remove=True,
        **uncached,
    )
