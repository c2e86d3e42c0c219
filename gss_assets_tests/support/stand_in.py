"""What the stand-ins for Fabric, Databricks and Entra share: a loopback HTTP server that can be made to misbehave."""

import json
import re
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    body: bytes
    at: float = field(default_factory=time.monotonic)

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))

    @property
    def json(self):
        return json.loads(self.body) if self.body else {}

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))


@dataclass
class Reply:
    status: int
    body: object = None
    """Bytes are sent as they are, and anything else as JSON."""
    headers: dict = field(default_factory=dict)


DROP = Reply(0)
"""Close the connection without a word."""
HANG = Reply(-1)
"""Say nothing until the stand-in stops."""


@dataclass
class Fault:
    pattern: str
    reply: Reply
    times: float
    after_acting: bool


class Run:
    """A job's run. Each poll shows the next of `states`; the last one stays."""

    def __init__(self, run_id, parameters, states):
        self.id, self.parameters, self.states = run_id, parameters, states
        self.work = None
        """Called once, at the first poll: the job's own doings."""
        self.heeds_cancel = True
        self.cancel_requests = 0
        self.polls = 0

    def poll(self):
        work, self.work = self.work, None
        if work:
            work()
        states = self.states
        state = states.pop(0) if len(states) > 1 else states[0]
        self.polls += 1
        return state


class StandIn:
    """Use it in a `with`. Subclasses answer in `handle`."""

    def __init__(self):
        self.requests, self.runs = [], []
        self.tokens = {}
        """Each accepted bearer token, and when it expires by `time.monotonic`."""
        self.on_launch = lambda run: None
        """Called with each new run, to script it."""
        self._faults = []
        self._lock, self._closing = threading.RLock(), threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
        if self._server.errors:
            raise self._server.errors[0]

    def accept(self, token, seconds=float("inf")):
        self.tokens[token] = time.monotonic() + seconds
        return token

    def script(self, *states, **attributes):
        """Give every run from now on these states and attributes."""
        self.on_launch = lambda run: vars(run).update(attributes, states=list(states) or run.states)

    def fail(self, pattern, reply, *, times=1, after_acting=False):
        """Answer requests whose "METHOD target" matches with `reply`, instead of or after acting on them."""
        self._faults.append(Fault(pattern, reply, times, after_acting))

    def mend(self):
        self._faults.clear()

    def seen(self, pattern):
        return [request for request in list(self.requests) if re.search(pattern, f"{request.method} {request.target}")]

    def is_authorised(self, request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        return time.monotonic() < self.tokens.get(token, 0)

    def add_run(self, run):
        self.on_launch(run)
        self.runs.append(run)
        return run

    def find_run(self, run_id):
        return next((run for run in self.runs if str(run.id) == str(run_id)), None)

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            line = f"{request.method} {request.target}"
            fault = next((fault for fault in self._faults if fault.times and re.search(fault.pattern, line)), None)
            if fault is None:
                return self.handle(request)
            fault.times -= 1
            if fault.after_acting:
                self.handle(request)
        if fault.reply is HANG:
            self._closing.wait()
        return fault.reply

    def handle(self, request):
        raise NotImplementedError


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.errors = []

    def handle_error(self, request, client_address):
        """A scripted job that raises must fail its test, not pass for a dropped connection."""
        if not isinstance(error := sys.exception(), ConnectionError):
            self.errors.append(error)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if len(content) < int(self.headers.get("Content-Length", 0)):
            return  # the test killed the caller
        reply = self.server.stand_in.answer(Request(self.command, self.path, dict(self.headers), content))
        if reply is DROP or reply is HANG:
            return
        is_json = not isinstance(reply.body, bytes | None)
        body = json.dumps(reply.body).encode() if is_json else reply.body or b""
        kind = "application/json" if is_json else "application/octet-stream"
        self.send_response(reply.status)
        for name, value in {"Content-Type": kind, "Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass
