# SPDX-License-Identifier: GPL-2.0
"""Whole stacks on two nodes, where balancing hides the pages that a thread has not touched lately.

It spares a process of one thread, and workloads/server.c always has two."""
# guest: parallel=True nodes=2

from pathlib import Path

from loads import SERVER, LoadTest, kernel_count
from support import wait_until

SECONDS = 30
HIDDEN = "numa_pte_updates"
# An emulated CPU takes about a millisecond to read a stack of a megabyte. At the default rate the
# brake would rightly engage.
DEEP_RATE = "-F 49"


def pages_of(depth):
    """No more than workloads/load.h's chain takes."""
    return depth * 96 // 4096


class TwoNodes(LoadTest):
    def setUp(self):
        super().setUp()
        self.assertEqual(Path("/proc/sys/kernel/numa_balancing").read_text(), "1\n")
        self.hidden_before = kernel_count(HIDDEN)

    def hidden(self):
        """A page is counted once, and then stays hidden until the program touches it."""
        return kernel_count(HIDDEN) - self.hidden_before

    def check_command(self, depth, options=""):
        summary = self.record(options, SERVER, "-c", 1, "-d", depth, "-s", SECONDS)
        self.assertGreater(self.hidden(), pages_of(depth))
        self.assert_server_is_whole(summary, ["compute"], depth)

    def check_running(self, depth, options=""):
        server = self.start_server(f"-c 1 -d {depth}")
        wait_until(lambda: self.hidden() > pages_of(depth))
        summary = self.record_running(f"record -p {server.pid} --duration {SECONDS} {options}")
        self.assert_server_is_whole(summary, ["compute"], depth)

    def test_a_command_at_depth_100(self):
        self.check_command(100)

    def test_a_command_at_depth_10000(self):
        self.check_command(10000, DEEP_RATE)

    def test_a_process_that_ran_before_at_depth_100(self):
        self.check_running(100)

    def test_a_process_that_ran_before_at_depth_10000(self):
        self.check_running(10000, DEEP_RATE)

    def test_a_busy_threaded_server_that_generates_code(self):
        self.start_server("-c 1 -m 64 -j 6000 -d 100")
        # Balancing begins when a thread has run for a second, and these share two CPUs.
        wait_until(lambda: self.hidden() > pages_of(100))
        summary = self.record_running(f"record -a --duration {SECONDS}")
        self.assert_server_is_whole(summary, ["compute", "allocate", "compile"], 100)
