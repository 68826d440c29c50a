"""What a second session writes while our command runs is not ours."""

import pytest

from anchorwatch import Action
from support.mornings import cli


@pytest.fixture(params=["a file tool", "a command"])
def overlapped(request, start, configure):
    configure("deadline = 60\n")
    ours, theirs = start("ours", files={"shared.txt": "as it was\n"}), start("theirs")
    call = ours.begin(Action.shell("make"))
    ours.put("ours.txt", "ours\n")
    for path in ("theirs.txt", "shared.txt"):
        if request.param == "a command":
            theirs.run(f"echo theirs >> {path}")
        else:
            theirs.write(path, f"{theirs.text(path) if path == 'shared.txt' else ''}theirs\n")
    return ours.finish(call, exit_code=0)


def test_undo_leaves_it(overlapped, workspace):
    assert cli("undo", "ours", 1, "--yes").code == 0
    left = {path.name: path.read_text() for path in workspace.iterdir()}
    assert left == {"theirs.txt": "theirs\n", "shared.txt": "as it was\ntheirs\n"}


def test_diff_does_not_list_it(overlapped):
    assert [file["path"] for file in cli("diff", "ours", "--json").json["files"]] == ["ours.txt"]
