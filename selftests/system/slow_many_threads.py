# SPDX-License-Identifier: GPL-2.0
"""The waits that are open at the end of a recording all arrive, though no ring can hold them."""

from loads import LoadTest
from support import summary_count

THREADS = 6000


class ManyThreads(LoadTest):
    def test_no_blocked_thread_is_lost(self):
        server = self.start_server(f"-b {THREADS}")
        summary = self.record_running(f"record --off-cpu -p {server.pid} -m 2M --duration 1")
        self.assertEqual(summary_count(summary, "lost"), 0, summary)
        self.assertGreaterEqual(summary_count(summary, "samples"), THREADS)
        self.assert_server_is_whole(summary, ["block"])
