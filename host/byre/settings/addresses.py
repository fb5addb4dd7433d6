"""The names under which this machine is reached."""

import socket
from ipaddress import ip_address


def machine_name() -> str:
    """The name by which phones on the same network find this machine."""
    return socket.gethostname().partition(".")[0].lower() + ".local"


def is_loopback(address: str) -> bool:
    try:
        return address == "localhost" or ip_address(address).is_loopback
    except ValueError:
        return False
