"""Redis and PostgreSQL on loopback, for the scaled form."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest
import redis

from condyle.cli.showcase import free_port
from tests.support.programs import eventually, program


class Redis:
    """Keeps nothing on disk, so it is empty each time it is entered."""

    def __init__(self, *arguments):
        self.port, self._arguments = free_port(), arguments
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)

    def __enter__(self):
        command = [program("redis-server", "redis-server"), "--save", "", *self._arguments]
        command += ["--bind", "127.0.0.1", "--port", str(self.port)]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        eventually(self._answers)
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        assert self._process.poll() is None
        try:
            return self.client.ping()
        except redis.ConnectionError as error:
            return isinstance(error, redis.AuthenticationError)


class Postgres:
    """It will not run as root, nor could another user reach pytest's folders."""

    def __init__(self):
        self.port = free_port()
        self._user = "postgres" if os.geteuid() == 0 else None
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        self._bin = Path(debian[-1] if debian else program("initdb", "postgresql")).parent

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="condyle-postgres-"))
        if self._user:
            shutil.chown(self._folder, self._user)
        arguments = ("--username=condyle", "--auth=trust", "--encoding=UTF8", "--no-sync")
        assert self._run("initdb", *arguments, "--no-locale").wait() == 0
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        self._process = self._run("postgres", "-h", "127.0.0.1", "-p", str(self.port), "-k", "")
        eventually(self._answers)

    def crash(self):
        """Stop without a checkpoint: the next start recovers from the log."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def new_database(self):
        name = f"site_{uuid4().hex}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, database):
        return f"postgresql://condyle@127.0.0.1:{self.port}/{database}"

    def _run(self, name, *arguments):
        command = [self._bin / name, "-D", self._folder, *arguments]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(command, user=self._user, cwd="/", **quiet)

    def _answers(self):
        assert self._process.poll() is None
        try:
            psycopg.connect(self._url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server
