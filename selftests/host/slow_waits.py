# SPDX-License-Identifier: GPL-2.0
"""The tests of waits that need a guest of their own."""

import csv
import re
import unittest
from collections import Counter

from guest import Guest

SLEEPING_LOCKS = "mutex rwsem_read rwsem_write rt_mutex percpu_read percpu_write semaphore"


def add_up(lines):
    sums = Counter()
    for line in lines:
        name, _, value = line.rpartition(" ")
        sums[name] += int(value)
    return sums


def outputs(guest, script):
    """The lines that the script prints, split at lines of ---."""
    chunks = []
    prologue = "modprobe -a stackwell stackwell_test; cd /tmp; exec 2>/share/waits.log"
    status = guest.run(["bash", "-ec", f"{prologue}\n{script}"], chunks.append)
    assert status == 0, (guest.share / "waits.log").read_text()
    return [part.splitlines() for part in b"".join(chunks).decode().split("---\n")]


class Spinlocks(unittest.TestCase):
    def test_a_spinlock_is_named(self):
        guest = Guest(cpus=3)
        table, = outputs(guest, """stackwell lock record waiter kernel 50 spinlock >/dev/null
                                   stackwell lock report -x,""")
        self.assertIn(("spinlock", "want_spinlock", "test_spinlock"),
                      [(row["type"], row["caller"].split("+")[0], row["lock"])
                       for row in csv.DictReader(table)])


class Times(unittest.TestCase):
    """On a clock that counts instructions, which the host's load cannot disturb."""

    @classmethod
    def setUpClass(cls):
        cls.measured, cls.wall, cls.locks, cls.killed, cls.kept = outputs(Guest(icount=True), f"""
            stackwell record --off-cpu waiter sleep 50; echo ---
            stackwell export --format folded --show wall; echo ---
            stackwell lock record sh -c \
                'waiter kernel 200 {SLEEPING_LOCKS}; waiter pthread 200' >/dev/null
            stackwell lock report --idle -x,; echo ---
            while sleep 0.05; do :; done &
            stackwell record --off-cpu -p $! & sleep 3.9
            cut -d' ' -f1 /proc/uptime; kill -9 $!; echo ---
            stackwell dump -i stackwell.data --max-stack 1""")

    def assert_within(self, share, reported, expected, what):
        print(f"# {what}: {reported / expected:.3f}")
        self.assertAlmostEqual(reported / expected, 1, delta=share, msg=what)

    def under(self, function):
        return 1000 * sum(count for stack, count in add_up(self.wall).items()
                          if function in stack.split(";"))

    def test_time_on_and_off_the_cpu_adds_up_to_wall_time(self):
        self.assert_within(0.05, self.under("descend"), add_up(self.measured)["descend"], "wall")

    def test_sleeps_of_three_to_one(self):
        self.assert_within(0.1, self.under("sleep_long"), 4 * 150e6, "long sleeps")
        self.assert_within(0.1, self.under("sleep_short"), 4 * 50e6, "short sleeps")

    def test_each_lock_is_waited_for_as_long_as_it_is_held(self):
        rows = [row for row in csv.DictReader(self.locks) if row["caller"].startswith("want_")]
        self.assertEqual(len(rows), len(SLEEPING_LOCKS.split()) + 3)
        for row in rows:
            self.assert_within(0.1, int(row["total_ns"]), 200e6, row["type"])

    def test_a_killed_recorder_loses_less_than_a_second(self):
        last = max(map(float, re.findall(r" (\d+\.\d{6}):", "\n".join(self.kept))))
        print(f"# seconds lost: {float(self.killed[0]) - last:.2f}")
        self.assertAlmostEqual(float(self.killed[0]), last, delta=1)
