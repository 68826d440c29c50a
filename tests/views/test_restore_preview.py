from anchorwatch import Supervisor
from anchorwatch.history.restore import RestorePlan, Skipped, Step
from anchorwatch.model.records import ABSENT, FileState
from anchorwatch_app.cli.printer import print_page
from anchorwatch_app.cli.restore import PREVIEW
from anchorwatch_app.views.restores import restore_preview

PRESENT = FileState("blake3:" + "0" * 64)


def test_a_vast_plan_is_counted_and_its_gravest_steps_are_shown(store, workspace, capsys):
    with Supervisor(store) as supervisor:
        supervisor.start(workspace, session="night")
    steps = [Step(f"data/{number}.csv", ABSENT, PRESENT) for number in range(29_998)]
    steps += [Step("x.py", PRESENT, ABSENT), Step("y.py", ABSENT, PRESENT, "changed since it was last recorded")]
    others = tuple(Skipped(f"other/{number}", "for a reason") for number in range(5000))
    plan = RestorePlan("before anchor 1", tuple(steps), skipped=others, left=others)

    print_page(restore_preview(store.session("night"), plan, PREVIEW))

    shown = capsys.readouterr().out
    assert len(shown.splitlines()) < 500
    assert "Put 30,000 files back" in shown and "29,900 more files (29,900 to recreate)" in shown
    assert "y.py  CONFLICT" in shown and "delete    x.py" in shown
    assert shown.count("4,900 more; --dry-run --json lists them") == 2
