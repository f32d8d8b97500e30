# SPDX-License-Identifier: GPL-2.0
"""A strict reader of OTLP requests. The numbers are those of the fields in profiles.proto."""

from collections import Counter
from typing import Any

from view_formats import Message, Stacks, message, number, varints

Profile = dict[str, Any]
MAPPINGS, LOCATIONS, FUNCTIONS, LINKS, STRINGS, ATTRIBUTES, STACKS = range(1, 8)


def any_value(encoded: bytes) -> str | int:
    (kind, (value,)), = message(encoded).items()
    return {1: bytes.decode, 3: int}[kind](value)


def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    assert len(dict(pairs)) == len(pairs), pairs
    return dict(pairs)


class Dictionary:
    def __init__(self, encoded: bytes) -> None:
        self.tables = message(encoded)
        self.unused = {(kind, index) for kind, table in self.tables.items()
                       for index in range(1, len(table))}
        for kind in range(MAPPINGS, STACKS + 1):
            table = self.tables[kind]
            assert len(set(table)) == len(table)
            assert table[0] == (b"\n\20" + bytes(16) + b"\22\10" + bytes(8)) * (kind == LINKS)

    def entry(self, kind: int, index: int) -> bytes:
        self.unused.discard((kind, index))
        return bytes(self.tables[kind][index])

    def text(self, fields: Message, field: int) -> str:
        return self.entry(STRINGS, number(fields, field)).decode()

    def attributes(self, packed: list[bytes]) -> dict[str, Any]:
        found = [message(self.entry(ATTRIBUTES, index)) for index in varints(b"".join(packed))]
        return unique([(self.text(each, 1), any_value(each[2][0])) for each in found])

    def frames(self, index: int) -> list[dict[str, Any]]:
        location = message(self.entry(LOCATIONS, index))
        mapping = message(self.entry(MAPPINGS, number(location, 1)))
        assert not location[1] or number(mapping, 1) <= number(location, 2) < number(mapping, 2)
        frames = []
        for line in map(message, location[3]):
            function = message(self.entry(FUNCTIONS, number(line, 1)))
            self.text(function, 2)
            frames.append({
                "name": self.text(function, 1), "file": self.text(function, 3),
                "line": number(line, 2), "object": self.text(mapping, 4),
                "type": self.attributes(location[4]).get("profile.frame.type"),
                "build_id": self.attributes(mapping[5]).get("process.executable.build_id.gnu")})
        return frames

    def sample(self, fields: Message) -> dict[str, Any]:
        stack = varints(message(self.entry(STACKS, number(fields, 1)))[1][0])
        return {"frames": [frame for index in stack for frame in self.frames(index)],
                "attributes": self.attributes(fields[2]), "values": varints(fields[4][0])}

    def profile(self, fields: Message) -> Profile:
        kind = message(fields[1][0])
        return {"id": fields[7][0].hex(), "type": self.text(kind, 1), "unit": self.text(kind, 2),
                "period": number(fields, 6), "time": number(fields, 3),
                "duration": number(fields, 4), "attributes": self.attributes(fields[11]),
                "samples": [self.sample(message(each)) for each in fields[2]]}


def read_otlp(request: bytes) -> list[Profile]:
    """The profiles, in the form in which guest/receiver.go prints them."""
    fields = message(request)
    dictionary = Dictionary(fields[2][0])
    profiles = []
    for group in map(message, fields[1]):
        resource = unique([(each[1][0].decode(), any_value(each[2][0]))
                           for each in map(message, message(group[1][0])[1])])
        profiles += [dictionary.profile(message(profile)) | {"resource": resource}
                     for scope in map(message, group[2]) for profile in scope[2]]
    assert not dictionary.unused
    return profiles


def otlp_stacks(profiles: list[Profile], kind: str = "cpu") -> Stacks:
    """Their weights. A profile that is there twice counts twice."""
    stacks: Stacks = Counter()
    for profile in profiles:
        for sample in profile["samples"] if profile["type"] == kind else ():
            names = (frame["name"] for frame in reversed(sample["frames"]))
            stacks[(sample["attributes"].get("thread.name", ""), *names)] += sum(sample["values"])
    return stacks
