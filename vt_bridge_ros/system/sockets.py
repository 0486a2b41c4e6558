"""The sockets that the middleware has opened in this process."""

import socket
from contextlib import suppress
from pathlib import Path

# Eight images. The kernel grants at most net.core.rmem_max.
RECEIVE_BYTES = 2**23


def widen_receive_buffers() -> None:
    """One image is four times Linux's default, and a fragment that does not fit costs seconds to get again.

    Fast DDS has a setting for this, which ROS overrides when discovery is limited to localhost.
    """
    for entry in Path("/proc/self/fd").iterdir():
        if not entry.is_socket():
            continue
        with suppress(OSError), socket.fromfd(int(entry.name), socket.AF_INET, socket.SOCK_DGRAM) as copy:
            udp = copy.getsockopt(socket.SOL_SOCKET, socket.SO_PROTOCOL) == socket.IPPROTO_UDP
            if udp and copy.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) < RECEIVE_BYTES:
                copy.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BYTES)
