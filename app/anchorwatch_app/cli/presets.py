"""`anchorwatch presets`."""

from cyclopts import App

from anchorwatch_app.cli.flags import Json, Yes
from anchorwatch_app.cli.install import DryRun, carry_out
from anchorwatch_app.cli.output import print_json, say
from anchorwatch_plugin.hosts.dsh.epochs import presets
from anchorwatch_plugin.hosts.dsh.setup import bridge_folder, dsh_home

app = App(
    name="presets", help="Manage the A/B presets of the re-anchor experiment. They differ in tail_reasoning alone."
)


@app.command
def install(*, yes: Yes = False, dry_run: DryRun = False) -> int:
    """Offer both presets to new DSH sessions. Safe to repeat."""
    code = carry_out("presets", presets.plan_install(dsh_home()), "installed", yes, dry_run)
    _warn_without_plugin()
    return code


@app.command
def remove(*, yes: Yes = False, dry_run: DryRun = False) -> int:
    """Remove both presets. A session keeps the arm that it started with."""
    return carry_out("presets", presets.plan_remove(dsh_home()), "removed", yes, dry_run)


@app.default
@app.command
def status(*, json: Json = False) -> None:
    """Show whether each preset is installed, and where."""
    found = presets.status(dsh_home())
    if json:
        print_json([{"id": each.id, "state": each.state, "path": str(each.path)} for each in found])
        return
    for each in found:
        say(f"{each.id:<19} {each.state:<10} {each.path}")
    if any(each.state != "installed" for each in found):
        say("`anchorwatch presets install` puts both in place.", "dim")
    _warn_without_plugin()


def _warn_without_plugin() -> None:
    if not (bridge_folder(dsh_home()) / "index.mjs").exists():
        say("The presets need the plugin, which is not installed: run `anchorwatch install dsh`.", "yellow")
