"""How a node shows itself over Bluetooth. It advertises only while it wants the host to connect."""

from binascii import unhexlify

# BlueZ caches a device's table of these, so a new layout needs a new service UUID.
SERVICE_UUID = "b79e0001-5c1d-4a8e-9f27-63d0e4a1c8b5"
TO_NODE_UUID = "b79e0002-5c1d-4a8e-9f27-63d0e4a1c8b5"
FROM_NODE_UUID = "b79e0003-5c1d-4a8e-9f27-63d0e4a1c8b5"

# The company id that the Bluetooth SIG leaves unassigned.
COMPANY_ID = 0xFFFF
_ID_BYTES = 4


def pack(node_id: bytes, stays_connected: bool) -> bytes:
    """Flags, the service and the node's id: 30 of the 31 bytes that are allowed."""
    service = bytes(reversed(unhexlify(SERVICE_UUID.replace("-", ""))))
    return (
        b"\x02\x01\x06\x11\x07"
        + service
        + b"\x08\xff\xff\xff"
        + node_id
        + bytes((stays_connected,))
    )


def unpack(company_data: bytes) -> "tuple[bytes, bool] | None":
    """The node's id, and whether it stays connected. Nothing vouches for either."""
    if len(company_data) <= _ID_BYTES:
        return None
    return company_data[:_ID_BYTES], bool(company_data[_ID_BYTES] & 1)
