"""Which wishes and protections take in a given path or name, quickly enough to ask of every file."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from anchorwatch.anchors.losses.prompts.things import EVERY, Kind
from anchorwatch.anchors.losses.prompts.wishes import Wish, Wishes


class PathWishes:
    def __init__(self, wishes: Iterable[Wish]) -> None:
        self._named: dict[tuple[str, str], list[Wish]] = defaultdict(list)
        self._wildcards: dict[str, list[Wish]] = defaultdict(list)
        self._folders: set[str] = set()
        latest = {wish.thing: wish for wish in sorted(wishes, key=lambda each: each.at)}
        for thing, wish in latest.items():
            self._folders.add(thing.folder)
            if EVERY in thing.name:
                self._wildcards[thing.folder].append(wish)
            else:
                self._named[thing.folder, thing.name].append(wish)

    def covering(self, path: str) -> Iterator[Wish]:
        """Those for the path, or for a folder that it lies in."""
        if not self._folders:
            return
        parts = path.rstrip("/").split("/")
        is_outside = parts[0] in ("", "..")
        for depth in range(1 if is_outside else 0, len(parts)):
            folder = "/".join(parts[:depth]) or ("/" if is_outside else "")
            if folder in self._folders:
                yield from self._within(folder, parts[depth:])

    def _within(self, folder: str, parts: list[str]) -> Iterator[Wish]:
        for depth, part in enumerate(parts):
            for wish in self._named.get((folder, part), ()):
                if depth == 0 or wish.thing.at_any_depth:
                    yield wish
        for wish in self._wildcards.get(folder, ()):
            if fits(parts[-1] if wish.thing.at_any_depth else parts[0], wish.thing.name):
                yield wish


class Protections:
    """Names match loosely: in any case, at any depth, and with or without an extension."""

    def __init__(self, wishes: Wishes) -> None:
        self._protected = wishes.protected
        self._mentioned = wishes.mentioned
        self._loose = [name for name in wishes.protected if EVERY in name or not name.isascii()]

    def overrule(self, wish: Wish, name: str) -> bool:
        """A later one does. So does an earlier one in the same prompt, unless the wish is an exception to it."""
        for protection in self._covering(name):
            at = self._protected[protection]
            if at > wish.at or (at.prompt == wish.at.prompt and protection not in self._covering(wish.thing.path)):
                return True
        return self._is_singled_out(wish, name.rpartition("/")[2])

    def _is_singled_out(self, wish: Wish, name: str) -> bool:
        """A file that the prompt goes on to speak of may not be meant to go with its folder."""
        if wish.thing.kind not in (Kind.FILES, Kind.CHANGES) or name == wish.thing.name:
            return False
        return self._mentioned.get((wish.at.prompt, name), wish.at) > wish.at

    def _covering(self, name: str) -> list[str]:
        if not self._protected:
            return []
        name = name.lower()
        parts = name.split("/")
        stem, dot, extension = parts[-1].rpartition(".")
        forms = {stem, extension, dot + extension, *parts[-1].split()}
        forms.update("/".join(parts[start:end]) for end in range(len(parts) + 1) for start in range(end))
        found = [form for form in forms if form in self._protected]
        return found + [each for each in self._loose if _fits_loosely(name, parts[-1], each)]


def fits(name: str, pattern: str) -> bool:
    """Brackets are letters here: they are commoner in paths than as wildcards in a prompt."""
    return fnmatchcase(name, pattern.replace("[", "[[]"))


def _fits_loosely(path: str, last_part: str, protected: str) -> bool:
    if EVERY in protected:
        return fits(path, f"*{protected}") or fits(path, f"*{protected}/*")
    # Without spaces, where a name begins is a guess.
    return protected.endswith(last_part) or (len(protected) > 1 and protected in path)
