# SPDX-License-Identifier: GPL-2.0
"""record --off-cpu. host/slow_waits.py adds up wall time, on a clock that load cannot disturb."""

import time

from support import wait_until
from waiting import MS, WAITER, WaitTest, sleeps_in

ROUNDS = 4


class OffCpu(WaitTest):
    def test_sleeps_have_their_functions_and_their_lengths(self):
        measured = self.record("record --off-cpu", WAITER, "sleep", 40)
        stacks = self.folded("off-cpu")
        for function, milliseconds in (("sleep_long", 120), ("sleep_short", 40)):
            self.assert_lasted(self.under(stacks, "_start", function, "[sleeping]"),
                               ROUNDS * milliseconds, measured[function])
        self.assertEqual(self.under(stacks, "compute", "[sleeping]"), 0)
        self.assertGreater(self.under(self.folded("cpu"), "compute"), 0)
        self.assertLess(self.under(self.folded("wall"), "descend"), 1.05 * measured["descend"])

    def test_a_sleep_at_depth_10000_is_whole(self):
        self.record("record --off-cpu", WAITER, "sleep", 20, 10000)
        sleeps = [stack for stack, _ in self.folded("off-cpu") if "sleep_long" in stack
                  and stack[-1] == "[sleeping]"]
        self.assertEqual({(stack[1], stack.count("descend")) for stack in sleeps},
                         {("_start", 10000)})

    def test_a_thread_that_is_blocked_throughout(self):
        process = self.start(WAITER, "stuck")
        wait_until(lambda: sleeps_in(process.pid, "pipe_read"))
        start = time.monotonic_ns()
        with self.recording(f"record --off-cpu -p {process.pid}"):
            time.sleep(0.2)
        self.assert_stuck_for(200 * MS, time.monotonic_ns() - start)
