# SPDX-License-Identifier: GPL-2.0
"""How long a recording makes other programs wait, on a clock that the host cannot disturb."""
# guest: icount=True

import ctypes
import errno
import shutil
import signal
import subprocess
import time

from loads import LoadTest
from support import BUILT, STACKWELL, run

LIBC = ctypes.CDLL(None, use_errno=True)
# Rounds of the ladder. The long one outlasts the time for which the module holds a file.
SHORT_LIFE, LONG_LIFE = 2000, 130_000
# An interrupt that takes a sample may fall into the call, under either tool.
ONE_SAMPLE_NS = 200_000


class QuietTest(LoadTest):
    def setUp(self):
        super().setUp()
        # The clock jumps while the guest waits for the host's files, so all are read beforehand.
        self.record("-a", BUILT / "ladder", 1, SHORT_LIFE)


class RealTime(QuietTest):
    def longest_mapping_ns(self, *recorder):
        return int(run(*recorder, BUILT / "real_time").stdout)

    def test_the_longest_mmap_is_as_under_perf(self):
        self.longest_mapping_ns()
        perfs = self.longest_mapping_ns("perf", "record", "-a", "-g", "-B", "-N", "--synth=no",
                                        "-F", 999, "-o", self.folder / "perf.data", "--")
        ours = self.longest_mapping_ns(STACKWELL, "record", "-a", "-o", self.file, "--")
        print(f"# {ours} ns; under perf {perfs} ns")
        self.assertGreater(sum(count for _, count in self.folded("--comm", "real_time")), 250)
        self.assertLess(ours, perfs + ONE_SAMPLE_NS)


class Unmount(QuietTest):
    def seconds_until_unmounted(self, mount):
        start = time.monotonic()
        while LIBC.umount(bytes(mount)) and time.monotonic() < start + 5:
            self.assertEqual(ctypes.get_errno(), errno.EBUSY)
            time.sleep(0.01)
        return time.monotonic() - start

    def check(self, rounds, limit, stop_recorder=False):
        mount = self.folder / "mount"
        mount.mkdir()
        run("mount", "-t", "tmpfs", "none", mount)
        self.addCleanup(lambda: mount.is_mount() and run("umount", "--lazy", mount))
        program = shutil.copy(BUILT / "ladder", mount / "visitor")
        recorder = self.start_recorder("-a")
        if stop_recorder:
            recorder.send_signal(signal.SIGSTOP)
        subprocess.run([program, "10", str(rounds)], check=True, stdout=subprocess.DEVNULL)
        seconds = self.seconds_until_unmounted(mount)
        print(f"# unmounted after {seconds:.2f} s")
        self.assertLess(seconds, limit)
        self.finish(recorder)
        stacks = [stack for stack, _ in self.folded("--comm", "visitor")]
        self.assertTrue(stacks)
        if not stop_recorder:
            self.assertTrue(any(stack.endswith(";spin") for stack in stacks), stacks)

    def test_after_a_short_lived_program(self):
        self.check(SHORT_LIFE, 0.5)

    def test_after_a_long_lived_program(self):
        self.check(LONG_LIFE, 0.5)

    def test_after_a_short_lived_program_with_the_recorder_stopped(self):
        self.check(SHORT_LIFE, 1.5, stop_recorder=True)

    def test_after_a_long_lived_program_with_the_recorder_stopped(self):
        self.check(LONG_LIFE, 1.5, stop_recorder=True)
