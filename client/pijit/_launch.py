"""Start a private daemon."""

import fcntl
import os
import select
import subprocess
import sys
import time
from pathlib import Path

from pijit import _daemon, _native

EXECUTABLE = Path(__file__).with_name("pijitd")
_IDLE_SECONDS = 600
_SPAWNS = 3  # A daemon that is on its way out makes a new one exit.


def _is_listening() -> bool:
    try:
        _daemon.connect(_native.socket_path(), _daemon.PATIENCE_SECONDS).close()
    except (FileNotFoundError, ConnectionError):
        return False
    return True


def _spawn(path: Path, log: Path) -> bool:
    """Start the daemon, and return whether it came to listen before it exited."""
    environment = dict(os.environ)
    if cache := environment.get("PIJIT_CACHE_DIR"):
        environment["PIJIT_CACHE_DIR"] = os.path.abspath(cache)
    arguments = ["--socket", path, "--python", sys.executable, "--idle-exit", str(_IDLE_SECONDS)]
    # The shell exits at once, so the daemon is no child for this process to wait for.
    with (
        log.open("wb") as errors,
        subprocess.Popen(
            ["/bin/sh", "-c", '"$@" &', "sh", EXECUTABLE, *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            cwd="/",
            env=environment,
            start_new_session=True,
        ) as shell,
    ):
        assert shell.stdout
        hang_up = select.poll()
        hang_up.register(shell.stdout, select.POLLHUP)
        deadline = time.monotonic() + _daemon.PATIENCE_SECONDS
        while not _is_listening():
            if hang_up.poll(1):
                return False
            if time.monotonic() > deadline:
                raise _daemon.LostDaemonError(f"pijitd does not listen at {path}; see {log}")
    return True


def _start_alone(path: Path) -> None:
    log = Path(f"{path}.log")
    for attempt in range(_SPAWNS):
        time.sleep(0.1 * attempt)
        if _is_listening() or _spawn(path, log):
            return
    cause = log.read_text(errors="replace").strip() or "it gave no reason"
    raise _daemon.LostDaemonError(f"pijitd did not start: {cause}")


def start() -> None:
    """Return once a daemon listens. Of processes that come together, only one starts it."""
    path = Path(_native.socket_path()).absolute()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = path.parent.stat()
        if not os.environ.get("PIJIT_SOCKET") and (
            folder.st_uid != os.geteuid() or folder.st_mode & 0o077
        ):
            raise _daemon.LostDaemonError(f"{path.parent} is not private to this user")
        with open(f"{path}.lock", "ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                _start_alone(path)
            finally:
                # Closing is not enough if another thread has forked meanwhile.
                fcntl.flock(lock, fcntl.LOCK_UN)
    except OSError as error:
        raise _daemon.LostDaemonError(f"cannot start a daemon at {path}: {error}") from None
