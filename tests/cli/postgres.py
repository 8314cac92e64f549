"""A private PostgreSQL, on a socket in a folder of its own."""
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest


class Postgres:
    def __init__(self):
        self.programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"))[-1]
        self.folder = Path(tempfile.mkdtemp(prefix="pg"))
        self.env = {"PGHOST": str(self.folder), "PGUSER": "me", "PGDATABASE": "postgres"}
        self.user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        self.call("initdb", "--no-sync", "--auth=trust", "--username=me", self.folder / "data")

    def call(self, program, *arguments, check=True):
        argv = [self.programs / program, *arguments]
        return subprocess.run(argv, user=self.user, cwd="/", capture_output=True, check=check)

    def control(self, *arguments, check=True):
        options = f"-k {self.folder} -c listen_addresses= -c fsync=off"
        places = ["-D", self.folder / "data", "-l", self.folder / "log"]
        return self.call("pg_ctl", *places, "-o", options, *arguments, check=check)

    def query(self, sql):
        login = ["-h", self.folder, "-U", "me", "postgres"]
        return self.call("psql", "-qAtc", sql, *login).stdout.decode().strip()


@pytest.fixture(scope="session")
def installed_postgres():
    made = Postgres()
    yield made
    made.control("stop", "-m", "immediate", check=False)
    shutil.rmtree(made.folder)


@pytest.fixture
def postgres(installed_postgres, box):
    """Running, with an account that holds 1000."""
    if installed_postgres.control("status", check=False).returncode:
        installed_postgres.control("start")
    installed_postgres.query("DROP TABLE IF EXISTS account; SELECT 1000 AS balance INTO account")
    box.env.update(installed_postgres.env)
    return installed_postgres
