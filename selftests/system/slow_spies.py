# SPDX-License-Identifier: GPL-2.0
# fetch: conda py-spy rbspy
"""The hottest functions of real programs, beside py-spy's and rbspy's of the same seconds."""

import math
import re
import subprocess
import time
from collections import Counter

from interpreters import PROGRAM_FRAME, conda
from support import SOURCES, RecordTest

SECONDS = 40
RATE = 50


def leaves(stacks, name_of):
    """Each function's share of the samples in which it is the newest, and the number of those."""
    counts = Counter()
    for stack, count in stacks:
        counts[name_of(stack)] += count
    del counts[None]
    return Counter({name: count / counts.total() for name, count in counts.items()}), counts.total()


def our_leaf(stack):
    """Ruby's C methods count for their callers: rbspy cannot name them in a stripped Ruby."""
    frames = [frame for frame in stack.split(";")
              if PROGRAM_FRAME.fullmatch(frame) and frame.endswith(")")]
    if frames:
        return re.sub(r"(?:[\w:<>]+[.#])+(?=[^#.]+$)", "", frames[-1].partition(" (")[0])


def rbspys_leaf(stack):
    frames = [frame for frame in stack.split(";") if "[c function]" not in frame]
    if frames:
        return re.sub(r"(?:[\w:]+[.#])+(?=[^#.]+$)", "", frames[-1].partition(" - ")[0])


class Spies(RecordTest):
    def assert_agree(self, command, spy, their_leaf):
        program = self.start(*command, 1000000)
        time.sleep(15)
        theirs = self.folder / "theirs"
        peer = self.start(conda("py-spy", "rbspy") / "bin" / spy[0], "record", "--pid", program.pid,
                          "--rate", RATE, "--duration", SECONDS, *spy[1:], theirs,
                          stdout=subprocess.DEVNULL)
        self.record(f"-F {RATE - 1} -p {program.pid} --duration {SECONDS}")
        self.assertEqual(peer.wait(), 0)
        ours, our_count = leaves(self.folded("--user-only"), our_leaf)
        lines = (line.rpartition(" ") for line in theirs.read_text().splitlines())
        theirs, their_count = leaves(((stack, int(count)) for stack, _, count in lines), their_leaf)
        self.assertGreater(min(our_count, their_count), SECONDS * RATE / 4)
        for name in dict(ours.most_common(10) + theirs.most_common(10)):
            share = max(ours[name], theirs[name])
            noise = math.sqrt(share * (1 - share) * (1 / our_count + 1 / their_count))
            print(f"# {name:30} {ours[name]:6.1%} {theirs[name]:6.1%}, noise {noise:.1%}")
            with self.subTest(name):
                self.assertAlmostEqual(ours[name], theirs[name], delta=4 * noise)

    def test_python(self):
        self.assert_agree(["/usr/bin/python3", SOURCES / "documents.py"],
                          ["py-spy", "--format", "raw", "--output"],
                          lambda stack: stack.rpartition(";")[2].partition(" (")[0] or None)

    def test_ruby(self):
        self.assert_agree(["/usr/bin/ruby", SOURCES / "busy.rb"],
                          ["rbspy", "--silent", "--raw-file", self.folder / "raw", "--format",
                           "collapsed", "--file"], rbspys_leaf)
