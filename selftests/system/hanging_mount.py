#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""hanging_mount.py FOLDER FILE: serves FILE in FOLDER through FUSE, and prints a line.

After SIGUSR1 it takes requests and answers none, like a server that hangs.
"""

import ctypes
import errno
import os
import signal
import struct
import sys
from pathlib import Path

LOOKUP, FORGET, GETATTR, OPEN, READ, RELEASE, INIT, BATCH_FORGET = 1, 2, 3, 14, 15, 18, 26, 42
REQUEST = struct.Struct("=IIQQ16x")
ROOT, FILE = 1, 2
KEEP_CACHE = 2
HOUR = 3600


def attributes(node, size):
    mode = 0o40755 if node == ROOT else 0o100755
    return struct.pack("=QQ44xII20x", node, size, mode, 1)


def answer(opcode, node, body, content):
    if opcode == INIT:
        return struct.pack("=IIII4xI40x", 7, 31, 1 << 17, 0, 4096)
    if opcode == LOOKUP:
        return struct.pack("=QQQQ8x", FILE, 0, HOUR, HOUR) + attributes(FILE, len(content))
    if opcode == GETATTR:
        return struct.pack("=Q8x", HOUR) + attributes(node, len(content))
    if opcode == OPEN:
        return struct.pack("=QI4x", 0, KEEP_CACHE)
    if opcode == READ:
        offset, size = struct.unpack_from("=8xQI", body)
        return content[offset:offset + size]
    return b"" if opcode == RELEASE else None


def main(folder, file):
    content = Path(file).read_bytes()
    device = os.open("/dev/fuse", os.O_RDWR)
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0"
    if ctypes.CDLL(None).mount(b"hanging", folder.encode(), b"fuse", 0, options.encode()):
        sys.exit("cannot mount")
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    print(flush=True)
    while True:
        request = os.read(device, 1 << 17)
        _, opcode, unique, node = REQUEST.unpack_from(request)
        if signal.SIGUSR1 in signal.sigpending() or opcode in (FORGET, BATCH_FORGET):
            continue
        reply = answer(opcode, node, request[REQUEST.size:], content)
        error, reply = (-errno.ENOSYS, b"") if reply is None else (0, reply)
        os.write(device, struct.pack("=IiQ", 16 + len(reply), error, unique) + reply)


if __name__ == "__main__":
    main(*sys.argv[1:])
