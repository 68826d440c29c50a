"""Whether a test, or a change of folder, would succeed."""

import os

from anchorwatch.anchors.protection.disk import ForeseenDisk
from anchorwatch.shell.parsing import Command


def would_succeed(command: Command, disk: ForeseenDisk) -> bool | None:
    """None if that cannot be told."""
    if command.name in ("true", ":", "false"):
        return command.name != "false"
    if command.name in ("cd", "pushd"):
        return next(map(disk.is_folder, map(os.path.realpath, disk.paths(command, command.operands()))), None)
    return _test(command, disk) if command.name in ("test", "[") else None


def _test(command: Command, disk: ForeseenDisk) -> bool | None:
    words = [word for word in command.arguments if word != "]"]
    is_negated = words[:1] == ["!"]
    if not all(word.known and not word.pattern for word in words):
        return None
    match words[is_negated:]:
        case ["-e" | "-f" | "-d" | "-s" as option, word] if paths := disk.paths(command, [word]):
            exists, is_folder = disk.exists(paths[0]), disk.is_folder(paths[0])
            has_content = option == "-s" and disk.state(paths[0]).size > 0
            holds = {"-e": exists, "-f": exists and not is_folder, "-d": is_folder, "-s": has_content}[option]
        case ["-z" | "-n" as option, word]:
            holds = bool(word) == (option == "-n")
        case [left, "=" | "==" | "!=" as operator, right]:
            holds = (left == right) != (operator == "!=")
        case _:
            return None
    return holds != is_negated
