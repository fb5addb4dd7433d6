"""`byre run --json --no-web` as a process of its own."""

import json
import os
import signal
import subprocess
import sys
import tempfile


class RunningDaemon:
    def __init__(self, home, *arguments, env=None):
        self._stdout, self._stderr = (tempfile.TemporaryFile() for _ in range(2))  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-m", "byre", "run", "--json", "--no-web", *map(str, arguments)],
            env=os.environ | {"BYRE_HOME": str(home)} | (env or {}),
            stdout=self._stdout,
            stderr=self._stderr,
        )

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()

    def findings(self):
        """What it has printed so far."""
        return [json.loads(line) for line in _text(self._stdout).split("\n")[:-1]]

    def messages(self):
        return _text(self._stderr)

    def check(self):
        """True while it runs; use it in a wait, so that a crash is not waited out."""
        assert self.process.poll() is None, self.messages()
        return True

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(60) == 0, self.messages()
        assert "Traceback" not in self.messages(), self.messages()

    def kill(self):
        self.process.kill()
        self.process.wait()


def _text(file):
    return os.pread(file.fileno(), 1 << 24, 0).decode()
