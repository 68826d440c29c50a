"""Playing one command, other than git, on the foreseen disk."""

import fnmatch
import os

from anchorwatch.analysis.shell import Command, Word
from anchorwatch.anchors.foresight.disk import ForeseenDisk
from anchorwatch.anchors.foresight.outputs import arguments_of, found_by, input_of, output_of
from anchorwatch.anchors.losses import programs
from anchorwatch.anchors.losses.effects import COPY_OPTIONS_WITH_VALUE, Verb, effects_of, option_values
from anchorwatch.model.records import ABSENT


def play_redirects(command: Command, disk: ForeseenDisk) -> None:
    for redirect in command.redirects:
        if not (redirect.overwrites or redirect.appends) or redirect.target.startswith("/dev/"):
            continue
        for path in map(os.path.realpath, disk.paths(command, [redirect.target])):
            if disk.is_folder(path) or not disk.is_folder(os.path.dirname(path)):
                continue
            if redirect.overwrites:
                disk.write(path, b"")  # The shell does this first, which is why `sort f > f` loses f.
                # With no words, it may be the redirection of a block, whose output is unknown.
                disk.write(path, output_of(command, disk) if command.words else None)
            elif (old := disk.content(path)) is not None:
                disk.write(path, old + (output_of(command, disk) or b""))


def play_program(command: Command, disk: ForeseenDisk) -> bool | None:
    """Whether it would succeed. None if that cannot be told."""
    name = command.name
    if name in ("true", ":", "false"):
        return name != "false"
    if name in ("test", "["):
        return _test(command, disk)
    if name in ("cd", "pushd"):
        return next(map(disk.is_folder, map(os.path.realpath, disk.paths(command, command.operands()))), None)
    if name == "mkdir":
        for path in disk.paths(command, command.operands(["-m"])):
            disk.make_folder(path)
    elif name in ("rm", "unlink", "shred", "rimraf"):
        takes_folders = name == "rimraf" or command.has_option("rR", "--recursive")
        _remove(command, arguments_of(command, disk), disk, takes_folders)
    elif name == "find" and programs.find_deletes(command):
        takes_folders = any(word in ("-r", "-R", "-rf", "-fr", "-Rf") for word in command.arguments)
        _remove(command, found_by(command, disk), disk, takes_folders)
    elif name in ("mv", "cp", "install", "rsync"):
        return play_copy(command, command.operands(COPY_OPTIONS_WITH_VALUE), disk, moves=name == "mv")
    elif name == "ln":
        if command.has_option("f", "--force"):
            _remove(command, command.operands()[1:][-1:], disk, takes_folders=False)
    else:
        return _play_effects(command, disk)
    return None


def play_copy(command: Command, operands: list[Word], disk: ForeseenDisk, *, moves: bool) -> bool | None:
    is_rsync = command.name == "rsync"
    into = [] if is_rsync else option_values(command, "-t", "--target-directory")
    words, named = (operands, into[-1:]) if into else (operands[:-1], operands[-1:])
    if is_rsync and command.has_option("n", "--dry-run"):
        return None
    sources = [(word, path) for word in words for path in disk.paths(command, [word])]
    if not (targets := disk.paths(command, named)) or (is_rsync and ":" in named[0]):
        for _, source in sources:
            disk.pack("", source)
        return None
    target = targets[-1]
    if is_rsync and (len(sources) > 1 or any(disk.is_folder(source) for _, source in sources)):
        disk.make_folder(target)
    is_folder = disk.is_folder(target) and not command.has_option("" if is_rsync else "T")
    needs_folder = len(sources) > 1 or (named[0].endswith("/") and not any(disk.is_folder(s) for _, s in sources))
    if not is_folder and (needs_folder or not disk.is_folder(os.path.dirname(target))):
        # An earlier program of the line may have made the folder, so this is no certain failure.
        return None
    for word, source in sources:
        only_contents = word.endswith("/.") or word == "." or (is_rsync and word.endswith("/"))
        place = os.path.join(target, os.path.basename(source)) if is_folder and not only_contents else target
        _copy(command, source, place, disk, moves)
    return None


def _copy(command: Command, source: str, place: str, disk: ForeseenDisk, moves: bool) -> None:
    if source == place:
        return
    is_rsync, is_folder = command.name == "rsync", disk.is_folder(source)
    spares = command.has_option("" if is_rsync else "nib", "--no-clobber", "--backup", "--ignore-existing", "--update")
    files = {file: place + file.removeprefix(source) for file in disk.files_in(source)}
    if is_rsync and is_folder and any(word.startswith("--del") for word in command.arguments):
        for extra in set(disk.files_in(place)).difference(files.values()):
            if not _is_excluded(command, extra.removeprefix(place)):
                disk.put(extra, ABSENT)
    for file, copy in files.items():
        if not (spares and disk.exists(copy)) and not (is_rsync and _is_excluded(command, file.removeprefix(source))):
            disk.put(copy, disk.state(file))
            if moves:
                disk.put(file, ABSENT)
    if is_folder:
        disk.make_folder(place)
        disk.folders[source] = not moves


def _is_excluded(rsync: Command, path: str) -> bool:
    joined = (word.partition("=")[2] for word in rsync.arguments if word.startswith("--exclude="))
    patterns = [each.strip("/") for each in (*option_values(rsync, "--exclude"), *joined)]
    return any(fnmatch.fnmatchcase(f"{path}/", f"*/{pattern}/*") for pattern in patterns)


def _remove(command: Command, words: list[Word], disk: ForeseenDisk, takes_folders: bool) -> None:
    if command.name == "rm":  # It refuses these.
        words = [word for word in words if os.path.basename(word.rstrip("/")) not in (".", "..")]
    for path in disk.paths(command, words):
        if disk.deadline.passed:
            disk.is_whole = False
            return
        if takes_folders or not disk.is_folder(path):
            disk.remove(path)


def _play_effects(command: Command, disk: ForeseenDisk) -> bool | None:
    targets = {os.path.realpath(path) for path in disk.paths(command, [each.target for each in command.redirects])}
    for effect in effects_of([command]).items:
        if effect.path in targets or effect.path.startswith("/dev/"):
            continue
        if effect.verb is Verb.DELETE:
            disk.remove(effect.path)
        elif effect.verb is Verb.EMPTY and option_values(command, "-s") in (["0"], []):
            disk.write(effect.path, b"")
        elif effect.verb in (Verb.OVERWRITE, Verb.COMPOSE):
            disk.write(effect.path, input_of(command, disk) if command.name == "tee" else None)
        elif effect.verb is Verb.ARCHIVE:
            if not disk.is_folder(os.path.dirname(effect.path)):
                return False
            disk.pack(effect.path, effect.source)
            disk.write(effect.path, None)
    return None


def _test(command: Command, disk: ForeseenDisk) -> bool | None:
    words = [word for word in command.arguments if word != "]"]
    is_negated = words[:1] == ["!"]
    match words[is_negated:]:
        case ["-e" | "-f" | "-d" | "-s" as option, word] if paths := disk.paths(command, [word]):
            exists, is_folder = disk.exists(paths[0]), disk.is_folder(paths[0])
            has_content = option == "-s" and disk.state(paths[0]).size > 0
            holds = {"-e": exists, "-f": exists and not is_folder, "-d": is_folder, "-s": has_content}[option]
            return holds != is_negated
    return None
