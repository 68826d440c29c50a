"""The distribution as users get it: built, installed by pip, and run inside a project of theirs."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

SOURCES = ("core", "plugin", "app")
OPEN_CONSOLE = """
from anchorwatch import Store
from anchorwatch_app.console.app import Console

async def look(pilot):
    await pilot.pause()
    pilot.app.exit(len(pilot.app.stylesheet.rules))

assert Console(Store()).run(headless=True, auto_pilot=look)
"""


def must(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(folder, *arguments):
    """Into a new virtual environment. Returns the folder of its programs."""
    venv.create(folder, symlinks=sys.platform != "win32")
    programs = Path(sysconfig.get_path("scripts", "venv", {"base": folder}))
    must(sys.executable, "-Im", "pip", "--python", programs / "python", "install", "-q", "--no-compile", *arguments)
    return programs


@pytest.fixture(scope="module")
def repository(pytestconfig, tmp_path_factory):
    """The work tree as it stands, uncommitted changes too, as a repository of one commit."""
    root, copy = pytestconfig.rootpath, tmp_path_factory.mktemp("repository")
    for name in must("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=root).split("\0"):
        if (root / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / name, copy / name)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for arguments in (("init", "-q"), ("add", "."), ("commit", "-qm", "The work tree", "--no-verify")):
        must("git", *identity, *arguments, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built by way of the source distribution, so that a file missing there is missing here."""
    folder = tmp_path_factory.mktemp("dist")
    must(sys.executable, "-Im", "build", "--outdir", folder, repository)
    [built] = folder.glob("*.whl")
    return built


def files_in(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name for name in archive.namelist() if ".dist-info/" not in name}


def shipped_files(site):
    found = (path for package in Path(site).glob("anchorwatch*") for path in package.rglob("*") if path.is_file())
    return {path.relative_to(site).as_posix() for path in found if ".dist-info/" not in path.as_posix()}


def test_an_install_from_a_git_url_has_the_files_of_the_wheel(wheel, repository, tmp_path):
    options = ("-q", "--no-compile", "--no-deps", "--target", tmp_path / "site")
    must(sys.executable, "-Im", "pip", "install", *options, f"git+{repository.as_uri()}")

    assert shipped_files(tmp_path / "site") == files_in(wheel)
    assert (tmp_path / "site" / "bin" / "anchorwatch").is_file()


def test_the_wheel_holds_every_source_file_and_only_our_three_packages(wheel, repository):
    shipped = files_in(wheel)
    files = [(path, repository / source) for source in SOURCES for path in (repository / source).rglob("*")]

    assert shipped == {path.relative_to(source).as_posix() for path, source in files if path.is_file()}
    assert {name.partition("/")[0] for name in shipped} == {"anchorwatch", "anchorwatch_plugin", "anchorwatch_app"}
    assert shipped >= {
        "anchorwatch/py.typed",
        "anchorwatch_plugin/hosts/dsh/bridge/index.mjs",
        "anchorwatch_plugin/hooks/client.py",
        "anchorwatch_app/console/console.tcss",
        "anchorwatch_app/reports/page.css",
    }


def test_it_runs_inside_a_project_with_its_own_app_core_and_plugin(wheel, tmp_path, workspace, throwaway_home):
    installed = install(tmp_path / "venv", wheel)  # With its declared dependencies and nothing else.
    for name in (*SOURCES, "anchorwatch", "anchorwatch_plugin", "msgspec"):
        (workspace / name).mkdir()
        (workspace / name / "__init__.py").write_text(f"raise SystemExit('imported the project\\'s own {name}')\n")
    (workspace / "app" / "notes.txt").write_text("draft\n")

    def anchorwatch(*arguments, **options):
        return must(installed / "anchorwatch", *arguments, cwd=workspace, **options)

    write = {"file_path": "app/notes.txt", "content": "never written\n"}
    requests = [
        ("session.start", {"workspace": str(workspace), "host": "generic"}),
        ("tool.pre", {"call": "1", "tool": "write", "args": write}),
        ("tool.post", {"call": "1", "outcome": "ok"}),
    ]
    lines = [
        json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": {"session": "night", **params}}) + "\n"
        for method, params in requests
    ]
    anchorwatch("serve", input="".join(lines))
    [anchor] = json.loads(anchorwatch("log", "night", "--json"))
    assert (anchor["verdict"], anchor["findings"][0]["path"]) == ("DIVERGED", "app/notes.txt")
    assert "<style>" in anchorwatch("report", "night", "--format", "html")

    anchorwatch("install", "dsh", "--yes")
    assert (throwaway_home / ".dsh" / "anchorwatch" / "index.mjs").is_file()
    assert "Every planted fault was caught" in anchorwatch("demo", "--headless")
    must(installed / "python", "-Ic", OPEN_CONSOLE, cwd=workspace)
