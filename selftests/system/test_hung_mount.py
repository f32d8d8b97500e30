# SPDX-License-Identifier: GPL-2.0
"""A file system that does not answer costs the stacks of its own programs, and nothing else."""

import signal
import subprocess
import sys
from pathlib import Path

from support import BUILT, LIBC_START, STACKWELL, RecordTest, run, wait_until


class HungMount(RecordTest):
    def setUp(self):
        super().setUp()
        run("modprobe", "fuse")
        mount = self.folder / "mount"
        mount.mkdir()
        server = self.start(sys.executable, Path(__file__).with_name("hanging_mount.py"), mount,
                            BUILT / "ladder", stdout=subprocess.PIPE)
        self.assertEqual(server.stdout.readline(), "\n")
        self.addCleanup(run, "umount", "--lazy", mount)
        self.program = mount / "hung"
        self.program.read_bytes()
        ladders = [self.start(program, 10, 10**9) for program in (self.program, BUILT / "ladder")]
        self.pids = ",".join(str(ladder.pid) for ladder in ladders)
        # Nothing that waits for the server can end before it does.
        self.addCleanup(server.kill)
        server.send_signal(signal.SIGUSR1)

    def start_recorder(self, *options):
        recorder = subprocess.Popen([STACKWELL, "record", "-o", self.file, "-e", "cpu-clock:u",
                                     "-F", "99", *options], stderr=subprocess.PIPE, text=True)
        self.addCleanup(recorder.kill)
        return recorder

    def has_sampled_both(self):
        """The file cannot be opened before the recorder's first flush."""
        text = subprocess.run([STACKWELL, "export", "--format=folded", "-i", self.file],
                              capture_output=True, text=True).stdout
        return "hung;" in text and ";spin " in text

    def assert_ends_well(self, recorder):
        summary = recorder.communicate(timeout=60)[1]
        self.assertEqual(recorder.returncode, 0, summary)
        self.assertIn(f"the file system of {self.program} does not answer", summary)
        stacks = [stack.partition(";") for stack, _ in self.folded()]
        self.assert_ladder(LIBC_START, 10, [frames for comm, _, frames in stacks
                                            if comm == "ladder" and frames.endswith(";spin")])
        self.assertEqual({frames.split(";")[0] for comm, _, frames in stacks if comm == "hung"},
                         {"[broken: file unreadable]"})

    def test_the_duration_holds(self):
        self.assert_ends_well(self.start_recorder("-p", self.pids, "--duration", "2"))

    def test_the_file_is_kept_up_to_date_and_ctrl_c_holds(self):
        recorder = self.start_recorder("-a")
        wait_until(self.has_sampled_both)
        recorder.send_signal(signal.SIGINT)
        self.assert_ends_well(recorder)
