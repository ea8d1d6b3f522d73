"""HTTP to pijitd. Each request has its own connection, so threads and forks share nothing."""

from __future__ import annotations

import _socket  # `socket` takes several times as long to import as all of pijit.
import contextlib
import os
import sys
from typing import Any

from pijit import _native
from pijit._native import Error

PATIENCE_SECONDS = 10.0
_PROBE_AFTER_SECONDS = 2.0
_SERVICE_USER = "pijit"


class LostDaemonError(Error):
    """No daemon can be reached."""


class NotRunningError(LostDaemonError):
    """Nothing listens on the socket, or what did has just gone away."""


class RefusedError(Error):
    """The daemon answered with an error."""


def _is_trusted(uid: int) -> bool:
    if uid in (os.geteuid(), 0):
        return True
    import pwd

    try:
        return pwd.getpwuid(uid).pw_name == _SERVICE_USER
    except KeyError:
        return False


def connect(path: str, timeout: float) -> _socket.socket:
    """Connect to a daemon that may be trusted to run code in this process."""
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.settimeout(timeout)
        connection.connect(path)
        credentials = connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)
        uid = int.from_bytes(credentials[4:8], sys.byteorder)
        if not _is_trusted(uid):
            raise LostDaemonError(f"the daemon at {path} belongs to another user (uid {uid})")
    except BaseException:
        connection.close()
        raise
    return connection


def _receive(connection: _socket.socket, is_probe: bool) -> bytes:
    """Read to the end. A slow answer is awaited for as long as the daemon shows signs of life."""
    chunks: list[bytes] = []
    if not is_probe:
        connection.settimeout(_PROBE_AFTER_SECONDS)
    while True:
        try:
            chunk = connection.recv(1 << 16)
        except TimeoutError as error:
            if is_probe or is_foreign(error):
                raise
            request("GET", "/v1/health")
            continue
        if not chunk:
            return b"".join(chunks)
        chunks.append(chunk)


def _exchange(path: str, message: bytes, is_probe: bool) -> bytes:
    try:
        connection = connect(path, PATIENCE_SECONDS - _PROBE_AFTER_SECONDS)
        try:
            # If the daemon refuses early, its answer says why.
            with contextlib.suppress(BrokenPipeError):
                connection.sendall(message, _socket.MSG_NOSIGNAL)
            return _receive(connection, is_probe)
        finally:
            connection.close()
    except (FileNotFoundError, ConnectionError) as error:
        raise NotRunningError(f"no daemon answers at {path}: {error.strerror}") from None
    except OSError as error:
        if is_foreign(error):
            raise
        raise LostDaemonError(f"no daemon answers at {path}: {error}") from None


def is_foreign(error: BaseException) -> bool:
    """Whether it is an interrupt, or comes from code outside pijit, such as a signal handler."""
    traceback = error.__traceback__
    while traceback and traceback.tb_next:
        traceback = traceback.tb_next
    package = traceback.tb_frame.f_globals.get("__package__") if traceback else __package__
    return package != __package__ or not isinstance(error, Exception)


def request(method: str, route: str, body: bytes = b"") -> dict[str, Any]:
    """Send one request to a running daemon, and return its reply."""
    path = _native.socket_path()
    head = (
        f"{method} {route} HTTP/1.1\r\nHost: pijitd\r\nConnection: close\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    response = _exchange(path, head.encode() + body, is_probe=route == "/v1/health")
    if not response:
        raise NotRunningError(f"the daemon at {path} went away without an answer")
    try:
        status = int(response[9:12])
        reply = dict(_native.read_json(response.partition(b"\r\n\r\n")[2]))
        if status != 200:
            raise RefusedError(f"the daemon answered {status}: {reply['error']['message']}")
    except (ValueError, TypeError, KeyError):
        raise Error(f"the daemon at {path} sent a malformed reply") from None
    return reply
