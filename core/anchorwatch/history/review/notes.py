"""What the operator has noted while reviewing a session: the files read, and comments on lines."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from anchorwatch.history.review.patches import FileDiff
from anchorwatch.model.errors import StoreError
from anchorwatch.model.records import Record
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line
from anchorwatch.store import codec, durable
from anchorwatch.store.contents import content_hash
from anchorwatch.store.sessions import SessionLog

_FILE = "review.json"
_LONGEST_QUOTE = 120


class Comment(Record, frozen=True):
    path: str
    line: int
    """In the old version if it was removed, else in the new."""
    code: str
    """The line as it read, by which it is found again once it has moved."""
    text: str
    was_removed: bool = False


class Notes(Record, frozen=True):
    read: dict[str, str] = {}
    """By path: the change as it was when it was marked."""
    comments: tuple[Comment, ...] = ()
    """Those not yet sent."""

    def is_read(self, file: FileDiff) -> bool:
        return file.path in self.read and self.read[file.path] == _version_of(file)

    def comments_on(self, path: str) -> list[Comment]:
        return [each for each in self.comments if each.path == path]


def read_notes(log: SessionLog) -> Notes:
    try:
        return codec.decode((log.dir / _FILE).read_bytes(), Notes)
    except FileNotFoundError:
        return Notes()
    except codec.Damaged as error:
        raise StoreError(
            f"{log.dir / _FILE} cannot be read ({error}). Delete it to start the review's notes afresh."
        ) from error


def toggle_read(log: SessionLog, file: FileDiff) -> None:
    def toggled(notes: Notes) -> Notes:
        others = {path: version for path, version in notes.read.items() if path != file.path}
        return replace(notes, read=others if notes.is_read(file) else others | {file.path: _version_of(file)})

    _change(log, toggled)


def put_comment(log: SessionLog, comment: Comment, earlier: Comment | None = None) -> None:
    """In place of the earlier one. With no text, that one is only removed."""
    kept = [replace(comment, code=quote_of(comment.code), text=mask(comment.text))] if comment.text else []
    _change(log, lambda notes: replace(notes, comments=(*(each for each in notes.comments if each != earlier), *kept)))


def drop_comments(log: SessionLog, sent: Sequence[Comment]) -> None:
    _change(log, lambda notes: replace(notes, comments=tuple(each for each in notes.comments if each not in sent)))


def quote_of(code: str) -> str:
    return one_line(mask(code), _LONGEST_QUOTE)


def where_it_is_now(comment: Comment, content: bytes) -> Comment:
    """At the nearest line of the file that reads the same. The agent may have moved it since."""
    lines = enumerate(content.decode(errors="replace").split("\n"), 1)
    by_distance = sorted(lines, key=lambda each: abs(each[0] - comment.line))
    same = (number for number, code in by_distance if quote_of(code) == comment.code)
    return comment if comment.was_removed else replace(comment, line=next(same, comment.line))


def as_message(comments: Sequence[Comment]) -> str:
    parts = ["I have reviewed your changes. Please address these comments:"]
    for each in sorted(comments, key=lambda each: (each.path, each.line)):
        where = f"{each.path}, removed line {each.line}" if each.was_removed else f"{each.path}:{each.line}"
        parts.append(f"{where}\n> {each.code}\n{each.text}")
    return "\n\n".join(parts)


def _version_of(file: FileDiff) -> str:
    return " ".join(
        f"{each.mode}:{content_hash(each.content)}" if each else "absent" for each in (file.before, file.after)
    )


def _change(log: SessionLog, change: Callable[[Notes], Notes]) -> None:
    with log.lock():
        durable.write_file(log.dir / _FILE, codec.encode(change(read_notes(log))))
