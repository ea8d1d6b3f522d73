"""Starting, losing and mistrusting the daemon, and the command line."""

import base64
import contextlib
import json
import os
import socketserver
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest
from harness import daemon_environment, run_python

TWO_CALLS = """
import warnings, numpy as np, pijit
with warnings.catch_warnings(record=True) as log:
    warnings.simplefilter("always")
    try:
        assert pijit.jit(lambda x: x + 1)(np.ones(2))[0] == 2
        assert pijit.jit(lambda x: x + 2)(np.ones(2))[0] == 3
    except pijit.Error as error:
        print("raised:", error)
for warning in log:
    print("warned:", warning.message)
"""

# A blob with one str constant, a guard that reads slot 0, and a PLAIN exit from the entry state.
HEADER = [0x74696A70, 1, 1, 1, 1, 0, 1, 1, 0, 0, 0]
BLOB = [*HEADER, 8 | 2 << 16, 1, ord("r"), 3, 1 | 2 << 16, 0, 0, 5, -1, 0, 0, 0, 0, 0]


def command(environment, *arguments):
    program = f"import sys, pijit._cli; sys.argv[1:] = {arguments}; print(pijit._cli.main())"
    return run_python(program, environment)


@contextlib.contextmanager
def mock_daemon(folder, body):
    """Yield the environment of a server that gives the same reply to everything."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n" + body)

    environment = os.environ | daemon_environment(str(folder))
    with socketserver.UnixStreamServer(environment["PIJIT_SOCKET"], Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield environment
        finally:
            server.shutdown()


def reply_with(words, image=b""):
    guards, image = (base64.b64encode(b).decode() for b in (pack(words), image))
    return json.dumps({"handle": "h", "guards": guards, "image": image, "cached": False}).encode()


def pack(words):
    return struct.pack(f"{len(words)}q", *words)


def changed(index, word):
    return reply_with([*BLOB[:index], word, *BLOB[index + 1 :]])


BAD_REPLIES = {
    "malformed reply": b"{",
    "malformed variant": b'{"handle": "h", "guards": "*", "image": ""}',
    "bad magic number": changed(1, 2),
    "bad header": changed(7, -1),
    "bad constant": changed(12, 9),
    "bad program": changed(14, 1000),
    "bad instruction": changed(15, 999 | 2 << 16),
    "bad SLOT": changed(16, 1),
    "bad exit": changed(19, 1),
    "bad length": reply_with([*BLOB, 0]),
    "did not load": reply_with(BLOB, b"no shared object"),
    "does not accept the state": changed(17, 50),
    "facts that it already has": b'{"need": [[0, "code", null]]}',
}


def test_a_sound_blob_is_taken(tmp_path):
    with mock_daemon(tmp_path, reply_with(BLOB)) as environment:
        assert run_python(TWO_CALLS, environment).stdout == ""


@pytest.mark.parametrize("cause", BAD_REPLIES)
def test_bad_replies_cost_one_warning(tmp_path, cause):
    with mock_daemon(tmp_path, BAD_REPLIES[cause]) as environment:
        (line,) = run_python(TWO_CALLS, environment | {"PIJIT_REQUIRE": ""}).stdout.splitlines()
    assert line.startswith("warned: pijit: <lambda> runs as plain Python: ")
    assert cause in line


@pytest.mark.parametrize(("require", "verb"), [("", "warned"), ("1", "raised")])
def test_no_daemon_can_be_had(tmp_path, require, verb):
    (tmp_path / "file").touch()
    environment = os.environ | {"PIJIT_SOCKET": f"{tmp_path}/file/socket", "PIJIT_REQUIRE": require}
    (line,) = run_python(TWO_CALLS, environment).stdout.splitlines()
    assert line.startswith(verb)
    assert "Not a directory" in line


def test_an_alarm_while_waiting_is_not_lost(tmp_path):
    program = """
        import os, signal, socket, pijit, pytest
        def ring(*_):
            raise TimeoutError("the user's own")
        with socket.socket(socket.AF_UNIX) as silent:
            silent.bind(os.environ["PIJIT_SOCKET"])
            silent.listen()
            signal.signal(signal.SIGALRM, ring)
            signal.setitimer(signal.ITIMER_REAL, 0.5)
            pytest.raises(TimeoutError, pijit.jit(lambda: 1)).match("own")
    """
    run_python(program, os.environ | daemon_environment(str(tmp_path)) | {"PIJIT_REQUIRE": ""})


def test_a_silent_daemon_is_given_up(tmp_path):
    program = """
        import os, socket, pijit, pijit._daemon, pytest
        pijit._daemon.PATIENCE_SECONDS, pijit._daemon._PROBE_AFTER_SECONDS = 0.2, 0.1
        with socket.socket(socket.AF_UNIX) as silent:
            silent.bind(os.environ["PIJIT_SOCKET"])
            silent.listen()
            pytest.raises(pijit.Error, pijit.jit(lambda: 1)).match("timed out")
    """
    run_python(program, os.environ | daemon_environment(str(tmp_path)))


def test_a_strangers_daemon_is_refused(tmp_path):
    program = "import pijit._daemon; pijit._daemon._is_trusted = lambda uid: False" + TWO_CALLS
    with mock_daemon(tmp_path, reply_with(BLOB)) as environment:
        assert "belongs to another user" in run_python(program, environment).stdout


def test_processes_that_start_together_share_one_detached_daemon(own_daemon):
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(run_python, [TWO_CALLS] * 4, [own_daemon] * 4))
    assert [run.stdout for run in runs] == [""] * 4
    *lines, code = command(own_daemon, "status").stdout.splitlines()
    status = dict(line.split(": ") for line in lines)
    assert (code, status["status"]) == ("0", "ok")
    assert os.getsid(int(status["pid"])) != os.getsid(0)


def test_a_stopped_daemon_is_started_again(own_daemon):
    run_python(
        """
        import numpy as np, pijit, pijit._cli
        f = pijit.jit(lambda x: x * 3)
        f(np.ones(2))
        assert pijit._cli._stop() == 0
        assert f(np.ones(2))[0] == f(np.ones(2, int))[0] == pijit.stats()["native_calls"]
        """,
        own_daemon,
    )


def test_the_default_socket_is_in_a_private_folder(own_daemon):
    folder = Path(own_daemon.pop("PIJIT_SOCKET")).parent
    own_daemon["XDG_RUNTIME_DIR"] = str(folder)
    assert run_python(TWO_CALLS, own_daemon).stdout == ""
    assert (folder / "pijit").stat().st_mode & 0o777 == 0o700


def test_commands_without_a_daemon(own_daemon):
    assert command(own_daemon, "stop").stdout == "0\n"
    status = command(own_daemon, "status")
    assert status.stdout == "1\n"
    assert "no daemon answers" in status.stderr
    assert command(own_daemon, "--version").stdout.startswith("pijit 0.")
