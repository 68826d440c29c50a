"""The command lines that are run most, and are plain enough to need no parser. Loading it would double their time."""

from collections.abc import Sequence

from anchorwatch.model.loading import lasting_imports

_STATUS_FLAGS = {"--all", "--seen", "--json"}


def run_if_plain(words: Sequence[str]) -> bool:
    """False leaves the line to the parser, which alone gives help and reports mistakes."""
    match words:
        case ["serve"]:
            with lasting_imports():
                from anchorwatch_app.cli.serve import serve

            serve()
            return True
        case ["status", *rest]:
            flags = _STATUS_FLAGS.intersection(rest)
            sessions = [word for word in rest if not word.startswith("-")]
            if len(sessions) <= 1 and len(sessions) + len(flags) == len(rest):
                with lasting_imports():
                    from anchorwatch_app.cli.status_listing import list_sessions

                list_sessions("".join(sessions), all="--all" in flags, seen="--seen" in flags, json="--json" in flags)
                return True
    return False
