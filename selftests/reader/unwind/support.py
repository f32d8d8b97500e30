# SPDX-License-Identifier: GPL-2.0
"""Runs the tools that look at the unwinder."""

import os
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


class TestInFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
