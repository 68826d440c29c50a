"""Run anchorwatch from a clone. Each task installs what it needs into the clone's own virtual environment.

python3 dev.py demo [--headless]    watch a scripted agent being supervised
python3 dev.py test [PYTEST ARGS]   run the tests, against the real hosts
python3 dev.py mac [PYTEST ARGS]    run some of them on a stand-in for a Mac
python3 dev.py lint                 ruff, strict mypy and the import rules
python3 dev.py probe                build the wheel, and run the acceptance probe against it
python3 dev.py setup                only install, and print the folder that holds the programs
"""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
OPENCODE = "@opencode/cli@2.2.5"
# By Debian's name: the programs that can stand for it, and what needs it.
SYSTEM_PACKAGES = {
    "bubblewrap": (("bwrap",), "the hosts' sandboxes"),
    "chromium": (("chromium", "chromium-browser", "google-chrome"), "the HTML report in a browser"),
    "npm": (("npm",), "opencode"),
    "tmux": (("tmux",), "the console in a real terminal"),
    "zsh": (("zsh",), "commands as zsh reads them"),
}


def venv_for(root: Path) -> Path:
    # DSH's sandbox hides /tmp, and with it a runtime that is installed there.
    if root.is_relative_to("/tmp"):
        return Path.home() / ".cache" / "anchorwatch-dev" / hashlib.sha256(os.fsencode(root)).hexdigest()[:12]
    return root / ".venv"


VENV = venv_for(ROOT)
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")


def say(text: str) -> None:
    print(f"dev.py: {text}", file=sys.stderr, flush=True)


def run(program: str, *arguments: str) -> int:
    environment = {**os.environ, "PATH": os.pathsep.join([str(PROGRAMS), *os.get_exec_path()])}
    with subprocess.Popen([PROGRAMS / program, *arguments], cwd=ROOT, env=environment) as process:
        # Ctrl-C reaches the program too, which is given the time to clean up after itself.
        earlier = signal.signal(signal.SIGINT, signal.SIG_IGN)
        process.wait()
        signal.signal(signal.SIGINT, earlier)
    return process.returncode


def install(extras: str = "") -> None:
    """Does nothing if pyproject.toml has not changed since the last time."""
    stamp = VENV / f"installed{extras}"
    wanted = os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    say(f"installing anchorwatch{' with the real hosts and the test tools' if extras else ''} into {VENV}")
    if not shutil.which("pip", path=PROGRAMS) and subprocess.call([sys.executable, "-m", "venv", VENV]):
        sys.exit("dev.py: Python could not make a virtual environment. On Debian and Ubuntu, install python3-venv.")
    if run("python", "-Im", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", f".{extras}"):
        sys.exit("dev.py: pip failed, for the reason above. It is safe to run this command again.")
    stamp.write_bytes(wanted)


def install_hosts() -> None:
    """opencode is the one host that is not on PyPI."""
    install("[dev]")
    stamp, npm = VENV / "installed-opencode", shutil.which("npm")
    if npm and not (stamp.exists() and stamp.read_text() == OPENCODE):
        say(f"installing {OPENCODE} into {VENV}")
        if subprocess.call([npm, "install", "--silent", "--no-save", "--no-audit", "--prefix", VENV, OPENCODE]):
            sys.exit("dev.py: npm failed. It is safe to run this command again.")
        stamp.write_text(OPENCODE)


def demo(*arguments: str) -> int:
    install()
    code = run("anchorwatch", "demo", *arguments)
    say(f"this clone's command is {PROGRAMS / 'anchorwatch'}")
    return code


def test(*arguments: str) -> int:
    lacking = {name: use for name, (programs, use) in SYSTEM_PACKAGES.items() if not any(map(shutil.which, programs))}
    for name, use in lacking.items():
        say(f"the system package {name} is missing, so there will be no test of {use}")
    if lacking:
        say(f"on Debian: apt-get install {' '.join(lacking)}")
    in_ci = bool(os.environ.get("CI"))
    if lacking and in_ci:
        sys.exit("dev.py: CI is set, so those tests may not be skipped.")
    install_hosts()
    # The tests start thousands of processes, which PYTHONDONTWRITEBYTECODE would have compile the source each time.
    run("python", "-m", "compileall", "-q", "core", "plugin", "app")
    # Tests spend much of their time waiting, so there are more workers than cores.
    workers = ("-n", str(min((os.cpu_count() or 1) + 2, 6)), "--dist", "worksteal")
    strictness = ("-p", "support.no_skipped_hosts") if in_ci else ()
    return run("pytest", "-ra", *strictness, *workers, *(arguments or ("-q",)))


def mac(*arguments: str) -> int:
    if not (sys.platform == "linux" and shutil.which("fusermount3") and shutil.which("zsh")):
        sys.exit("dev.py: the stand-in for a Mac needs Linux, with the system packages fuse3 and zsh.")
    install("[dev]")
    return run("python", "tests/mac/run.py", *arguments)


def lint() -> int:
    install("[dev]")
    checks = [("ruff", "check", "."), ("ruff", "format", "--check", "."), ("mypy",), ("lint-imports",)]
    failed = [" ".join(check) for check in checks if run(*check)]
    if failed:
        say(f"failed: {'; '.join(failed)}")
    return len(failed)


def probe() -> int:
    install("[dev]")
    with tempfile.TemporaryDirectory() as folder:
        if code := run("pyproject-build", "--quiet", "--outdir", folder):
            return code
        [wheel] = Path(folder).glob("*.whl")
        return run("python", "tests/acceptance/probe.py", str(wheel))


def setup() -> int:
    install_hosts()
    print(PROGRAMS)
    return 0


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - This script is what an older Python meets first.
        sys.exit(f"dev.py: anchorwatch needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    name, *rest = arguments or [""]
    tasks = {"demo": demo, "test": test, "mac": mac} | ({} if rest else {"lint": lint, "probe": probe, "setup": setup})
    if name in tasks:
        return tasks[name](*rest)
    print(__doc__, end="", file=sys.stderr)
    return 0 if name in ("-h", "--help") else 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
