"""What the extension calls when it needs code: the store, the compiler, and giving up."""

from __future__ import annotations

import os
import sys
import time
import warnings
from types import CodeType
from typing import Any

import numpy as np

from pijit import _daemon, _native
from pijit._native import Error

CLIENT: dict[str, str | int] = {
    "build": _native.BUILD,
    "python": f"{sys.version_info.major}.{sys.version_info.minor}",
    "numpy": np.__version__,
}
if "PIJIT_FORCE_EXIT" in os.environ:
    CLIENT["forced_exit"] = int(os.environ["PIJIT_FORCE_EXIT"])
_MOST_ROUNDS = 200
_REST_SECONDS = 30.0

# Handle, guard blob, image, whether it came from the store, and the number of hints.
Reply = tuple[str, bytes, bytes, bool, int]

_lost_until = 0.0
_has_warned = False
_jobs: dict[int, list[object]] = {}


def _request(method: str, route: str, body: bytes = b"") -> dict[str, Any]:
    """Ask the daemon, starting one if need be."""
    if time.monotonic() < _lost_until:
        raise Error("the daemon was lost a moment ago")
    try:
        return _daemon.request(method, route, body)
    except _daemon.NotRunningError:
        from pijit import _launch

    _launch.start()
    return _daemon.request(method, route, body)


def _unpack(reply: Any, *binary_fields: str) -> tuple[Any, ...]:
    try:
        return str(reply["handle"]), *(_native.read_base64(reply[name]) for name in binary_fields)
    except (KeyError, TypeError, ValueError) as error:
        raise Error(f"the daemon sent a malformed variant: {error!r}") from None


def stored(key: str, offset: int) -> list[tuple[Any, ...]]:
    """Return the handles and guard blobs that the store has for a site."""
    body = _native.write_json({"client": CLIENT, "key": key, "offset": offset})
    reply = _request("POST", "/v1/lookup", body)
    return [_unpack(variant, "guards") for variant in reply.get("variants", ())]


def image(handle: str) -> Any:
    """Return a stored variant's image, or None if it has just been deleted."""
    try:
        return _unpack(_request("GET", f"/v1/graphs/{handle}"), "image")[1]
    except _daemon.RefusedError:
        return None


def compile_now(*state: Any) -> Reply:
    """Have a fragment compiled. The arguments are those of `Request`."""
    from pijit._request import Request

    request = Request(*state)
    for _ in range(_MOST_ROUNDS):
        reply = _request("POST", "/v1/compile", request.json())
        if "need" not in reply:
            handle, guards, native = _unpack(reply, "guards", "image")
            return handle, guards, native, bool(reply.get("cached")), len(request.hints)
        request.answer(reply["need"])
    raise Error(f"the compiler still needs facts after {_MOST_ROUNDS} rounds")


def compile_later(*state: Any) -> list[object]:
    """Return a list into which a thread will put the reply, or an exception."""
    import _thread

    job: list[object] = []

    def work() -> None:
        try:
            job.append(compile_now(*state))
        except Exception as error:
            job.append(error.with_traceback(None))
        finally:
            del _jobs[id(job)]

    _jobs[id(job)] = job
    try:
        _thread.start_new_thread(work, ())
    except RuntimeError as error:
        del _jobs[id(job)]
        raise Error(f"cannot compile in the background: {error}") from None
    return job


def give_up(error: BaseException, code: CodeType) -> None:
    """Warn, once, that a function runs plain. Raise instead what is not pijit's own failure."""
    global _has_warned, _lost_until
    if _daemon.is_foreign(error) or os.environ.get("PIJIT_REQUIRE") == "1":
        raise error
    if isinstance(error, _daemon.LostDaemonError):
        _lost_until = time.monotonic() + _REST_SECONDS
    if not _has_warned:
        _has_warned = True
        message = f"pijit: {code.co_qualname} runs as plain Python: {error}"
        warnings.warn_explicit(message, UserWarning, code.co_filename, code.co_firstlineno)


def _abandon_jobs() -> None:
    while _jobs:
        _jobs.popitem()[1].append(None)


os.register_at_fork(after_in_child=_abandon_jobs)
