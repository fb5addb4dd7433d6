"""`byre run` or `byre demo` as a child process, with what it prints."""

import json
import os
import re
import subprocess
import sys
import tempfile

from rig.waiting import wait_until


class Running:
    """Runs `byre ARGUMENTS` from `with` to its end, in `home` or else BYRE_HOME."""

    def __init__(self, *arguments, command=(sys.executable, "-m", "byre"), home=None):
        env = os.environ | {"BYRE_HOME": str(home)} if home else None
        self._out, self._err = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [*command, *map(str, arguments)], stdout=self._out, stderr=self._err, env=env
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self._out.close()
        self._err.close()

    @property
    def stdout(self):
        return _so_far(self._out)

    @property
    def stderr(self):
        return _so_far(self._err)

    @property
    def findings(self):
        return [json.loads(line) for line in self.stdout.splitlines()]

    def wait_for(self, condition, limit_s=60):
        """Like wait_until, but fails at once, with its words, if the process dies."""

        def holds():
            ended = self.process.poll() is not None
            value = condition()
            assert value or not ended, self.stderr
            return value

        return wait_until(holds, limit_s)

    def url(self):
        return self.wait_for(lambda: re.search(r"http://\S+(?=\n)", self.stderr))[0]

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.stderr
        assert "Traceback" not in self.stderr, self.stderr

    def kill(self):
        self.process.kill()
        self.process.wait()


def _so_far(file):
    # pread leaves the offset, which the child shares, where it is.
    return os.pread(file.fileno(), 1 << 24, 0).decode()
