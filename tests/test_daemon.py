"""pijitd as an HTTP client sees it. Each test that disturbs a daemon has one of its own."""

import base64
import contextlib
import http.client
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jsonschema
import numpy as np
import pytest

import pijit
from pijit import _native
from pijit._request import Request

ROOT = Path(__file__).parent.parent
PIJITD = Path(pijit.__file__).with_name("pijitd")
SCHEMA = json.loads((ROOT / "protocol/messages.schema.json").read_text())
VECTOR = {"dtype": "float64", "shape": [8]}
PATIENCE = 60


def check_message(name, message):
    jsonschema.Draft202012Validator(SCHEMA | {"$ref": f"#/$defs/{name}"}).validate(message)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return result


def process_status(pid):
    """A process's state letter and its parent, or None once it has gone."""
    with contextlib.suppress(OSError):
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
        return None if state == "Z" else (state, int(parent))
    return None


def read_reply(connection):
    with contextlib.closing(connection):
        response = connection.getresponse()
        reply = json.loads(response.read())
    if response.status != 200:
        check_message("error", reply)
    return response.status, reply


class Daemon:
    def __init__(self, folder, *flags):
        self.socket = folder / "run" / "socket"
        paths = ["--socket", self.socket, "--cache-dir", folder / "cache"]
        self.process = subprocess.Popen([PIJITD, *paths, "--python", sys.executable, *flags])

    def listens(self):
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0

    def connect(self):
        connection = http.client.HTTPConnection("pijit")
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.settimeout(PATIENCE)
        connection.sock.connect(str(self.socket))
        return connection

    def send(self, method, path, body=None):
        connection = self.connect()
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body)
        return connection

    def ask(self, method, path, body=None):
        return read_reply(self.send(method, path, body))

    def ok(self, method, path, body=None):
        status, reply = self.ask(method, path, body)
        assert status == 200, reply
        return reply

    def stats(self):
        return self.ok("GET", "/v1/stats")

    def compile(self, function, *args):
        """Plays the client. Returns the last request and its reply."""
        request = Request(function, _native.bind(function, args))
        while True:
            body = json.loads(request.json())
            check_message("compile_request", body)
            reply = self.ok("POST", "/v1/compile", body)
            check_message("compile_reply", reply)
            if "need" not in reply:
                return body, reply
            request.answer(reply["need"])

    def handles(self, request):
        body = {name: request[name] for name in ("client", "key", "offset")}
        check_message("lookup_request", body)
        reply = self.ok("POST", "/v1/lookup", body)
        check_message("lookup_reply", reply)
        return [variant["handle"] for variant in reply["variants"]]

    def workers(self):
        pids = (int(name) for name in os.listdir("/proc") if name.isdigit())
        return [pid for pid in pids if (process_status(pid) or ("", 0))[1] == self.process.pid]

    def freeze_worker(self):
        """Stops the only worker once it has started, so that the next job stays under way."""
        self.ok("POST", "/v1/compile", source("lambda x: x"))
        (worker,) = self.workers()
        os.kill(worker, signal.SIGSTOP)
        return worker

    def send_jobs(self, body, count=1):
        connections = [self.send("POST", "/v1/compile", body) for _ in range(count)]
        wait_until(lambda: self.stats()["open_requests"] == count)
        return connections


@contextlib.contextmanager
def daemons():
    started = []
    # A socket's path is too short for pytest's own folders.
    with tempfile.TemporaryDirectory() as folder:

        def start(*flags, wait=True):
            started.append(Daemon(Path(folder), *flags))
            if wait:
                wait_until(started[-1].listens)
            return started[-1]

        try:
            yield start
        finally:
            for each in started:
                each.process.kill()
                each.process.wait()


@pytest.fixture
def start():
    with daemons() as start:
        yield start


@pytest.fixture(scope="module")
def server():
    with daemons() as start:
        shared = start()
        yield shared
        assert shared.stats()["workers_lost"] == 0


def source(text="def f(x):\n    return np.sqrt(x) + 1", args=(VECTOR,), **fields):
    return {"source": text, "args": args, **fields}


def is_native(reply):
    return base64.b64decode(reply["image"]).startswith(b"\x7fELF")


def scale(x, factor=2.0):
    return np.abs(x) * factor


def test_compiled_code_is_found_again_and_survives_a_restart(start):
    first = start()
    request, reply = first.compile(scale, np.ones(8))
    assert is_native(reply)
    assert not reply["cached"]
    first.process.kill()
    first.process.wait()
    assert first.socket.exists()

    second = start()
    stored = reply | {"cached": True}
    assert second.handles(request) == [reply["handle"]]
    assert second.ok("GET", f"/v1/graphs/{reply['handle']}") == stored
    assert second.ok("POST", "/v1/compile", json.dumps(request, indent=2)) == stored
    assert (second.stats()["compiles"], second.stats()["cache_hits"]) == (0, 2)


def test_variants_are_listed_newest_first_until_deleted(server):
    request, double = server.compile(scale, np.ones(100))
    _, single = server.compile(scale, np.ones(100, np.float32))
    _, longer = server.compile(scale, np.ones(200, np.float32))
    assert longer["handle"] == single["handle"]
    assert server.handles(request)[:2] == [single["handle"], double["handle"]]
    assert server.handles(request | {"offset": 2}) == []
    for version in ({"python": "3.99"}, {"numpy": "2.99.0"}):
        assert server.handles(request | {"client": request["client"] | version}) == []

    path = f"/v1/graphs/{single['handle']}"
    assert server.ok("DELETE", path) == {"deleted": True}
    assert server.handles(request)[0] == double["handle"]
    assert server.ask("GET", path)[0] == server.ask("DELETE", path)[0] == 404


def test_the_schema_covers_each_kind_of_argument(server):
    def first(x, *rest):
        return x + len(rest)

    others = [None, True, 1, 1 << 70, 0.5, 1j, "a", np.int8(1), np.dtype("f4"), np.exp, {"a": 1}]
    request, _ = server.compile(first, np.ones(2), *others, [1.0], slice(1), scale, object())
    assert {"array", "tuple", "code"} <= {each["kind"] for each in request["objects"]}


def test_the_schema_names_what_the_protocol_names():
    header = (ROOT / "protocol/trace.h").read_text() + (ROOT / "protocol/dtype.h").read_text()
    for name in ("kind", "step", "hint", "dtype"):
        table = header.partition(f"#define PJ_{name.upper()}S(X)")[2].partition("\n\n")[0]
        assert SCHEMA["$defs"][name]["enum"] == re.findall(r'X\(\w+, "(\w+)"', table)


def test_equal_requests_share_one_job(start):
    daemon = start("--workers", "1")
    worker = daemon.freeze_worker()
    connections = daemon.send_jobs(source(), count=8)
    connections.pop().close()
    wait_until(lambda: daemon.stats()["shared"] == 7)
    os.kill(worker, signal.SIGCONT)
    replies = [read_reply(connection)[1] for connection in connections]
    assert len({reply["handle"] for reply in replies}) == 1
    assert daemon.stats()["compiles"] == 2


def test_a_second_worker_takes_what_the_first_cannot(start):
    daemon = start("--workers", "2")
    daemon.freeze_worker()
    (stuck,) = daemon.send_jobs(source("lambda x: -x"))
    assert is_native(daemon.ok("POST", "/v1/compile", source()))
    stuck.close()


def test_the_server_maps_neither_llvm_nor_python(server):
    maps = Path(f"/proc/{server.process.pid}/maps").read_text()
    assert "libLLVM" not in maps
    assert "libpython" not in maps


@pytest.mark.parametrize(
    ("flags", "fatal_signal", "reason"),
    [
        ((), signal.SIGKILL, "died of signal 9"),
        (("--time-limit", "3"), None, "time limit of 3 s"),
    ],
)
def test_a_lost_worker_fails_one_request(start, flags, fatal_signal, reason):
    daemon = start("--workers", "1", *flags)
    worker = daemon.freeze_worker()
    (connection,) = daemon.send_jobs(source())
    if fatal_signal:
        os.kill(worker, fatal_signal)
    status, reply = read_reply(connection)
    assert status == 500
    assert reason in reply["error"]["message"]
    assert is_native(daemon.ok("POST", "/v1/compile", source()))
    assert process_status(worker) is None
    assert daemon.stats()["workers_lost"] == 1


def test_a_worker_past_its_memory_limit_is_stopped(start):
    daemon = start("--memory-limit", "1")
    status, reply = daemon.ask("POST", "/v1/compile", source("x = 1\n" * 500_000))
    assert status == 500
    assert "memory limit of 1 MB" in reply["error"]["message"]


def test_an_environment_without_numpy_is_named(start, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    daemon = start("--python", tmp_path / "bin/python")
    for _ in range(2):
        status, reply = daemon.ask("POST", "/v1/compile", source())
        assert status == 500
        assert str(tmp_path) in reply["error"]["message"]
        assert "No module named 'numpy'" in reply["error"]["message"]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT, "/v1/stop"])
def test_stopping_finishes_open_requests(start, how):
    daemon = start("--workers", "1")
    worker = daemon.freeze_worker()
    (connection,) = daemon.send_jobs(source())
    if isinstance(how, str):
        assert daemon.ok("POST", how) == {"stopping": True}
    else:
        daemon.process.send_signal(how)
    wait_until(lambda: not daemon.socket.exists())
    os.kill(worker, signal.SIGCONT)
    assert is_native(read_reply(connection)[1])
    assert daemon.process.wait(PATIENCE) == 0
    assert process_status(worker) is None


def test_stopping_does_not_wait_for_a_hung_worker(start):
    daemon = start("--workers", "1")
    daemon.freeze_worker()
    (connection,) = daemon.send_jobs(source())
    daemon.process.terminate()
    assert read_reply(connection) == (500, {"error": {"message": "pijitd is stopping"}})
    assert daemon.process.wait(PATIENCE) == 0


def test_workers_end_with_a_killed_daemon(start):
    daemon = start("--workers", "1")
    worker = daemon.freeze_worker()
    daemon.process.kill()
    wait_until(lambda: process_status(worker) is None)


def test_an_idle_daemon_exits(start):
    daemon = start("--idle-exit", "0.1", wait=False)
    assert daemon.process.wait(PATIENCE) == 0
    assert not daemon.socket.exists()


def test_one_of_several_racing_daemons_wins(start):
    racers = [start(wait=False) for _ in range(6)]
    wait_until(lambda: sum(racer.process.poll() == 1 for racer in racers) == 5)
    (winner,) = (racer for racer in racers if racer.process.poll() is None)
    assert winner.ok("GET", "/v1/health")["pid"] == winner.process.pid
    assert winner.socket.parent.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--workers", "0"], "--workers takes a number"),
        (["--idle-exit", "soon"], "--idle-exit takes a number"),
        (["--colour"], "--colour"),
        (["--python", "missing"], "--python missing"),
        (["--socket", "s" * 200], "at most 107 bytes"),
        (["--socket", "notes"], "notes exists and is not a socket"),
    ],
)
def test_bad_flags_are_named(tmp_path, flags, message):
    (tmp_path / "notes").write_text("precious")
    command = [PIJITD, "--socket", "s", "--cache-dir", "c", "--python", sys.executable, *flags]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE)
    assert run.returncode != 0
    assert message in run.stderr
    assert (tmp_path / "notes").read_text() == "precious"


def expect_refusal(answer, status, field):
    assert (answer[0], answer[1]["error"]["field"]) == (status, field), answer


@pytest.mark.parametrize("route", ["/v1/compile", "/v1/lookup"])
@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"{} x", b"{'a': 1}", b"\xff", b"[" * 5000])
def test_malformed_json_is_refused(server, route, body):
    expect_refusal(server.ask("POST", route, body), 400, "body")


def test_unknown_routes_and_methods_are_refused(server):
    expect_refusal(server.ask("GET", "/v1/nothing%ff"), 404, "path")
    expect_refusal(server.ask("GET", "/v1/compile"), 405, "method")
    expect_refusal(server.ask("GET", "/v1/graphs/'--"), 404, "handle")


def test_a_large_body_is_refused(server):
    connection = server.connect()
    connection.request("POST", "/v1/compile", headers={"Content-Length": str(1 << 40)})
    expect_refusal(read_reply(connection), 413, "body")
    expect_refusal(server.ask("POST", "/v1/compile", iter([b" " * (1 << 20)] * 17)), 413, "body")


def test_another_build_is_refused(server):
    request, _ = server.compile(scale, np.ones(8))
    request["client"]["build"] = "0123456789abcdef"
    for route in ("/v1/compile", "/v1/lookup"):
        expect_refusal(server.ask("POST", route, request), 409, "client.build")


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"client": None}, "client"),
        ({"client": {"python": "3.11"}}, "client.build"),
        ({"key": 1}, "key"),
        ({"offset": "0"}, "offset"),
        ({"offset": -2}, "offset"),
        ({"function": 10**6}, "function"),
        ({"objects": {}}, "objects"),
        ({"slots": ["x"]}, "slots[0]"),
    ],
)
def test_a_wrong_field_is_named(server, change, field):
    request, _ = server.compile(scale, np.ones(8))
    expect_refusal(server.ask("POST", "/v1/compile", request | change), 400, field)


def test_an_unknown_opcode_is_named(server):
    request, _ = server.compile(scale, np.ones(8))
    index, code = next((i, o) for i, o in enumerate(request["objects"]) if o["kind"] == "code")
    code["instructions"][1][1] = "MAKE_TEA"
    status, reply = server.ask("POST", "/v1/compile", request)
    assert status == 400
    assert reply["error"]["field"].startswith(f"objects[{index}].instructions[1]")
    assert "MAKE_TEA" in reply["error"]["message"]


MODULE = '''"""A module as people write one."""
import numpy
import pijit
from math import pi
from numpy import sin as sine

GAIN: float = -2.5

@pijit.jit
def wave(x: numpy.ndarray, t, *, shift=1):
    return helper(x) * t + shift

def helper(x):
    return GAIN * sine(pi * x)
'''


@pytest.mark.parametrize(
    "body",
    [
        source(),
        source(MODULE, [VECTOR, 0.5], function="wave"),
        source(MODULE, [{"dtype": "float32", "shape": [10**6, 10**6], "order": "F"}]),
        source(
            "lambda x, y: x * y", [{"shape": [4], "strides": [16]}, {"dtype": "int8", "value": 3}]
        ),
        source("lambda pair: pair[0] - pair[1]", [[VECTOR, 1]]),
    ],
)
def test_source_is_compiled_with_listings(server, body):
    check_message("source_request", json.loads(json.dumps(body)))
    reply = server.ok("POST", "/v1/compile", body)
    check_message("compile_reply", reply)
    assert is_native(reply)
    assert reply["graph"]
    assert "pijit_fragment" in reply["llvm"]
    assert server.ok("POST", "/v1/compile", body) == reply | {"cached": True}


def test_an_integer_and_a_float_are_different_arguments(server):
    bodies = (source("lambda x, k: x * k", [{"dtype": "int32", "shape": [8]}, k]) for k in (2, 2.0))
    assert len({server.ok("POST", "/v1/compile", body)["llvm"] for body in bodies}) == 2


@pytest.mark.parametrize(
    ("body", "field"),
    [
        (source(3), "source"),
        (source("def f(x:"), "source"),
        (source("x = 1"), "source"),
        (source("import os"), "source"),
        (source("from numpy import nothing"), "source"),
        (source(function="g"), "function"),
        (source(arguments=[]), "arguments"),
        (source(args={}), "args"),
        (source(args=[VECTOR, VECTOR]), "args"),
        (source(args=[{"dtype": "float64"}]), "args[0].shape"),
        (source(args=[VECTOR | {"dtype": "object"}]), "args[0].dtype"),
        (source(args=[VECTOR | {"shape": 8}]), "args[0].shape"),
        (source(args=[VECTOR | {"shape": [-1]}]), "args[0].shape"),
        (source(args=[VECTOR | {"shape": [1 << 62, 1 << 62]}]), "args[0].shape"),
        (source(args=[VECTOR | {"strides": [8, 8]}]), "args[0].strides"),
        (source(args=[[{"dtype": "int8", "value": 300}]]), "args[0][0].value"),
    ],
)
def test_bad_source_requests_are_named(server, body, field):
    expect_refusal(server.ask("POST", "/v1/compile", body), 400, field)


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("{}", 400),
        ("x = {}", 400),
        ("def f(x={}): pass", 400),
        ("@{}\ndef f(x): pass", 400),
        ("def f(x: {}): pass", 200),
        ("def f(x):\n    {}", 200),
    ],
)
def test_source_is_never_run(server, tmp_path, text, status):
    effect = f"np.save({str(tmp_path / 'ran')!r}, 1)"
    assert server.ask("POST", "/v1/compile", source(text.format(effect)))[0] == status
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "header", ["Accept: */*", "Expect: 100-continue", "Transfer-Encoding: chunked"]
)
def test_json_as_people_type_it(server, header):
    text = "\ufeff" + json.dumps(source(), indent="\t").replace("\n", "\r\n") + "\r\n"
    text = text.replace("\\n", "\r\n").replace("8", "8.0")
    curl = ["curl", "-sS", "--fail-with-body", "--unix-socket", server.socket, "-H", header]
    output = subprocess.check_output(
        [*curl, "--data-binary", "@-", "http://pijit/v1/compile"], input=text.encode()
    )
    assert is_native(json.loads(output))


def test_the_documented_examples_work(start, tmp_path):
    daemon = start()
    examples = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/protocol.md").read_text(), re.DOTALL)
    script = "".join(example for example in examples if "curl" in example)
    environment = os.environ | {"PIJIT_SOCKET": str(daemon.socket)}
    output = subprocess.check_output(
        ["sh", "-ec", script], cwd=tmp_path, env=environment, text=True
    )
    assert '"error"' not in output
    assert '"deleted":true' in output
    assert daemon.process.wait(PATIENCE) == 0
