# SPDX-License-Identifier: GPL-2.0
"""Readers of what the views write, made from the formats' descriptions and strict about them.

A stack is a tuple of the thread's name and then its frames from the root.
"""

import base64
import gzip
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from html.parser import HTMLParser
from typing import Any

Stacks = Counter[tuple[str, ...]]
Message = defaultdict[int, list[Any]]


def read_folded(text: str) -> Stacks:
    stacks: Stacks = Counter()
    for line in text.split("\n")[:-1]:
        frames, _, count = line.rpartition(" ")
        stacks[tuple(name.removesuffix("_[k]") for name in frames.split(";"))] += int(count)
    return stacks


@dataclass
class Sample:
    stack: tuple[str, ...]
    pid: int
    tid: int
    cpu: int
    time: str
    weight: int
    event: str


def read_dump(text: str) -> list[Sample]:
    samples = []
    for block in text.split("\n\n")[:-1]:
        heading, *lines = block.split("\n")
        fields = re.fullmatch(r"(\S.*?) +(\d+)/(\d+) +\[(\d+)] +(\d+\.\d{6}): +(\d+) (\S+): ",
                              heading)
        assert fields, heading
        names = []
        for line in lines:
            frame = re.fullmatch(r"\t *[0-9a-f]+ (.+?)(?:\+0x[0-9a-f]+)? \(\S+\)", line)
            assert frame, line
            names.append(frame[1])
        comm, pid, tid, cpu, time, weight, event = fields.groups()
        samples.append(Sample((comm, *reversed(names)), int(pid), int(tid), int(cpu), time,
                              int(weight), event))
    return samples


def read_table(text: str) -> dict[tuple[str, ...], tuple[float, ...]]:
    """The rows of report or diff: from the cells that name each, to its numbers."""
    rows = {}
    text = re.sub(r"(?s)# (Hottest|Call tree).*?(\n\n|\Z)", "", text)
    text = re.sub(r" +\d+(?: +[\d.]+ [um]?s| {11}-){3}", "", text)  # the figures of waits
    text = re.sub(r"([-+][\d.]+%) +[\d.]+% [* ]", r"\1", text)  # the noise of a change
    for numbers, cells in re.findall(r"^((?: +(?:[-+]?[\d.]+%|-)){1,3}(?: {4,}\d+)?)  (.*)", text,
                                     re.M):
        key = tuple(re.sub(r"^\[[.k]] ", "", cell) for cell in re.split("  +", cells))
        assert key not in rows, key
        rows[key] = tuple(0 if n == "-" else float(n.rstrip("%")) for n in numbers.split())
    return rows


def varint(data: Iterator[int], first: int | None = None) -> int:
    byte = next(data) if first is None else first
    return byte if byte < 128 else byte - 128 + (varint(data) << 7)


def varints(packed: bytes) -> list[int]:
    data = iter(packed)
    return [varint(data, first) for first in data]


def message(encoded: bytes) -> Message:
    fields: Message = defaultdict(list)
    data = iter(encoded)
    for first in data:
        number, wire_type = divmod(varint(data, first), 8)
        assert wire_type in (0, 1, 2)
        if wire_type == 1:
            fields[number].append(int.from_bytes([next(data) for _ in range(8)], "little"))
            continue
        value = varint(data)
        fields[number].append(bytes([next(data) for _ in range(value)]) if wire_type else value)
    return fields


def number(fields: Message, field: int) -> int:
    return int(fields[field][-1]) if fields[field] else 0


class Pprof:
    """The numbers are those of the fields in profile.proto."""

    def __init__(self, data: bytes) -> None:
        profile = message(gzip.decompress(data))
        self.strings = [string.decode() for string in profile[6]]
        assert self.strings[0] == ""
        self.types = [(self.string(kind, 1), self.string(kind, 2))
                      for kind in map(message, profile[1])]
        self.samples = [message(sample) for sample in profile[2]]
        self.mappings, self.locations, self.functions = (self.by_id(profile[n]) for n in (3, 4, 5))
        for location in self.locations.values():
            if location[2]:
                mapping = self.mappings[number(location, 2)]
                assert number(mapping, 2) <= number(location, 3) < number(mapping, 3)

    @staticmethod
    def by_id(encoded: list[bytes]) -> dict[int, Message]:
        table = {number(fields, 1): fields for fields in map(message, encoded)}
        assert list(table) == list(range(1, len(encoded) + 1))  # as Parca demands
        return table

    def string(self, fields: Message, field: int) -> str:
        return str(self.strings[number(fields, field)])

    def labels(self, sample: Message) -> dict[str, str | int]:
        return {self.string(label, 1): self.string(label, 2) or number(label, 3)
                for label in map(message, sample[3])}

    def lines(self, location: int) -> list[tuple[str, str, int]]:
        """Function, file and line, the innermost first."""
        lines = [(self.functions[number(line, 1)], number(line, 2))
                 for line in map(message, self.locations[location][4])]
        return [(self.string(function, 2), self.string(function, 4), n) for function, n in lines]

    def stacks(self, value: int) -> Stacks:
        names = {location: [line[0] for line in self.lines(location)]
                 for location in self.locations}
        stacks: Stacks = Counter()
        for sample in self.samples:
            frames = [name for location in varints(sample[1][0]) for name in names[location]]
            values = varints(sample[2][0])
            assert len(values) == len(self.types)
            stacks[(str(self.labels(sample)["comm"]), *reversed(frames))] += values[value]
        return stacks


def firefox_stack(thread: dict[str, Any], row: int | None) -> tuple[str, ...]:
    names = []
    while row is not None:
        function = thread["frameTable"]["func"][thread["stackTable"]["frame"][row]]
        names.append(thread["stringArray"][thread["funcTable"]["name"][function]])
        caller = thread["stackTable"]["prefix"][row]
        assert caller is None or caller < row
        row = caller
    return (thread["name"], *reversed(names))


def read_firefox(text: str) -> Stacks:
    """Counts samples, or microseconds where the samples have weights."""
    stacks: Stacks = Counter()
    for thread in json.loads(text)["threads"]:
        for table in thread.values():
            columns = table.values() if isinstance(table, dict) else ()
            assert all(len(each) == table["length"] for each in columns if isinstance(each, list))
        samples = thread["samples"]
        assert samples["time"] == sorted(samples["time"])
        for n, row in enumerate(samples["stack"]):
            stacks[firefox_stack(thread, row)] += (round(samples["weight"][n] * 1000)
                                                   if samples["weight"] else 1)
    return stacks


class Page(HTMLParser):
    """A flame graph, as far as it can be read without a browser."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.tags: list[str] = []
        self.texts: dict[str | None, str] = defaultdict(str)
        self.open_id: str | None = None
        self.feed(text)
        self.settings = json.loads(self.texts["profile"])

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.append(tag)
        self.open_id = dict(attrs).get("id")

    def handle_endtag(self, tag: str) -> None:
        self.open_id = None

    def handle_data(self, data: str) -> None:
        self.texts[self.open_id] += data

    def stacks(self, value: int, tree: str = "unfolded") -> Stacks:
        """VALUE chooses among the count, the weight and the baseline."""
        data = iter(base64.b64decode(self.texts[tree]))
        size, _ = varint(data), varint(data)
        stacks: Stacks = Counter()
        callers: list[tuple[str, ...]] = [()]
        for _ in range(1, size):
            frame, flags = divmod(varint(data), 8)
            has_child, has_sibling, has_self = (flags & bit for bit in (1, 2, 4))
            stack = (*(callers[-1] if has_sibling else callers.pop()),
                     self.settings["frames"][frame][0])
            if has_self:
                stacks[stack] += [varint(data) for _ in range(3)][value]
            if has_child:
                callers.append(stack)
        return stacks
