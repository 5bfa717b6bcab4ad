"""A server's process, which ends by itself even if the tests are killed."""

import signal
import subprocess
from pathlib import Path

LIFETIME = 1800  # Seconds.


class ServerProcess:
    def __init__(self, command: list[str], log: Path) -> None:
        """It runs in the log's folder."""
        self.log = log
        with log.open("ab") as output:
            self.watcher = subprocess.Popen(
                ["timeout", "--foreground", "--signal=KILL", str(LIFETIME), *command],
                cwd=log.parent,
                stdout=output,
                stderr=output,
            )

    def is_running(self) -> bool:
        return self.watcher.poll() is None

    def last_words(self) -> str:
        return self.log.read_text()[-4000:]

    def kill(self) -> None:
        """With no warning. On return its ports are free, since `timeout` outlives the server."""
        self.watcher.send_signal(signal.SIGALRM)  # Its time is up.
        self.watcher.wait()
