"""A throw-away PostgreSQL 15 server: the oracle for SQL, and the connector's other end."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

VERSION = 15
SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "timezone": "UTC",
    "datestyle": "ISO,MDY",
    "fsync": "off",
    "jit": "off",
    "autovacuum": "off",
    "statement_timeout": "5s",
    "temp_file_limit": "256MB",
    "log_min_messages": "fatal",
}
MARK = "--end-of-reply--"


@dataclass(frozen=True)
class Reply:
    text: str
    error: str | None


def quote(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def environment() -> dict[str, str]:
    """Ours, less the variables that would redirect or reconfigure PostgreSQL's programs."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    return kept | {"PGCLIENTENCODING": "UTF8", "LC_ALL": "C"}


@dataclass(frozen=True)
class Postgres:
    programs: Path
    port: int
    folder: Path
    settings: Mapping[str, str]

    def url(self, database: str = "postgres", user: str = "postgres") -> str:
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def control(self, program: str, *arguments: str) -> None:
        """Run a program on the server's files, as their owner."""
        user = ["runuser", "-u", "postgres", "--"] if os.geteuid() == 0 else []
        done = subprocess.run(
            [*user, str(self.programs / program), "-D", str(self.folder / "data"), *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            cwd=self.folder,
            env=environment(),
            check=False,
        )
        if done.returncode:
            log = self.folder / "log"
            logged = log.read_text()[-4000:] if log.exists() else ""
            raise RuntimeError(f"{program} failed: {done.stderr}{logged}")

    def start(self) -> None:
        options = " ".join(f"-c {name}={value}" for name, value in self.settings.items())
        log = str(self.folder / "log")
        self.control("pg_ctl", "start", "-w", "-l", log, "-o", f"-p {self.port} {options}")

    def stop(self, mode: str = "immediate") -> None:
        if (self.folder / "data/postmaster.pid").exists():
            self.control("pg_ctl", "stop", "-w", "-m", mode)

    def script(self, text: str, database: str = "postgres") -> str:
        """What the statements print. The first failure raises."""
        done = subprocess.run(
            [str(self.programs / "psql"), "-XAtq", "-v", "ON_ERROR_STOP=1", self.url(database)],
            input=text,
            capture_output=True,
            encoding="utf-8",
            env=environment(),
            check=False,
        )
        if done.returncode:
            raise RuntimeError(f"psql failed: {done.stderr[-1000:]}")
        return done.stdout.strip()

    def run(self, statements: Sequence[str]) -> list[Reply]:
        """Run the statements over one connection. Each gets a reply, even after a failure."""
        # Sent as literals, so that a stray quote or bracket cannot swallow the next statement.
        script = "".join(
            f"SELECT {quote(statement)} \\gexec\n"
            f"\\if :ERROR\n\\echo {MARK} :LAST_ERROR_MESSAGE {MARK}\n"
            f"\\else\n\\echo {MARK}{MARK}\n\\endif\n"
            for statement in statements
        )
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-U", "postgres"]
        done = subprocess.run(
            [str(self.programs / "psql"), "-XAtq", *address],
            input=script,
            capture_output=True,
            encoding="utf-8",
            env=environment(),
            check=False,
        )
        parts = [part.strip() for part in done.stdout.split(MARK)]
        if done.returncode or len(parts) != 2 * len(statements) + 1:
            raise RuntimeError(f"psql failed: {done.stderr[-1000:]}")
        return [Reply(parts[i], parts[i + 1] or None) for i in range(0, len(parts) - 1, 2)]


def find_programs() -> Path:
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    if shutil.which("pg_config"):
        named = subprocess.check_output(["pg_config", "--bindir"], text=True)
        folders.insert(0, Path(named.strip()))
    for folder in folders:
        if (folder / "initdb").exists():
            if f") {VERSION}." in subprocess.check_output([folder / "initdb", "-V"], text=True):
                return folder
    sys.exit(f"these tests need the PostgreSQL {VERSION} server (Debian: postgresql-{VERSION})")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def temporary_postgres(**settings: str) -> Iterator[Postgres]:
    with tempfile.TemporaryDirectory(prefix="freshet-postgres-") as folder:
        server = Postgres(find_programs(), free_port(), Path(folder), SETTINGS | settings)
        if os.geteuid() == 0:
            shutil.chown(folder, "postgres")
        # SIGTERM must unwind too, or the server would outlive us.
        handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        try:
            locale = ["-E", "UTF8", "--locale=C", "--lc-collate=C", "--lc-ctype=C.UTF-8"]
            server.control("initdb", "-U", "postgres", "-A", "trust", "-N", *locale)
            server.start()
            yield server
        finally:
            server.stop()
            signal.signal(signal.SIGTERM, handler)
