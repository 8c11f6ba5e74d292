"""The sockets to the server. A message is a list of byte strings: their count, their sizes, then their bytes."""

from __future__ import annotations

import os
import socket
import struct
from typing import Sequence

CALLS_DESCRIPTOR = 3
ENGINE_DESCRIPTOR = 4


class Channel:
    def __init__(self, descriptor: int) -> None:
        # The server learns of a crash when the socket closes, so a handler's own children must not keep it open.
        os.set_inheritable(descriptor, False)
        self._socket = socket.socket(fileno=descriptor)
        self._socket.settimeout(None)
        os.register_at_fork(after_in_child=self._socket.close)

    def send(self, parts: Sequence[str | bytes | bytearray | memoryview]) -> None:
        views = [memoryview(part.encode(errors="surrogateescape") if isinstance(part, str) else part) for part in parts]
        head = struct.pack(f"={len(views) + 1}Q", len(views), *(view.nbytes for view in views))
        self._socket.sendall(b"".join([head, *views]))

    def receive(self) -> list[bytearray]:
        """Raises EOFError once the server has hung up."""
        (count,) = struct.unpack("=Q", self._read(8))
        return [self._read(size) for size in struct.unpack(f"={count}Q", self._read(8 * count))]

    def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            received = self._socket.recv_into(rest)
            if received == 0:
                raise EOFError("the server has hung up")
            rest = rest[received:]
        return data
