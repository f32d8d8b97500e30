# SPDX-License-Identifier: GPL-2.0
"""The states of record --off-cpu, its threshold, and the ways in which it ends."""

import os
import signal
import subprocess
import time
from pathlib import Path

from support import STACKWELL, wait_until
from waiting import MS, WAITER, WaitTest, sleeps_in


def is_stuck(pid):
    return "waiter" in Path(f"/proc/{pid}/comm").read_text() and sleeps_in(pid, "pipe_read")


class OffCpu(WaitTest):
    def test_an_uninterruptible_sleep_is_a_disk_wait(self):
        measured = self.record("record --off-cpu", WAITER, "disk", 200)
        waited = self.under(self.folded("off-cpu"), "wait_uninterruptibly", "[disk wait]")
        self.assert_lasted(waited, 200, measured["wait_uninterruptibly"])

    def test_waiting_for_a_cpu_agrees_with_the_scheduler(self):
        measured = self.record("record --off-cpu", WAITER, "crowd", 400)
        waited = self.under(self.folded("off-cpu"), "wait_for_cpu", "[waiting for a CPU]")
        self.assertAlmostEqual(waited / measured["wait_for_cpu"], 1, delta=0.1)

    def test_min_wait_leaves_out_the_short_ones(self):
        self.record("record --off-cpu --min-wait 600ms", "sh", "-c",
                    f"{WAITER} sleep 1; {WAITER} disk 700")
        stacks = self.folded("off-cpu")
        self.assertEqual(self.under(stacks, "sleep_long"), 0)
        self.assertGreater(self.under(stacks, "wait_uninterruptibly"), 600 * MS)

    def test_a_thread_that_is_still_blocked_at_the_end(self):
        process = self.start("sh", "-c", f"read go; exec {WAITER} stuck")
        with self.recording(f"record --off-cpu -p {process.pid}"):
            start = time.monotonic_ns()
            process.stdin.write(b"\n")
            process.stdin.flush()
            wait_until(lambda: is_stuck(process.pid))
            time.sleep(0.2)
        self.assert_stuck_for(200 * MS, time.monotonic_ns() - start)

    def test_a_thread_that_ctrl_c_kills_keeps_its_stack(self):
        start = time.monotonic_ns()
        with subprocess.Popen([STACKWELL, "record", "-q", "--off-cpu", "-o", self.file, "--", "sh",
                               "-c", f"echo $$; exec {WAITER} stuck"], start_new_session=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
            pid = int(recorder.stdout.readline())
            wait_until(lambda: is_stuck(pid))
            time.sleep(0.2)
            os.killpg(recorder.pid, signal.SIGINT)
            recorder.wait()
        self.assert_stuck_for(200 * MS, time.monotonic_ns() - start)
