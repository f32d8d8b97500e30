# SPDX-License-Identifier: GPL-2.0
"""Runs the tools that look at the unwinder."""

import bisect
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCES = Path(__file__).resolve().parent
TOOLS = Path(os.environ["STACKWELL_TOOLS"])
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")


def output(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def counts_in(line):
    fields = (field.split("=") for field in line.split() if "=" in field)
    return {field[0]: int(field[1]) for field in fields if field[1].isdigit()}


def counted(tool, *arguments, **options):
    """The counts in a tool's last line, and all its text."""
    text = output(TOOLS / tool, *arguments, **options)
    return counts_in(text.splitlines()[-1]), text


def shadow(*command, start="signal", steps=10**6):
    return counted("shadow", start, str(steps), *command, stderr=subprocess.DEVNULL)


def named_chains(text, program, symbols=None):
    """For each chain that a tool has printed: whether it is whole, and its names from the leaf.

    Frames in other files than the program go by their paths.
    """
    symbols = symbols or program
    offset, address = re.search(r"LOAD +(\w+) (\w+) .* R E",
                                output("readelf", "-lW", symbols)).groups()
    functions = [(int(start, 16) - int(address, 16) + int(offset, 16), name.removesuffix(".abi0"))
                 for start, name in re.findall(r"(\w+) [tT] (.*)", output("nm", "-n", symbols))]

    def name(frame):
        path, _, place = frame.partition("+")
        if path != str(program):
            return path
        return functions[bisect.bisect_right(functions, (int(place, 16) + 1,)) - 1][1]

    lines = (line.split() for line in text.splitlines())
    return [(end == "whole", [name(frame) for frame in frames]) for end, *frames in lines]


class TestInFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
