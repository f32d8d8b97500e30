# SPDX-License-Identifier: GPL-2.0
"""Pieces that go on from run to run: which are kept, and what a kill or a full disk costs."""

import grp
import os
import re
import signal
import subprocess
import time

from support import BUILT, STACKWELL, RecordTest, run, summary_count, wait_until

LASTING = "--switch-output signal --switch-max-age 7d"
PAGE = os.sysconf("SC_PAGESIZE")


class Series(RecordTest):
    def pieces(self):
        return sorted(self.folder.glob("stackwell.data." + "[0-9]" * 16))

    def serials(self):
        return [int(re.search(r"piece: +(\d+)", run(STACKWELL, "dump", "--header", "-i",
                                                    piece).stdout)[1]) for piece in self.pieces()]

    def plant(self, days_ago, pages=1, stem="stackwell.data"):
        stamp = time.strftime("%Y%m%d%H%M%S00", time.gmtime(time.time() - days_ago * 86400))
        path = self.folder / f"{stem}.{stamp}"
        path.write_bytes(bytes(pages * PAGE))
        return path

    def start_recorder(self, options):
        self.phases = self.start(BUILT / "phases", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.tick(0)
        self.recorder = self.start(STACKWELL, "record", "-e", "syscalls:sys_enter_getppid", "-p",
                                   self.phases.pid, "-o", self.file, *options.split(),
                                   stderr=subprocess.PIPE)
        wait_until(lambda: "ppoll" in open(f"/proc/{self.recorder.pid}/stack").read() and
                   self.file.exists())

    def tick(self, count):
        print("east", count, file=self.phases.stdin, flush=True)
        self.phases.stdout.readline()

    def samples(self, *files):
        return sum(count for file in files for _, count in self.folded(file=file))

    def test_pieces_of_earlier_runs_go_by_age_and_by_size(self):
        others = [self.plant(30, stem="other.data"), self.folder / "stackwell.data.notes"]
        others[1].touch()
        planted = [self.plant(days, 10) for days in (8, 6, 5, 4)]
        self.record("--switch-output 1h --switch-max-files 1", "true")
        self.assertEqual(self.pieces()[:-1], planted)
        self.record(LASTING, "true")
        self.assertEqual(self.pieces()[:-2], planted[1:])
        self.record(f"--switch-output 1h --switch-max-size {29 * PAGE}", "true")
        self.assertEqual(self.pieces()[:-3], planted[2:])
        self.record("--switch-output 1h --switch-max-size 1", "true")
        self.assertEqual(self.serials(), [4])
        self.assertTrue(all(other.exists() for other in others))

    def test_names_rise_when_the_clock_has_been_set_back(self):
        self.record(LASTING, "true")
        self.pieces()[0].rename(self.plant(-1))
        self.record(LASTING, "true")
        self.assertEqual(self.serials(), [1, 2])

    def test_what_a_killed_recorder_leaves_becomes_a_piece(self):
        self.start_recorder(LASTING)
        self.assertIn("another recorder is writing", self.record(LASTING, "true", status=1))
        self.tick(20)
        wait_until(lambda: self.samples(self.file) == 20)
        self.recorder.kill()
        self.recorder.wait()
        self.record(LASTING, "true")
        self.file.touch()
        self.record(LASTING, "true")
        self.assertEqual(self.samples(self.pieces()[0]), 20)
        self.assertEqual(self.serials(), [1, 2, 3])
        self.assertEqual(sorted(self.folder.iterdir()), self.pieces())

    def test_only_the_named_group_may_read(self):
        self.record(f"{LASTING} --readable-by nogroup", "true")
        status = self.pieces()[0].stat()
        self.assertEqual((status.st_mode & 0o7777, status.st_gid),
                         (0o640, grp.getgrnam("nogroup").gr_gid))

    def fill_disk(self):
        with self.assertRaises(OSError), open(self.folder / "filler", "ab", 0) as filler:
            while True:
                filler.write(bytes(PAGE))

    def mount_small_disk(self):
        run("mount", "-t", "tmpfs", "-o", f"size={256 * PAGE}", "none", self.folder)
        self.addCleanup(run, "umount", self.folder)

    def test_a_full_disk_costs_only_samples_that_are_counted(self):
        self.mount_small_disk()
        self.start_recorder("--switch-output 500ms --switch-max-age 7d")
        self.tick(20)
        wait_until(lambda: self.samples(*self.pieces()) == 20)
        # With a second name, removing a piece frees nothing.
        self.recorder.send_signal(signal.SIGSTOP)
        wait_until(lambda: "do_signal_stop" in open(f"/proc/{self.recorder.pid}/stack").read())
        kept = self.folder / "kept"
        kept.mkdir()
        for number, piece in enumerate([*self.pieces(), self.file]):
            if piece.exists():
                os.link(piece, kept / str(number))
        self.fill_disk()
        self.recorder.send_signal(signal.SIGCONT)
        failures = (line for line in self.recorder.stderr if "No space left" in line)
        for _ in range(3):
            next(failures)
            self.tick(100)
        next(failures)
        next(failures)
        earlier = self.pieces()
        (self.folder / "filler").unlink()
        wait_until(lambda: len(set(self.pieces()) - set(earlier)) >= 1)
        self.tick(7)
        self.recorder.terminate()
        summary = self.recorder.stderr.read()
        self.assertEqual(self.recorder.wait(), 0)

        later = sorted(set(self.pieces()) - set(earlier))
        self.assertEqual((self.samples(*kept.iterdir()), self.samples(*later)), (20, 7))
        self.assertEqual([summary_count(summary, what) for what in ("samples", "lost: disk full")],
                         [27, 300])
        self.assertIn("(300 disk full)",
                      run(STACKWELL, "report", *(f"-i{piece}" for piece in later)).stdout)
        serials = self.serials()
        self.assertEqual(serials, list(range(serials[0], serials[-1] + 1)))

    def test_on_a_disk_that_is_nearly_full_each_piece_displaces_the_oldest(self):
        self.mount_small_disk()
        planted = [self.plant(days) for days in (6, 5, 4, 3, 2, 1)]
        self.fill_disk()
        self.record(f"{LASTING} -e syscalls:sys_enter_getppid", "true")
        self.assertEqual(self.pieces()[:-1], planted[2:])
        self.assertEqual(self.folded(file=self.pieces()[-1]), [])
