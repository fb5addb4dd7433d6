"""A real Mosquitto broker on a free loopback port, with its files in a private folder."""

import getpass
import socket
import subprocess

from byre.settings.sections import Broker
from rig.waiting import free_port, wait_until

USERNAME = "barn"
PASSWORD = "straw and bedding"
MAKE_CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    " -keyout broker.key -out broker.crt -subj /CN=broker -addext subjectAltName=IP:127.0.0.1"
)


class Mosquitto:
    """Runs from `with` to its end. `settings` is the [mqtt] section that reaches it.

    It keeps nothing on disk, so a restart forgets retained messages. `acl` is the text of an
    access list.
    """

    def __init__(self, folder, *, login=False, tls=False, acl=""):
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._process = None
        self.port = free_port()
        lines = [
            f"user {getpass.getuser()}",
            "set_tcp_nodelay true",
            f"listener {self.port} 127.0.0.1",
            f"allow_anonymous {'false' if login else 'true'}",
        ]
        if login:
            (folder / "passwords").touch(mode=0o600)
            self.add_user(USERNAME, PASSWORD)
            lines.append(f"password_file {folder / 'passwords'}")
        if tls:
            self._run(*MAKE_CERTIFICATE.split())
            lines += [f"certfile {folder / 'broker.crt'}", f"keyfile {folder / 'broker.key'}"]
        if acl:
            (folder / "acl").write_text(acl)
            lines.append(f"acl_file {folder / 'acl'}")
        (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        self.settings = Broker(
            host="127.0.0.1",
            port=self.port,
            username=USERNAME if login else "",
            password=PASSWORD if login else "",
            tls=tls,
            ca_file=str(folder / "broker.crt") if tls else "",
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def add_user(self, username, password):
        """Takes effect at the next start."""
        self._run("mosquitto_passwd", "-b", "passwords", username, password)

    def start(self):
        log = self._folder / "mosquitto.log"
        with log.open("ab") as output:
            command = ["mosquitto", "-c", self._folder / "mosquitto.conf"]
            self._process = subprocess.Popen(command, stdout=output, stderr=output)
        wait_until(lambda: self._process.poll() is not None or self._is_listening())
        assert self._process.poll() is None, log.read_text()

    def stop(self):
        """Kill it, as a power cut would."""
        self._process.kill()
        self._process.wait()

    def restart(self):
        self.stop()
        self.start()

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def _run(self, *command):
        subprocess.run(command, cwd=self._folder, check=True, capture_output=True)
