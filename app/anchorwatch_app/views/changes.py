"""Changed files."""

from collections.abc import Callable, Sequence

from anchorwatch.model.records import Change
from anchorwatch.model.text import plural
from anchorwatch.session.adoption import what_happened
from anchorwatch.store.contents import Contents
from anchorwatch.store.diffs import diff_of
from anchorwatch_app.views.document import Bullets, Diff, Page
from anchorwatch_app.views.extent import Extent
from anchorwatch_app.views.text import Code, Line, dotted


def changes_page(contents: Contents | None, changes: Sequence[Change], extent: Extent) -> Page:
    """`contents` is None for another plugin's records, which hold no files."""
    if contents is None:
        return [Bullets("Changed", extent.lines([change_line(change) for change in changes]))]
    return diffs_page(changes, change_line, lambda change: diff_of(contents, change, extent.max_lines), extent)


def diffs_page(
    changes: Sequence[Change], name: Callable[[Change], Line], diff: Callable[[Change], str], extent: Extent
) -> Page:
    """The first few with their diffs, the rest by name."""
    page: Page = [Diff(diff(change), change.path, name(change)) for change in changes[: extent.max_diffs]]
    rest = [name(change) for change in changes[extent.max_diffs :]]
    return [*page, Bullets(plural(len(rest), "more file"), extent.lines(rest))]


def change_line(change: Change) -> Line:
    return dotted(Code(change.path), how_it_changed(change))


def how_it_changed(change: Change) -> str:
    how = what_happened(change)
    if change.outside:
        how += " from outside"
    return f"{how}, found late" if change.late else how
