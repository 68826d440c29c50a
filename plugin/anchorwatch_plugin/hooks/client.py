"""The hook: `python -S -I client.py HOST HOST_PID`, with the event on stdin.

It is compiled and run twice for every tool call, so it stays short and imports nothing that is written in Python.
"""

import _socket
import marshal
import posix
import sys

PAYLOAD_LIMIT = 64 << 20
GREETING_SECONDS = 4


def run_folder() -> bytes:
    """Where the socket and the spool live: `run` in the store."""
    get, user = posix.environ.get, posix.environ.get(b"HOME", b"")
    shared = user + (b"/Library/Application Support" if sys.platform == "darwin" else b"/.local/share")
    home = get(b"ANCHORWATCH_HOME") or (get(b"XDG_DATA_HOME") or shared) + b"/anchorwatch"
    home = user + home[1:] if home.startswith(b"~/") else home
    return (home if home.startswith(b"/") else posix.getcwdb() + b"/" + home) + b"/run"


def connect(folder: bytes) -> _socket.socket:
    posix.chdir(folder)  # A socket's whole path may be no longer than about 100 bytes.
    found = posix.stat(".")
    if found.st_uid != posix.getuid() or found.st_mode & 0o077:
        raise PermissionError("the store's run folder is open to other users")
    line = _socket.socket(_socket.AF_UNIX)
    line.settimeout(GREETING_SECONDS)
    line.connect("socket")
    return line


def exchange(line: _socket.socket, request: dict[str, object]) -> bytes:
    """The server first says how long its answer may take, or that it is making way for a new one."""
    message = marshal.dumps(request, 4)
    line.sendall(len(message).to_bytes(4) + message)
    patience = int.from_bytes(line.recv(4))
    if not patience:
        raise ConnectionRefusedError
    line.settimeout(patience)
    try:
        answer = b"".join(iter(lambda: line.recv(1 << 16), b""))
    except OSError as error:
        raise EOFError(f"the hook server did not answer within {patience} s") from error
    if not answer.endswith(b"\n"):
        raise EOFError("the hook server ended before it answered")
    return answer[:-1]


def main() -> None:
    payload, folder = sys.stdin.buffer.read(PAYLOAD_LIMIT + 1), run_folder()
    if posix.environ.get(b"ANCHORWATCH_OFF", b"") not in (b"", b"0"):
        return
    if probe := posix.environ.get(b"ANCHORWATCH_PROBE"):  # The host was started only to see whether it runs us.
        ours = (b"=".join(each) for each in posix.environ.items() if each[0].startswith(b"ANCHORWATCH_"))
        posix.write(posix.open(probe, posix.O_CREAT | posix.O_WRONLY, 0o600), b"\0".join(ours))
        return
    host, owner = [*sys.argv, ""][1:3]
    request: dict[str, object] = {
        "id": posix.urandom(16).hex(),
        "host": host,
        "owner": int(owner or posix.getppid()),
        "build": posix.stat(__file__).st_mtime_ns,
        "env": posix.environ,
        "payload": payload,
    }
    try:
        if len(payload) > PAYLOAD_LIMIT:
            raise EOFError(f"it was larger than the limit of {PAYLOAD_LIMIT >> 20} MiB")
        if posix.access(folder + b"/down", posix.F_OK):
            raise ConnectionRefusedError
        answer = exchange(connect(folder), request)
    except (OSError, EOFError) as error:
        import site

        site.main()
        sys.path.append(__file__.rsplit("/", 3)[0])  # -I leaves out an installation in the user's own site folder.
        from anchorwatch_plugin.hooks.fallback import recover

        answer = recover(folder, request, error, lambda: exchange(connect(folder), request))
    sys.stdout.buffer.write(answer)
    sys.stdout.flush()


if __name__ == "__main__":
    try:
        main()
    finally:
        posix._exit(0)  # Whatever happened, the agent goes on.
