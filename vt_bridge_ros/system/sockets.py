"""Enlarging the receive buffers of the UDP sockets that the middleware has opened in this process."""

import socket
from contextlib import suppress
from pathlib import Path

# Room for eight images. The kernel grants at most net.core.rmem_max.
RECEIVE_BUFFER_BYTES = 2**23


def widen_receive_buffers() -> None:
    """Raise the receive buffer of every UDP socket in this process to RECEIVE_BUFFER_BYTES.

    One image is four times the size of Linux's default buffer, and a fragment that does not fit takes seconds to be
    sent again. Fast DDS has a setting for this, but ROS overrides it when discovery is limited to localhost.
    """
    for entry in Path("/proc/self/fd").iterdir():
        if not entry.is_socket():
            continue
        with suppress(OSError), socket.fromfd(int(entry.name), socket.AF_INET, socket.SOCK_DGRAM) as copy:
            is_udp = copy.getsockopt(socket.SOL_SOCKET, socket.SO_PROTOCOL) == socket.IPPROTO_UDP
            if is_udp and copy.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) < RECEIVE_BUFFER_BYTES:
                copy.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER_BYTES)
