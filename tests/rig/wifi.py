"""A home network for the board rig. Every address on it is on the loopback interface."""

import socket

from byre.settings.keys import change_settings

NAME, PASSWORD = "Café net", 'it\'s "s3cret" \\o/'
HOSTS = ["127.0.9.10", "127.0.9.11"]
ON_WIFI = {"plugins": ["router"], "network": (NAME, PASSWORD), "lan": HOSTS}


def listen_on_loopback(home):
    """Returns the port."""
    with socket.socket() as free:
        free.bind((HOSTS[0], 0))
        port = free.getsockname()[1]
    change_settings(home, {"nodes.wifi_listen": HOSTS[0], "nodes.wifi_port": str(port)})
    return port
