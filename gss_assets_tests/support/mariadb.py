"""A throwaway MariaDB server on loopback."""

import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import closing, contextmanager

import pymysql
from pymysql.constants import CLIENT
from sqlalchemy import make_url

from gss_assets_tests.support.postgres import PASSWORD, free_port
from gss_assets_tests.support.servers import listening

SYSTEM_ZONE = "Europe/Madrid"
"""The only named zone that the server knows. Sessions start in UTC."""


def find_program(name="mariadbd"):
    return shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


def sql(url, script, parameters=None):
    """Run one statement or script, committed; return the rows of its last statement."""
    url = make_url(url)
    login = url.translate_connect_args(username="user") | {"autocommit": True, "client_flag": CLIENT.MULTI_STATEMENTS}
    with closing(pymysql.connect(**login)) as connection, connection.cursor() as cursor:
        cursor.execute(script, parameters)
        rows = cursor.fetchall()
        while cursor.nextset():
            rows = cursor.fetchall()
        return list(rows)


class Server:
    def __init__(self, port):
        self.port = port
        self._numbers = itertools.count()

    def url(self, database="mysql"):
        return f"mysql://tests:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"db{next(self._numbers)}"
        sql(self.url(), f"CREATE DATABASE {name} CHARACTER SET utf8mb4")
        return self.url(name)

    @contextmanager
    def configured(self, **settings):
        """Sessions that start within the block have those settings."""
        (before,) = sql(self.url(), f"SELECT {', '.join(f'@@global.{name}' for name in settings)}")
        statement = f"SET {', '.join(f'GLOBAL {name} = %s' for name in settings)}"
        sql(self.url(), statement, tuple(settings.values()))
        try:
            yield
        finally:
            sql(self.url(), statement, before)


@contextmanager
def running_server(*more_options):
    with tempfile.TemporaryDirectory(prefix="gss-maria-") as folder:
        port = free_port()
        options = ["--no-defaults", f"--datadir={folder}/data", "--skip-name-resolve", "--innodb-log-file-size=16M"]
        options += ["--innodb-flush-log-at-trx-commit=0", "--debug-no-sync", *["--user=root"] * (os.geteuid() == 0)]
        subprocess.run([find_program("mariadb-install-db"), *options], check=True, capture_output=True)
        with open(f"{folder}/init.sql", "w") as file:
            file.write(f"GRANT ALL ON *.* TO tests@'127.0.0.1' IDENTIFIED BY '{PASSWORD}' WITH GRANT OPTION;\n")
        options += [f"--port={port}", "--bind-address=127.0.0.1", f"--socket={folder}/socket", *more_options]
        options += ["--default-time-zone=+00:00", f"--init-file={folder}/init.sql"]
        with listening([find_program(), *options], port, env=os.environ | {"TZ": SYSTEM_ZONE}):
            yield Server(port)
