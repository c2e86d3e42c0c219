"""The TDS 7.4 conversation: TLS, the login, batches and prepared statements, and failures on request."""

import io
import multiprocessing
import socket
import ssl
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.managers import BaseManager
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import quote

import trustme

from gss_assets_tests.support.sqlserver.queries import Query, Table
from gss_assets_tests.support.sqlserver.types import LATIN1_GENERAL, ServerError, SqlType, read_parameter

USER, PASSWORD, DATABASE = "reader", "p}w;d='ñ", "sales"
HOST_IN_CERTIFICATE = "erp.example.invalid"
_BATCH, _CALL, _REPLY, _ATTENTION, _PRELOGIN = 0x01, 0x03, 0x04, 0x06, 0x12
_DONE, _DONE_PROCEDURE, _DONE_IN_PROCEDURE = 0xFD, 0xFE, 0xFF
_MORE, _FAILED, _COUNTED, _CANCELLED = 0x01, 0x02, 0x10, 0x20
_EXECUTESQL, _PREPARE, _EXECUTE, _PREPEXEC = 10, 11, 12, 13
_PACKET_BYTES = 4096
_VERSION = bytes([16, 0, 0x10, 0])


@dataclass
class Failure:
    after_rows: int
    error: ServerError | None
    """None drops the connection."""
    times: int


class SqlServer:
    def __init__(self, day_first=False):
        """`day_first` is the DATEFORMAT of a login whose language is Spanish."""
        self.day_first, self.tables, self.statements = day_first, {}, []
        self.oldest_open_rowversion = b"\xff" * 8
        self.login_error = self.failure = None
        self._issuer, self.tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._issuer.issue_cert(HOST_IN_CERTIFICATE).configure_cert(self.tls)
        self.tls.maximum_version = ssl.TLSVersion.TLSv1_2  # TDS 7 has no later one
        self._listener = ThreadingTCPServer(("127.0.0.1", 0), lambda client, peer, _: _Session(client, peer, self))
        self._listener.daemon_threads = True
        threading.Thread(target=self._listener.serve_forever, daemon=True).start()

    def url(self, options="TrustServerCertificate=yes", password=PASSWORD):
        return f"mssql://{USER}:{quote(password)}@127.0.0.1:{self._listener.server_address[1]}/{DATABASE}?{options}"

    def issuer(self):
        return self._issuer.cert_pem.bytes()

    def create(self, name, declared, rows=()):
        self.tables[name] = Table.of(declared, rows)

    def insert(self, name, *rows):
        self.tables[name].insert(*rows)

    def received(self):
        return self.statements

    def hold_rowversion(self, value):
        """As a transaction does that has taken it and is still open."""
        self.oldest_open_rowversion = value

    def refuse_logins(self, error):
        self.login_error = error

    def fail(self, after_rows, error=None, times=1):
        """Break off the next results that have more rows than that."""
        self.failure = Failure(after_rows, error, times)


class ServerProcess(BaseManager):
    """Makes servers in another process, since the driver waits for long values without releasing the GIL."""

    def __init__(self):
        super().__init__(ctx=multiprocessing.get_context("spawn"))


ServerProcess.register("new_server", SqlServer)


class _Session(BaseRequestHandler):
    def handle(self):
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._tls, self._prepared, self._last_error = None, [], 0
        with suppress(EOFError, OSError):
            self._encrypt()
            self._log_in(self._receive()[1])
            while True:
                self._answer(*self._receive())

    def _encrypt(self):
        self._receive()
        # Two options, each with its place and length: the version, and that encryption is required.
        self._send(struct.pack(">BHHBHHB4sHB", 0, 11, 6, 1, 17, 1, 0xFF, _VERSION, 0, 3))
        self._arrived, self._leaving = ssl.MemoryBIO(), ssl.MemoryBIO()
        tls = self.server.tls.wrap_bio(self._arrived, self._leaving, server_side=True)
        while self._tls is None:
            self._arrived.write(self._receive()[1])
            is_agreed = False
            with suppress(ssl.SSLWantReadError):
                tls.do_handshake()
                is_agreed = True
            if self._leaving.pending:
                self._send(self._leaving.read(), _PRELOGIN)
            self._tls = tls if is_agreed else None

    def _log_in(self, login):
        def field(at):
            start, length = struct.unpack_from("<HH", login, at)
            return login[start : start + 2 * length]

        password = bytes(((byte ^ 0xA5) >> 4 | (byte ^ 0xA5) << 4) & 0xFF for byte in field(44))
        user, password, database = (text.decode("utf-16-le") for text in (field(40), password, field(68)))
        error = self.server.login_error
        if (user, password, database) != (USER, PASSWORD, DATABASE):
            error = ServerError(18456, f"Login failed for user '{user}'.", 14)
        if error:
            self._send(_error(error) + _done(_DONE, _FAILED))
            raise EOFError
        changes = (b"\x01" + _name(DATABASE) * 2, b"\x07\x05" + LATIN1_GENERAL + b"\0", b"\x04" + _name("4096") * 2)
        welcome = _sized(0xAD, bytes.fromhex("0174000004") + _name("Microsoft SQL Server") + _VERSION)
        self._send(b"".join(_sized(0xE3, change) for change in changes) + welcome + _done(_DONE))

    def _answer(self, kind, message):
        body = message[int.from_bytes(message[:4], "little") :]
        if kind == _BATCH:
            self._send(self._result(body.decode("utf-16-le"), {}, _DONE))
        elif kind == _CALL:
            self._send(self._call(io.BytesIO(body)))
        else:
            self._send(_done(_DONE, _CANCELLED if kind == _ATTENTION else 0))

    def _call(self, stream):
        (length,) = struct.unpack("<H", stream.read(2))
        procedure = struct.unpack("<H", stream.read(2))[0] if length == 0xFFFF else stream.read(2 * length)
        stream.read(2)
        arguments = []
        while (name_length := stream.read(1)) not in (b"", b"\xff"):
            stream.read(2 * name_length[0] + 1)
            arguments.append(read_parameter(stream))
        texts, reply, handle = [value for _, value in arguments], b"", b""
        if procedure in (_PREPARE, _PREPEXEC):
            self._prepared.append(texts[2])
            number = SqlType("int")
            handle = b"\xac" + struct.pack("<HBBIH", 0, 0, 1, 0, 0) + number.header() + number.pack(len(self._prepared))
        if first := {_EXECUTESQL: 2, _EXECUTE: 1, _PREPEXEC: 3}.get(procedure):
            statement = self._prepared[texts[0] - 1] if procedure == _EXECUTE else texts[2 * (procedure == _PREPEXEC)]
            values = {f"P{at}": argument for at, argument in enumerate(arguments[first:], 1)}
            reply = self._result(statement, values, _DONE_IN_PROCEDURE)
        is_last = not name_length
        reply += b"\x79" + bytes(4) + handle + _done(_DONE_PROCEDURE, 0 if is_last else _MORE)
        return reply if is_last else reply + self._call(stream)

    def _result(self, statement, parameters, ending):
        server, more = self.server, _MORE if ending == _DONE_IN_PROCEDURE else 0
        parameters, self._last_error = parameters | {"ERROR": (SqlType("int"), self._last_error)}, 0
        if statement.lower().split()[0] == "set":
            return _done(ending, more)
        server.statements.append(statement)
        try:
            table = Query(server.tables, parameters, server.day_first, server.oldest_open_rowversion).run(statement)
        except ServerError as error:
            self._last_error = error.number
            return _error(error) + _done(ending, more | _FAILED)
        described = (struct.pack("<IH", 0, 1) + kind.header() + _name(name) for name, kind in table.columns)
        head = struct.pack("<BH", 0x81, len(table.columns)) + b"".join(described)
        kinds = [kind for _, kind in table.columns]
        rows = [b"\xd1" + b"".join(map(SqlType.pack, kinds, row)) for row in table.rows]
        failure = server.failure
        if not (failure and failure.times and len(rows) > failure.after_rows and statement != "SELECT @@ERROR"):
            return head + b"".join(rows) + _done(ending, more | _COUNTED, len(rows))
        failure.times -= 1
        sent = head + b"".join(rows[: failure.after_rows])
        if failure.error:
            self._last_error = failure.error.number
            return sent + _error(failure.error) + _done(ending, more | _FAILED)
        self._send(sent + rows[failure.after_rows][:-1], is_whole=False)
        raise EOFError

    def _receive(self):
        message, is_last = b"", False
        while not is_last:
            kind, status, length = struct.unpack(">BBH4x", self._read(8))
            message, is_last = message + self._read(length - 8), status & 1
        return kind, message

    def _read(self, size):
        data = b""
        while len(data) < size:
            try:
                part = (self._tls.read if self._tls else self.request.recv)(size - len(data))
            except ssl.SSLWantReadError:
                self._arrived.write(part := self.request.recv(2**16))
                if part:
                    continue
            if not part:
                raise EOFError
            data += part
        return data

    def _send(self, message, kind=_REPLY, is_whole=True):
        room = _PACKET_BYTES - 8
        for number, start in enumerate(range(0, len(message), room), 1):
            part, is_last = message[start : start + room], is_whole and start + room >= len(message)
            packet = struct.pack(">BBHHBx", kind, is_last, len(part) + 8, 52, number % 256) + part
            if self._tls:
                self._tls.write(packet)
                packet = self._leaving.read()
            self.request.sendall(packet)


def _name(text):
    return bytes([len(text)]) + text.encode("utf-16-le")


def _sized(token, body):
    return struct.pack("<BH", token, len(body)) + body


def _done(token, status=0, rows=0):
    return struct.pack("<BHHQ", token, status, 0xC1 if status & _COUNTED else 0, rows)


def _error(error):
    head = struct.pack("<IBBH", error.number, 1, error.severity, len(error.text))
    return _sized(0xAA, head + error.text.encode("utf-16-le") + _name("stand-in") + _name("") + struct.pack("<I", 1))
