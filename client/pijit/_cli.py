"""The `pijit` and `pijitd` commands."""

import argparse
import os
import sys
import time

import pijit
from pijit import _daemon, _launch, _native


def _status() -> int:
    health = _daemon.request("GET", "/v1/health")
    rows = {"socket": _native.socket_path(), **health, **_daemon.request("GET", "/v1/stats")}
    for name, value in rows.items():
        print(f"{name}: {value}")
    return 0


def _stop() -> int:
    """Return once the daemon no longer answers."""
    deadline = time.monotonic() + _daemon.PATIENCE_SECONDS
    try:
        _daemon.request("POST", "/v1/stop")
        while time.monotonic() < deadline:
            _daemon.request("GET", "/v1/health")
            time.sleep(0.005)
    except _daemon.NotRunningError:
        return 0
    raise pijit.Error("the daemon is still running")


def main() -> int:
    """Run the `pijit` command, and return its exit status."""
    parser = argparse.ArgumentParser(prog="pijit", description=pijit.__doc__)
    version = f"pijit {pijit.__version__} (build {_native.BUILD})"
    parser.add_argument("--version", action="version", version=version)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("status", help="show the daemon and its counters").set_defaults(run=_status)
    commands.add_parser("stop", help="stop the daemon, if one is running").set_defaults(run=_stop)
    try:
        return int(parser.parse_args().run())
    except pijit.Error as error:
        print(f"pijit: {error}", file=sys.stderr)
        return 1


def daemon() -> None:
    """Become pijitd, with this interpreter's environment for its workers."""
    os.execv(_launch.EXECUTABLE, ["pijitd", "--python", sys.executable, *sys.argv[1:]])
