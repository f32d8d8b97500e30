# SPDX-License-Identifier: GPL-2.0
"""Judges recorded stacks against the call chains that a workload is known to have."""

import re
from collections import Counter
from dataclasses import dataclass, field

from support import STACKWELL, run

CUT = re.compile(r"\[(broken|truncated)")
PROCESS = ["_start", "__libc_start_main", "__libc_start_call_main", "main"]


def user_stacks(file, *options):
    """Each stack's thread name, its user frames from the root, and its weight."""
    text = run(STACKWELL, "export", "--format", "folded", "--user-only", "-i", file,
               *options).stdout
    for line in text.splitlines():
        stack, _, weight = line.rpartition(" ")
        thread, *frames = stack.split(";")
        yield thread, frames, int(weight)


def abridged(frames):
    return re.sub(r"(;[^;]+)\1{3,}(?=;|$)", lambda run: f"{run[1]} x{run[0].count(';')}",
                  ";".join(frames))


@dataclass
class Chain:
    """A thread always has `trunk`, then some of `tip`, and then perhaps a library's frames."""

    trunk: list[str]
    tip: list[str]
    foreign: str = r"(?!)"  # Matches frames that the thread cannot have.

    def __post_init__(self):
        self.frames = self.trunk + self.tip

    def is_true(self, frames):
        """A stack that is marked as cut may lack its root, and the name of its outermost frame."""
        if any(re.search(self.foreign, frame) for frame in set(frames)):
            return False
        is_cut = not frames or CUT.match(frames[0])
        if is_cut:
            frames = frames[2:] if frames[1:] and frames[1].startswith("[unknown") else frames[1:]
        own, known = len(frames), set(self.frames)
        while own and frames[own - 1] not in known:
            own -= 1
        if not is_cut:
            return own >= len(self.trunk) and frames[:own] == self.frames[:own]
        return any(own <= end and frames[:own] == self.frames[end - own:end]
                   for end in range(len(self.trunk), len(self.frames) + 1))


@dataclass
class Verdict:
    """Weights of stacks: all, the whole and true ones, and those of them that enter the tip."""

    total: int = 0
    whole: int = 0
    in_tip: int = 0
    wrong: Counter = field(default_factory=Counter)
    cut: Counter = field(default_factory=Counter)

    def add(self, chain, frames, weight):
        self.total += weight
        if not chain.is_true(frames):
            self.wrong[f"{abridged(frames)} is not on {abridged(chain.frames[-4:])}"] += weight
        elif not frames or CUT.match(frames[0]):
            self.cut["".join(frames[:1])] += weight
        else:
            self.whole += weight
            self.in_tip += weight * (frames[len(chain.trunk):][:1] == chain.tip[:1])

    def __str__(self):
        return (f"{self.total} in all, {self.whole} whole, {self.in_tip} in the tip, "
                f"{self.wrong.total()} wrong {self.wrong.most_common(3)}, cut {dict(self.cut)}")
