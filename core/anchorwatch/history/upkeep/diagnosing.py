"""What `doctor` says of the store."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from anchorwatch.model.diagnosis import Diagnosis
from anchorwatch.model.text import plural
from anchorwatch.store.codec import Damaged
from anchorwatch.store.contents import Contents
from anchorwatch.store.pack_file import PackFile
from anchorwatch.store.sessions import Store
from anchorwatch.store.size import measure, usage


def diagnose_store(store: Store) -> list[Diagnosis]:
    found = [each for folder in dict.fromkeys((store.home, store.sessions_dir)) for each in _diagnose_folder(folder)]
    problems: list[str] = []
    summaries = store.summaries(problems)
    found.append(Diagnosis("ok", "store", f"{plural(len(summaries), 'session')} in {store.sessions_dir}."))
    found += [Diagnosis("problem", "store", problem) for problem in problems]
    for summary in summaries:
        if summary.damaged and summary.info:
            message = f"Session {summary.info.id} has {plural(summary.damaged, 'damaged record')}."
            found.append(Diagnosis("warning", "store", message, "`anchorwatch adopt SESSION --dry-run` lists them."))
    found += _diagnose_packs(store)
    if why := Contents(store.home).cipher.why_no_key():
        advice = "Put the key back, or point XDG_CONFIG_HOME at a folder outside the store that you can write to."
        found.append(Diagnosis("problem", "store", f"Large files and secrets get no copy: {why}.", advice))
    now = usage(store, measure(store))
    if now.is_below_floor:
        advice = "Free some disk space, or lower [store] min_free_mb. New changes cannot be restored until then."
        return [*found, Diagnosis("warning", "store", str(now), advice)]
    if now.is_nearly_full:
        advice = "Run `anchorwatch gc`, purge old sessions, or raise [store] quota_mb."
        return [*found, Diagnosis("warning", "store", str(now), advice)]
    return [*found, Diagnosis("ok", "store", str(now))]


def _diagnose_packs(store: Store) -> Iterator[Diagnosis]:
    for path in (*store.sessions_dir.glob("*/anchors.pack"), *Contents(store.home).packs.folder.glob("*.pack")):
        try:
            damage = PackFile(path).damage()
        except (OSError, Damaged) as error:
            damage = [str(error)]
        if damage:
            advice = "What is damaged reads as UNCHECKED, or as evicted. The rest of it is whole."
            yield Diagnosis("warning", "store", f"{path} is damaged: {', '.join(damage)}.", advice)


def _diagnose_folder(folder: Path) -> list[Diagnosis]:
    nearest = next(each for each in (folder, *folder.parents) if each.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        advice = "Nothing can be recorded. Fix its permissions, or set ANCHORWATCH_HOME."
        return [Diagnosis("problem", "store", f"{nearest} is not a folder that you can write to.", advice)]
    # Everything below these two is made owner-only, so an open folder shows names and nothing more.
    if nearest == folder and os.name != "nt" and folder.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        return [Diagnosis("warning", "store", f"Other users can write to {folder}.", "Run chmod 700 on it.")]
    return []
