# SPDX-License-Identifier: GPL-2.0
"""Each release has a real recording in data/ that must open for ever, and is never made anew."""

import os
import subprocess
import unittest
from pathlib import Path

DATA = Path(__file__).resolve().parent / "data"


class ReleaseTest(unittest.TestCase):
    FILE = ""

    def view(self, *arguments):
        result = subprocess.run([os.environ["STACKWELL"], *arguments, "-i", DATA / self.FILE],
                                text=True, capture_output=True)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout


class FirstRelease(ReleaseTest):
    """By `lock record --off-cpu -e cpu-clock`, of workloads/waiter.c and of a perf map's code."""
    FILE = "version-1.data"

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


class SecondRelease(ReleaseTest):
    """A piece by `record --off-cpu --wakers`, with a clock and a kprobe that keeps two fields, of
    workloads/culprits.c and of a Python program."""
    FILE = "release-0.2.0.data"
    CLOCK = "--show=cpu", "--event=cpu-clock"
    PROBE = "--show=cpu", "--event=kprobe:do_sys_openat2"

    def test_its_totals(self):
        for choice, totals in ((self.CLOCK, "30 of cpu-clock, 612.245 ms"),
                               (self.PROBE, "11 of kprobe:do_sys_openat2, 185 events"),
                               (["--show=off-cpu"], "372 of off-CPU time, 1.804 s")):
            self.assertIn(totals, self.view("report", "-g", "none", *choice))

    def test_its_properties(self):
        header = self.view("report", "--header", "-g", "none", *self.CLOCK)
        for line in "version: +0.2.0", "piece: +1", "wakers: +yes", "filter.1: +arg1 == -100":
            self.assertRegex(header, f"(?m)^# {line}$")

    def test_its_python_frames_and_cgroups(self):
        self.assertRegex(self.view("export", "--format=folded", *self.CLOCK),
                         r"(?m)^python3;_start;.*;(descend \(shop.py\);){201}")
        self.assertIn("100.00%  /shop\n",
                      self.view("report", "-g", "none", "-s", "cgroup", *self.CLOCK))

    def test_its_fields(self):
        self.assertIn("85.41%  /dev/null\n",
                      self.view("report", "-g", "none", "-s", "field:arg2", *self.PROBE))
        self.assertEqual(self.view("dump", *self.PROBE).count("arg1=-100"), 11)

    def test_its_wakers(self):
        self.assertIn("run_threads;__pthread_clockjoin_ex;__futex_abstimed_wait_common;[sleeping];"
                      "[woken by];[thread janitor];clone3;start_thread 114006\n",
                      self.view("export", "--format=folded", "--show=off-cpu", "--user-only"))
