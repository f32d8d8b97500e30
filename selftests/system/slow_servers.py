# SPDX-License-Identifier: GPL-2.0
"""Whole stacks of a process whose mappings never rest."""
# guest: parallel=True

from loads import SERVER, LoadTest
from support import STACKWELL, run

SECONDS = 5


class ContendedMmapLock(LoadTest):
    def test_record(self):
        self.start_server("-m 64")
        self.assert_server_is_whole(self.record_running(f"record -a --duration {SECONDS}"),
                                    ["allocate"])

    def test_lock_record(self):
        self.start_server("-m 64")
        self.assert_server_is_whole(self.record_running(f"lock record -a --duration {SECONDS}"),
                                    ["allocate"])


class Jit(LoadTest):
    def check(self, mappings):
        result = run(STACKWELL, "record", "-o", self.file, "--", SERVER, "-j", mappings, "-s",
                     SECONDS)
        pages, nanoseconds = map(int, result.stdout.split()[1:])
        rate = pages / nanoseconds * 1e9
        print(f"# {rate:.0f} pages of code a second")
        self.assert_server_is_whole(result.stderr, ["compile"])
        self.assertGreater(rate, 900)

    def test_beside_6000_mappings(self):
        self.check(6000)

    def test_beside_60000_mappings(self):
        self.check(60000)
