# SPDX-License-Identifier: GPL-2.0
"""Writes jitdumps and Go's function tables. An order is struct's: "<" or ">"."""

import struct

GO_MAGIC = {"1.2": 0xfffffffb, "1.16": 0xfffffffa, "1.18": 0xfffffff0, "1.20": 0xfffffff1}


def jitdump_header(order: str = "<", flags: int = 0) -> bytes:
    return struct.pack(f"{order}6I2Q", 0x4a695444, 1, 40, 62, 0, 1, 0, flags)


def jitdump_record(kind: int, when: int, body: bytes, order: str = "<") -> bytes:
    return struct.pack(f"{order}2IQ", kind, 16 + len(body), when) + body


def code_load(when: int, start: int, size: int, index: int, name: str, order: str = "<") -> bytes:
    fields = struct.pack(f"{order}2I4Q", 1, 1, start, start, size, index)
    return jitdump_record(0, when, fields + name.encode() + b"\0" + b"\x90" * size, order)


def code_move(when: int, old: int, new: int, size: int, index: int, order: str = "<") -> bytes:
    fields = struct.pack(f"{order}2I5Q", 1, 1, new, old, new, size, index)
    return jitdump_record(1, when, fields, order)


def go_table(version: str, text: int, names: list[str], order: str = "<") -> bytes:
    """For functions of 16 bytes each, from @text on."""
    nr_words = {"1.2": 1, "1.16": 7}.get(version, 8)
    field, first = ("I", 0) if nr_words == 8 else ("Q", text)
    size = struct.calcsize(field)
    index_at = 8 + 8 * nr_words
    index_size = (2 * len(names) + 1) * size
    names_at = index_at + index_size + len(names) * (size + 4)
    origin = version == "1.2"  # places count from the table's start, not from their part's
    index = records = strings = b""
    for number, name in enumerate(names):
        start = first + 16 * number
        index += struct.pack(f"{order}2{field}", start,
                             origin * index_at + index_size + len(records))
        records += struct.pack(f"{order}{field}I", start, origin * names_at + len(strings))
        strings += name.encode() + b"\0"
    index += struct.pack(order + field, first + 16 * len(names))
    words = {1: [], 7: [0, names_at, 0, 0, 0, index_at],
             8: [0, text, names_at, 0, 0, 0, index_at]}[nr_words]
    return struct.pack(f"{order}I4B{nr_words}Q", GO_MAGIC[version], 0, 0, 1, 8, len(names),
                       *words) + index + records + strings
