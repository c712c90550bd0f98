"""/dev/infiniband through plain system calls, for test code that runs under the shim."""

import errno
import fcntl
import inspect
import os
import select
import struct
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

UMAD = "/dev/infiniband/umad0"
ISSM = "/dev/infiniband/issm0"
PORT = Path("/sys/class/infiniband/mlx5_0/ports/1")
REGISTER2, UNREGISTER = 0xC0281B04, 0x40041B02
SUBN, SA, APP, DIRECTED = 0x01, 0x03, 0x20, 0x81
GET, SET, SEND, GET_TABLE, RESPONSE = 0x01, 0x02, 0x03, 0x12, 0x80
NEVER = 600_000
ACTIVE = bytes([1, 1, 1]) + bytes(9)


def script(function, *arguments):
    """The command that runs a function in a Python of its own, with this module's names."""
    source = textwrap.dedent(inspect.getsource(function))
    here = str(Path(__file__).parent)
    start = f"import sys; sys.path.insert(0, {here!r}); from raw_umad import *"
    start += "; import socket, subprocess, threading"
    return (
        sys.executable,
        "-B",
        "-u",
        "-c",
        f"{start}\n{source}\n{function.__name__}(*{arguments!r})",
    )


def error_of(function, *arguments, **options):
    try:
        function(*arguments, **options)
    except OSError as error:
        return errno.errorcode[error.errno]
    return None


def own_lid():
    return int((PORT / "lid").read_text(), 16)


def mad(kind, method, tid=1, attribute=0x11, rest=b""):
    version = 2 if kind == SA else 1
    return (struct.pack(">4B4xQH6x", 1, kind, version, method, tid, attribute) + rest).ljust(
        256, b"\0"
    )


class Received(NamedTuple):
    header: bytes
    mad: bytes

    @property
    def status(self):
        return struct.unpack_from("I", self.header, 4)[0]

    @property
    def lid(self):
        return struct.unpack_from(">H", self.header, 28)[0]

    @property
    def tid(self):
        return struct.unpack_from(">Q", self.mad, 8)[0]


class Agent:
    def __init__(self, kind=APP, method=0, rmpp=0, fd=None, qp=None):
        self.fd = os.open(UMAD, os.O_RDWR | os.O_NONBLOCK) if fd is None else fd
        self.qp = int(kind not in (SUBN, DIRECTED)) if qp is None else qp
        mask = 1 << method if method else 0
        request = bytearray(
            struct.pack(
                "IIBB2xIQQIB3x", 0, self.qp, kind, 2 if kind == SA else 1, 0, mask, 0, 0, rmpp
            )
        )
        fcntl.ioctl(self.fd, REGISTER2, request)
        self.id = struct.unpack_from("I", request)[0]

    def frame(
        self,
        data,
        lid,
        timeout=0,
        retries=0,
        sl=0,
        path_bits=0,
        gid=None,
        gid_index=0,
        p_key_index=0,
    ):
        global_route = struct.pack("4B16s4x", gid is not None, gid_index, 9, 0, gid or b"")
        address = struct.pack(">IIHBB", self.qp, 0x80010000, lid, sl, path_bits) + global_route
        return (
            struct.pack("5I", self.id, 0, timeout, retries, 0)
            + address
            + struct.pack("H6x", p_key_index)
            + data
        )

    def send(self, data, lid, **options):
        return os.write(self.fd, self.frame(data, lid, **options))

    def is_readable(self, wait=0):
        waiter = select.poll()
        waiter.register(self.fd, select.POLLIN)
        return bool(waiter.poll(wait * 1000))

    def receive(self, room=256):
        assert self.is_readable(60)
        data = os.read(self.fd, 64 + room)
        return Received(data[:64], data[64:])
