# SPDX-License-Identifier: GPL-2.0
"""The container of docs/format.md, written apart from the reader, to take files apart and to
forge them."""

import ctypes
import os
import struct
import subprocess
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

EPOCH, JIT_NAMES, END = 1, 2, 3
INFO, OBJECTS, LOCATIONS, NAMES, NODES, THREADS, SAMPLES, LOSSES = range(1, 9)
CHUNK_HEADER = struct.Struct("<4sHHIIIIII")

zstd = ctypes.CDLL("libzstd.so.1")
zstd.ZSTD_createDCtx.restype = ctypes.c_void_p


class ZstdBuffer(ctypes.Structure):
    _fields_ = [("bytes", ctypes.c_char_p), ("size", ctypes.c_size_t), ("at", ctypes.c_size_t)]


@dataclass
class Chunk:
    type: int
    epoch: int
    index: int
    raw: bytes


def make_recording(description: str) -> bytes:
    return subprocess.run([f"{os.environ['STACKWELL_TOOLS']}/mkrecording", "-"], check=True,
                          input=description.encode(), stdout=subprocess.PIPE).stdout


def checksummed(data: bytes) -> bytes:
    return data + struct.pack("<I", zlib.crc32(data))


def file_header(version: int = 1) -> bytes:
    return checksummed(b"STACKWEL" + struct.pack("<I", version))


def varint(value: int) -> bytes:
    groups = [value >> shift & 0x7f for shift in range(0, max(value.bit_length(), 1), 7)]
    return bytes([group | 0x80 for group in groups[:-1]] + groups[-1:])


def section(kind: int, rows: int, *columns: bytes) -> bytes:
    return b"".join([varint(kind), varint(rows), varint(len(columns)),
                     *(varint(len(column)) + column for column in columns)])


def chunks(data: bytes) -> Iterator[Chunk]:
    """The chunks of an undamaged file, expanded."""
    assert data[:16] == file_header()
    streams: dict[tuple[int, int], ctypes.c_void_p] = {}
    at = 16
    while at < len(data):
        magic, kind, version, epoch, index, size, raw_size, checksum, _ = \
            CHUNK_HEADER.unpack_from(data, at)
        raw = payload = data[at + 32:at + 32 + size]
        assert (magic, version, checksum) == (b"\xf7SWc", 1, zlib.crc32(payload))
        assert data[at:at + 32] == checksummed(data[at:at + 28])
        if kind != END:
            if (kind, epoch) not in streams:
                streams[kind, epoch] = ctypes.c_void_p(zstd.ZSTD_createDCtx())
            room = ctypes.create_string_buffer(raw_size + 1)
            source = ZstdBuffer(payload, size)
            target = ZstdBuffer(ctypes.cast(room, ctypes.c_char_p), raw_size + 1)
            zstd.ZSTD_decompressStream(streams[kind, epoch], ctypes.byref(target),
                                       ctypes.byref(source))
            assert (source.at, target.at) == (size, raw_size)
            raw = room.raw[:raw_size]
        yield Chunk(kind, epoch, index, raw)
        at += 32 + size


def stored(chunk: Chunk) -> bytes:
    """The payload, as zstd blocks that are not compressed."""
    if chunk.type == END:
        return chunk.raw
    starts_frame = chunk.type != EPOCH or not chunk.index
    blocks = [chunk.raw[at:at + 65536] for at in range(0, len(chunk.raw), 65536)]
    return b"".join([b"\x28\xb5\x2f\xfd\x00\x50" * starts_frame,
                     *((len(block) << 3).to_bytes(3, "little") + block for block in blocks),
                     b"\x01\x00\x00" * (chunk.type != EPOCH)])


def sealed(chunk: Chunk, payload: bytes | None = None, raw_size: int | None = None) -> bytes:
    payload = stored(chunk) if payload is None else payload
    if raw_size is None:
        raw_size = 0 if chunk.type == END else len(chunk.raw)
    header = CHUNK_HEADER.pack(b"\xf7SWc", chunk.type, 1, chunk.epoch, chunk.index, len(payload),
                               raw_size, zlib.crc32(payload), 0)
    return checksummed(header[:28]) + payload
