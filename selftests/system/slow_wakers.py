# SPDX-License-Identifier: GPL-2.0
"""Wakers, holders and throttling, against planted answers."""

import csv
import re
from pathlib import Path

from support import BUILT, STACKWELL, run
from waiting import MS, WAITER, WaitTest

CULPRITS = BUILT / "culprits"
GROUPS = Path("/sys/fs/cgroup")


class Wakers(WaitTest):
    def setUp(self):
        super().setUp()
        self.lift_brake()

    def holders(self, *options):
        return list(csv.DictReader(self.lock_report("--holders", "-x,", *options).splitlines()))

    def test_the_janitor_holds_the_mutex_that_workers_pass_on(self):
        self.record("lock record --holders", CULPRITS, "janitor", 15)
        rows, waiters = self.holders(), self.lock_rows()
        self.assertRegex(rows[0]["holder"], r"^sweep_table\+")
        self.assertEqual([rows[0]["type"], rows[0]["lock"]], ["pthread-mutex", "table_mutex"])
        self.assertGreater(int(rows[0]["total_ns"]), 0.7 * int(waiters["look_up"]["total_ns"]))
        self.assertEqual(self.holders("-t")[0]["comm"], "janitor")
        self.assertEqual(*(sum(int(row["total_ns"]) for row in table) for table in
                           (rows, csv.DictReader(self.lock_report("-x,").splitlines()))))
        self.assertRegex(self.lock_report("--holders", "--stacks", "-E1"),
                         r" sweep_table\n +janitor\n +start_thread\n")

    def test_the_holder_of_each_kernel_lock_that_sleeps(self):
        self.record("lock record --holders", WAITER, "kernel", 1000, "mutex")
        self.assertRegex(self.holders()[0]["holder"], r"^hold_mutex\+")
        self.record("lock record --holders", WAITER, "kernel", 80, "rwsem_read", "rt_mutex",
                    "percpu_read", "semaphore")
        self.assertLessEqual({"hold_rwsem", "hold_rt_mutex", "hold_percpu", "hold_semaphore"},
                             {row["holder"].split("+")[0] for row in self.holders()})

    def test_threads_and_interrupts_are_beyond_woken_by(self):
        self.record("record --off-cpu --wakers", CULPRITS, "janitor", 15)
        stacks = self.folded("off-cpu")
        woken = [";".join(stack) for stack, _ in stacks if "[thread janitor]" in stack
                 and "look_up" in stack]
        self.assertTrue(woken)
        for stack in woken:
            self.assertRegex(stack, r";worker;look_up;.*;\[sleeping];\[woken by];\[thread janitor];"
                                    r"\w*clone3?;start_thread;janitor;sweep_table;.*try_to_wake_up")
        slept = self.under(stacks, "sweep_table", "do_nanosleep_[k]", "[sleeping]")
        self.assertGreater(slept, 15 * 29 * MS)
        self.assertEqual(self.under(stacks, "sweep_table", "do_nanosleep_[k]", "[woken by]",
                                    "hrtimer_wakeup_[k]"), slept)
        self.assertTrue(self.under(stacks, "[interrupt]"))
        for stack, _ in stacks:
            if "[interrupt]" in stack:
                self.assertNotRegex(";".join(stack[stack.index("[interrupt]"):]),
                                    "idle|start_thread")
        self.assertRegex(run(STACKWELL, "dump", "-i", self.file).stdout,
                         r"\[thread janitor].*\n.*\[woken by].*\n.*\[sleeping]")
        self.assertNotIn("woken by", run(STACKWELL, "dump", "-i", self.file, "--no-wakers").stdout)

    def states(self, limit):
        """Of two threads that compute on one CPU: each state's share, the largest first."""
        (GROUPS / "cgroup.subtree_control").write_text("+cpu")
        group = GROUPS / "service"
        group.mkdir()
        try:
            (group / "cpu.max").write_text(limit)
            self.record("record --off-cpu", "sh", "-c",
                        f"echo $$ > {group}/cgroup.procs; exec taskset 1 {CULPRITS} spin 2000")
            kernels = re.search(r"throttled_usec (\d+)", (group / "cpu.stat").read_text())
        finally:
            group.rmdir()
        report = run(STACKWELL, "report", "-i", self.file, "--sort", "state", "--focus", "^spin$",
                     "-g", "none", "--no-children").stdout
        return re.findall(r"^ +[\d.]+%.* (\[.*])$", report, re.M), 1000 * int(kernels[1])

    def test_a_service_that_its_quota_slows(self):
        states, throttled = self.states("20000 100000")
        self.assertEqual(states[0], "[throttled]")
        ours = self.under(self.folded("off-cpu"), "spin", "[throttled]") / 2
        self.assertAlmostEqual(ours / throttled, 1, delta=0.2)

    def test_a_service_that_only_shares_its_cpu(self):
        states, _ = self.states("max")
        self.assertEqual(states[0], "[waiting for a CPU]")
        self.assertNotIn("[throttled]", states)
