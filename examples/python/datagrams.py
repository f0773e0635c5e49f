"""A whole wirebench transport in Python. docs/languages.md explains each part.

    wirebench check ./datagrams.py
    wirebench run --transport ./datagrams.py,uds_fs --bench rtt --size 128
"""

from __future__ import annotations

import select
import socket
from typing import Any


class Transport:
    """Unix datagram sockets, from Python"""

    medium = "unix_datagram"  # chooses the floor
    max_payload_bytes = 64 * 1024
    can_block = True

    def __init__(self, config: Any) -> None:
        # The harness removes scratch_dir, even after a crash.
        self.address = f"{config.scratch_dir}/{config.run_id}_{config.role[0]}"
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(self.address)
        self.socket.setblocking(False)

    def connect(self, address: str) -> None:
        self.socket.connect(address)

    def send(self, message: bytes) -> bool:
        try:
            self.socket.send(message)
        except BlockingIOError:
            return False  # no room now; the harness tries again
        return True

    def receive(self, timeout: float) -> bytes | None:
        if timeout > 0:
            select.select([self.socket], [], [], timeout)
        try:
            return self.socket.recv(self.max_payload_bytes)
        except BlockingIOError:
            return None

    def close(self) -> None:
        self.socket.close()
