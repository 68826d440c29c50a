"""`anchorwatch processes`."""

from anchorwatch.history.upkeep import megabytes
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.text import one_line, plural
from anchorwatch.session.adoption import LeftProcess, left_processes, stop_processes
from anchorwatch.workspace.processes import is_alive
from anchorwatch_app.cli.flags import Json, Session, Switch, Yes
from anchorwatch_app.cli.naming import session_and_numbers
from anchorwatch_app.cli.output import confirm, print_json, say


def processes(session: Session = "", /, *pids: int, stop: Switch = False, json: Json = False, yes: Yes = False) -> int:
    """List the processes that a session left running, with their children, or stop them.

    Parameters
    ----------
    pids
        Only these. Default: all that the session left.
    stop
        After asking, send each SIGTERM, and SIGKILL five seconds later.
    """
    log, numbers = session_and_numbers(session, pids)
    pids = tuple(numbers)
    left = left_processes(log)
    if strangers := sorted(set(pids) - {each.pid for each in left}):
        raise BadRequest(f"pid {strangers[0]} is not a running process that this session left. Nothing was signalled.")
    chosen = [each for each in left if not pids or each.pid in pids]
    if stop or not json:
        for process in chosen:
            _print(process, stderr=json)
        if not chosen:
            say(f"Session {one_line(log.id)} left nothing that still runs.", stderr=json)
    if stop and chosen:
        if not confirm(f"Stop {plural(len(chosen), 'process', 'processes')}?", yes):
            say("Nothing was signalled.", stderr=json)
            return 1
        stopped = stop_processes(log, chosen)
        say(f"Stopped {plural(len(stopped), 'process', 'processes')}.", stderr=json)
        survivors = [each for each in chosen if is_alive(each.identity)]
        for process in survivors:
            say(f"pid {process.pid} could not be stopped.", "red", stderr=True)
        if json:
            print_json(stopped)
        return int(bool(survivors))
    if json:
        print_json(chosen)
    return 0


def _print(process: LeftProcess, stderr: bool) -> None:
    ports = f"  ports {', '.join(map(str, process.ports))}" if process.ports else ""
    say(f"{process.pid}  {megabytes(process.memory)}{ports}  {process.command}", "bold", stderr=stderr)
    say(f"  started by #{process.anchor} {process.action}", "dim", stderr=stderr)
