# SPDX-License-Identifier: GPL-2.0
"""Checks each distinct call edge of an x86-64 recording, with none of the reader's code: a return
address follows a call, and a direct call reaches its callee or something that can jump to it."""

import functools
import sys
from collections import namedtuple
from pathlib import Path

import capstone
from elftools.elf.elffile import ELFFile

sys.path.append(str(Path(__file__).resolve().parents[1] / "reader"))
import recording_format as layout  # noqa: E402

Object = namedtuple("Object", "kind path base flags")
Frame = namedtuple("Frame", "object address is_return name start")
FILE = 1
PYTHON, RUBY = 1, 2
# Go's runtime makes up these return addresses, and has its signal handler call the last.
NEVER_CALL = ("runtime.goexit", "runtime.systemstack_switch")
NEVER_CALLED = ("runtime.asyncPreempt",)
DECODER = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
MAX_FOLLOWED = 200_000


class Column:
    def __init__(self, data):
        self.data, self.at = data, 0

    def number(self):
        value = shift = 0
        while True:
            byte = self.data[self.at]
            self.at += 1
            value |= (byte & 0x7f) << shift
            shift += 7
            if byte < 0x80:
                return value

    def difference(self):
        value = self.number()
        return -(value + 1 >> 1) if value & 1 else value >> 1

    def string(self):
        size = self.number()
        self.at += size
        return self.data[self.at - size:self.at]


class Epoch:
    def __init__(self):
        self.objects, self.last_offsets = [None], [0]
        self.frames, self.functions, self.nodes = [None], [None], [(0, 0)]
        self.last_named = 0

    def read(self, raw):
        readers = {layout.OBJECTS: self.add_object, layout.LOCATIONS: self.add_location,
                   layout.NAMES: self.add_name, layout.NODES: self.add_node}
        payload = Column(raw)
        while payload.at < len(raw):
            kind, rows = payload.number(), payload.number()
            columns = [Column(payload.string()) for _ in range(payload.number())]
            for _ in range(rows * (kind in readers)):
                readers[kind](*columns)

    def add_object(self, row):
        kind, path, _ = row.number(), row.string().decode(), row.string()
        self.objects.append(Object(kind, path, row.number(), row.number()))
        self.last_offsets.append(0)

    def add_location(self, tags, offsets):
        number, is_return = divmod(tags.number(), 2)
        self.last_offsets[number] += offsets.difference()
        found = self.objects[number]
        address = (self.last_offsets[number] + found.base) % 2**64
        self.frames.append(Frame(found, address, is_return, "", address))

    def add_name(self, locations, functions, starts=None, texts=None):
        self.last_named += locations.difference()
        frame, number = self.frames[self.last_named], functions.number()
        if not number:
            texts.number()
            self.functions.append((texts.string().decode(errors="replace"),
                                   frame.address - starts.difference()))
        name, start = self.functions[number or -1]
        self.frames[self.last_named] = frame._replace(name=name, start=start)

    def add_node(self, parents, locations):
        parent = parents.number()
        self.nodes.append((parent - 1 if parent else len(self.nodes) - 1, locations.number()))

    def edges(self):
        """Python's and Ruby's frames stand between native ones that call each other."""
        native = [0]
        for parent, location in self.nodes[1:]:
            is_native = self.frames[location].object.flags >> 2 & 15 not in (PYTHON, RUBY)
            native.append(location if is_native else native[parent])
        return {(self.frames[native[parent]], self.frames[location])
                for (parent, location), own in zip(self.nodes, native)
                if native[parent] and own == location}


@functools.cache
def segments(path):
    with open(path, "rb") as file:
        return [(segment["p_vaddr"], segment.data()) for segment in ELFFile(file).iter_segments()
                if segment["p_type"] == "PT_LOAD" and segment["p_flags"] & 1]


def decode(path, address):
    """The size, the mnemonic, and where it leads if it says so."""
    for start, code in segments(path):
        if 0 <= address - start < len(code):
            for _, size, mnemonic, operand in DECODER.disasm_lite(
                    code[address - start:address - start + 15], address, 1):
                is_direct = operand.startswith("0x") and " " not in operand
                return size, mnemonic.split()[-1], int(operand, 16) if is_direct else None
    return 1, "", None


def calls_before(path, address):
    """The targets, with None for an indirect one. The bytes may be read in several ways."""
    found = ((size, *decode(path, address - size)) for size in range(2, 8))
    return [target for wanted, size, mnemonic, target in found
            if size == wanted and mnemonic == "call"]


@functools.cache
def reachable(path, start):
    """The instructions that jumps lead to, or None if they may lead anywhere."""
    seen, untried = set(), [start]
    while untried:
        address = untried.pop()
        if address in seen:
            continue
        seen.add(address)
        size, mnemonic, target = decode(path, address)
        if not mnemonic or (mnemonic == "jmp" and target is None) or len(seen) > MAX_FOLLOWED:
            return None
        if mnemonic.startswith(("j", "loop")):
            untried.append(target)
        if mnemonic not in ("jmp", "ret", "ud2", "hlt", "int3"):
            untried.append(address + size)
    return seen


def fault_of(caller, callee, path):
    targets = calls_before(path, caller.address)
    if not targets:
        return "follows no call"
    in_file = callee.object.path == caller.object.path
    for target in targets:
        if target is None or (in_file and target == callee.start):
            return None
        seen = reachable(path, target)
        if seen is None or (in_file and any(callee.start <= at <= callee.address for at in seen)):
            return None
    return f"calls {targets[0]:#x}, which cannot lead there"


def is_gap(frame):
    return frame.object.flags >> 8 & 1


def audit(recording, locate=str):
    """Returns how many edges were checked, and a line for each that fails. A caller in generated
    code or the vDSO cannot be read afterwards. `locate` turns a recorded path into one here."""
    epochs = {}
    for chunk in layout.chunks(recording.read_bytes()):
        if chunk.type == layout.EPOCH:
            epochs.setdefault(chunk.epoch, Epoch()).read(chunk.raw)
    edges = {(caller, callee) for epoch in epochs.values() for caller, callee in epoch.edges()
             if caller.is_return and caller.object.kind == FILE and not is_gap(callee) and
             not caller.name.startswith(NEVER_CALL) and not callee.name.startswith(NEVER_CALLED)}
    faults = ((caller, callee, fault_of(caller, callee, locate(caller.object.path)))
              for caller, callee in edges)
    return len(edges), sorted(
        f"{caller.name} ({caller.object.path} {caller.address:#x}) {fault}: "
        f"{callee.name} ({callee.object.path} {callee.address:#x})"
        for caller, callee, fault in faults if fault)
