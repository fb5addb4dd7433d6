"""A real ntfy server on a free loopback port, and a proxy to put in front of it."""

import json
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests

from rig.waiting import free_port, wait_until

USER, PASSWORD = "barn", "p@ss:w/rd#?&%41"


class Ntfy:
    """It keeps its messages across stops. With `login`, only USER may use any topic."""

    def __init__(self, folder, *, login=False, burst=10_000):
        folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.address = f"http://127.0.0.1:{self.port}"
        self._auth = (USER, PASSWORD) if login else None
        self._config = folder / "server.yml"
        options = {
            "listen-http": f"127.0.0.1:{self.port}",
            "cache-file": str(folder / "cache.db"),
            "visitor-request-limit-burst": burst,
            "visitor-request-limit-replenish": "1h",
        }
        if login:
            options |= {"auth-file": str(folder / "users.db"), "auth-default-access": "deny-all"}
        self._config.write_text(json.dumps(options))

    def __enter__(self):
        self.start()
        if self._auth:
            self.manage("user", "add", "--role=admin", USER, input=f"{PASSWORD}\n{PASSWORD}\n")
        return self

    def __exit__(self, *_):
        self.stop()

    def url(self, topic, port=None):
        return f"ntfy://127.0.0.1:{port or self.port}/{topic}?mode=private"

    def start(self):
        command = ["ntfy", "serve", "--config", self._config]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        wait_until(self._is_listening)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def manage(self, command, *arguments, input=None):
        line = ["ntfy", command, "--config", self._config, *arguments]
        subprocess.run(line, input=input, text=True, check=True, capture_output=True)

    def messages(self, topic):
        """As a phone gets them, oldest first."""
        answer = requests.get(f"{self.address}/{topic}/json?poll=1", auth=self._auth, timeout=30)
        answer.raise_for_status()
        return [json.loads(line) for line in answer.iter_lines()]

    def titles(self, topic):
        return [message["title"] for message in self.messages(topic)]

    def tap(self, button):
        """What the app does for an `http` action."""
        assert button["action"] == "http" and button["url"].startswith(self.address)
        return requests.post(button["url"], button["body"], timeout=30).status_code

    def _is_listening(self):
        assert self._process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Proxy(ThreadingHTTPServer):
    """Passes posts on to a server, and answers `delay_s` late; with `status`, answers so itself."""

    def __init__(self, behind=None, delay_s=0, status=None):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.behind, self.delay_s, self.status = behind, delay_s, status
        self.seen = []  # each request's method and body
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that has given up."""


class _Relay(BaseHTTPRequestHandler):
    def do_POST(self):
        proxy, body = self.server, self.rfile.read(int(self.headers["Content-Length"] or 0))
        # byre listens for answers on a thread of its own, which calls when it likes.
        if not (self.command == "GET" and "-answers" in self.path):
            proxy.seen.append((self.command, body))
        status, address = proxy.status, proxy.behind.address if proxy.behind else ""
        if status is None:
            passed = requests.post(address + self.path, body, headers=self.headers, timeout=30)
            status = passed.status_code
        time.sleep(proxy.delay_s)
        self.send_response_only(status)
        self.send_header("Location", address + self.path)
        self.end_headers()

    do_GET = do_POST
