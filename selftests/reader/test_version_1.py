# SPDX-License-Identifier: GPL-2.0
"""data/version-1.data must open for ever, so it is never made anew. It is a real recording, by
`lock record --off-cpu -e cpu-clock`, of workloads/waiter.c and of a program with a perf map."""

import os
import subprocess
import unittest
from pathlib import Path

FILE = Path(__file__).resolve().parent / "data/version-1.data"


class Version1(unittest.TestCase):
    def view(self, *arguments):
        result = subprocess.run([os.environ["STACKWELL"], *arguments, "-i", FILE], text=True,
                                capture_output=True)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def test_its_totals(self):
        for show, totals in (("cpu", "61 of cpu-clock, 1.245 s"),
                             ("off-cpu", "231 of off-CPU time, 2.041 s")):
            self.assertIn(totals, self.view("report", "-g", "none", "--show", show))

    def test_its_stacks_and_names(self):
        self.assertRegex(self.view("export", "--format=folded", "--show=cpu"),
                         r"(?m)^generator;_start;.*;main;count_down 35$")
        self.assertRegex(self.view("export", "--format=folded", "--show=off-cpu"),
                         r"(?m)^waiter;_start;.*;main;(descend;){300}sleep_and_compute;sleep_long;"
                         r"usleep;.*;do_nanosleep_\[k];.*;\[sleeping] \d+$")

    def test_its_locks(self):
        table = self.view("lock", "report", "-x,")
        for row in ("1,1,36713442,36713442,36713442,mutex,want_mutex+0x1e,test_mutex,0xffffffffc05",
                    "1,,16611231,16611231,16611231,pthread-mutex,want_mutex+0x2f,busy_mutex,0x563"):
            self.assertIn(row, table)
