"""Regenerate the screenshots: `python screenshots/make.py`.

Scripted agents work through a night on real files under the real supervisor, and the console is then driven by keys.
It needs the `dev` and `bench` extras, and the fonts DejaVu Sans Mono and Noto Sans CJK.
"""

import argparse
import asyncio
import os
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests"))

from animation import gif, record  # noqa: E402
from picture import png  # noqa: E402

from anchorwatch.store.sessions import Store  # noqa: E402
from anchorwatch_app.demo.console import playing_story  # noqa: E402
from anchorwatch_app.demo.host import SESSION  # noqa: E402
from anchorwatch_app.demo.sandbox import scratch_sandbox  # noqa: E402
from support.driving import console  # noqa: E402
from support.long_night import long_night  # noqa: E402

# Each picture's project, or none for the overview, and the keys that lead to it.
PICTURES = {
    "morning": ("search-index", []),
    "overview": (None, []),
    "conversation": ("billing-api", ["/", *"#2", "enter"]),
    "divergence": ("billing-api", ["e"]),
    "panic": ("billing-api", ["e", "/", *"panic", "enter"]),
    "epoch": ("billing-api", ["/", *"epoch 3", "enter"]),
    "rejected-claim": ("billing-api", ["2", "G"]),
    "history": ("billing-api", ["3", "j", "H"]),
    "search": (None, ["F", *"tax", "enter"]),
    "epochs": ("billing-api", ["4", "j"]),
    "review": ("billing-api", ["3", "m"]),
    "review-line": ("billing-api", ["3", "j", "enter", "j", "j", "j", "i", *"Say what a line holds.", "enter"]),
    "undo": ("billing-api", ["3", "j", "o", "u"]),
    "restore": ("billing-api", ["e", "r"]),
    "adopt": ("search-index", ["c", "space"]),
    "help": ("billing-api", ["?"]),
}


async def take(store: Store, session: str | None, keys: list[str], size: tuple[int, int], is_light: bool) -> bytes:
    async with console(store, session, size=size) as operator:
        for key in ["t"] * is_light + keys:
            await operator.press(key)
            await operator.rests()
        return png(operator.strips, operator.app.current_theme.panel)


def film() -> bytes:
    with scratch_sandbox() as sandbox:
        sandbox.start_agent()
        with playing_story(sandbox, sandbox.store.session(SESSION)) as app:
            frames = asyncio.run(record(app, (100, 28)))
    return gif(frames, app.current_theme.panel)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=HERE)
    parser.add_argument("--size", type=int, nargs=2, default=(150, 38), metavar=("COLUMNS", "LINES"))
    parser.add_argument("--light", action="store_true")
    parser.add_argument("--still", action="store_true", help="leave out the animation, which takes a minute")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        (home / ".gitconfig").write_text("[user]\nname = test\nemail = test@example.invalid\n")
        os.environ.update(HOME=str(home), ANCHORWATCH_HOME=str(home / "store"), ANCHORWATCH_MONITOR="0")
        store = Store()
        with long_night(store, home / "src") as agents:
            for name, (project, keys) in PICTURES.items():
                session = project and agents[project].session
                picture = asyncio.run(take(store, session, keys, tuple(options.size), options.light))
                (options.out / f"{name}.png").write_bytes(picture)
                print(options.out / f"{name}.png")
        if not options.still:
            (options.out / "demo.gif").write_bytes(film())


if __name__ == "__main__":
    main()
