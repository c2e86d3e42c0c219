"""A throwaway PostgreSQL server on loopback."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg2

PASSWORD = "s3cret-for-tests"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def find_binaries():
    on_path = shutil.which("initdb")
    found = [Path(on_path).resolve()] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].parent if found else None


def sql(url, statement, parameters=None):
    """Run one statement or script, committed; return its rows, if it has any."""
    with closing(psycopg2.connect(url)) as connection, connection.cursor() as cursor:
        connection.autocommit = True
        cursor.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else None


class Server:
    def __init__(self, port, binaries):
        self.port = port
        self.binaries = binaries
        self._numbers = itertools.count()

    def url(self, database="postgres"):
        return f"postgresql://postgres:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        name = f"db{next(self._numbers)}"
        sql(self.url(), f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def drop(self, url):
        sql(self.url(), f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def restore(self, url, dump):
        command = [self.binaries / "psql", "-q", "-v", "ON_ERROR_STOP=1", "-f", dump, url]
        subprocess.run(command, check=True, capture_output=True)


@contextmanager
def running_server(binaries):
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    roomy_memory = Path("/dev/shm").is_dir() and shutil.disk_usage("/dev/shm").free > 4 * 2**30
    with tempfile.TemporaryDirectory(prefix="gss-pg-", dir="/dev/shm" if roomy_memory else None) as folder:
        data, port = f"{folder}/data", free_port()
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [binaries / program, "-D", data, *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "postgres", "-A", "password", "--pwfile=password", "-E", "UTF8", "--no-locale", "-N")
        options = f"-p {port} -k {folder} -c listen_addresses=127.0.0.1 -c fsync=off -c timezone=UTC -N 300"
        run("pg_ctl", "-w", "-l", f"{folder}/log", "-o", options, "start")
        try:
            yield Server(port, binaries)
        finally:
            run("pg_ctl", "-m", "immediate", "stop")
