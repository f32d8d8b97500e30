# SPDX-License-Identifier: GPL-2.0
# packages: check-all
"""A recording holds on to a program's file for long enough to name it, and gets in nobody's way."""
# guest: parallel=True

import shutil
import subprocess
import time
from pathlib import Path

from loads import LoadTest
from named_runs import build_id_in
from support import BUILT, LIBC_START, STACKWELL, run, wait_until

RUNS = 2000
DELETED_PROGRAMS = 20


class Files(LoadTest):
    def test_a_program_that_has_ended_can_be_written(self):
        program = shutil.copy("/bin/true", self.folder / "rebuilt")
        result = run(STACKWELL, "record", "-o", self.file, "--", BUILT / "rebuild", program, RUNS)
        self.assertGreater(sum(count for _, count in self.folded("--comm", "rebuilt")), RUNS / 4)
        self.assertEqual(int(result.stdout), 0, "opens failed with ETXTBSY")

    def test_short_lived_programs_that_are_deleted_have_their_names(self):
        image = (BUILT / "ladder").read_bytes()
        names = [f"own_{number:02}" for number in range(DELETED_PROGRAMS)]
        recorder = self.start_recorder("-a -e cpu-clock:u")
        for name in names:
            program = self.folder / name
            program.write_bytes(image.replace(b"rung_a", name.encode())
                                .replace(build_id_in(image), name.encode().ljust(20)))
            program.chmod(0o755)
            run(program, 1, 2000)
            program.unlink()
        summary = self.finish(recorder)
        stacks = [stack for stack, _ in self.folded()]
        self.assertEqual([name for name in names if not any(
            stack.startswith(f"{name};{LIBC_START};main;{name};work;") for stack in stacks)], [],
            summary)


class FrozenFileSystem(LoadTest):
    """Whoever lets go of a deleted file last has to wait, unkillably, for the thaw."""

    def mount_ext2(self):
        image, mount = Path("/dev/shm/ext2.image"), self.folder / "mount"
        mount.mkdir()
        run("modprobe", "loop")
        run("mke2fs", "-q", "-t", "ext2", image, "4M")
        self.addCleanup(image.unlink)
        run("mount", "-t", "ext2", "-o", "loop", image, mount)
        self.addCleanup(run, "umount", "--lazy", mount)
        return mount

    def has_sampled_the_program(self):
        """The file cannot be opened before the recorder's first flush."""
        return b";spin " in subprocess.run(
            [STACKWELL, "export", "--format=folded", "--comm=frozen", "-i", self.file],
            capture_output=True).stdout

    def check(self, seconds_after_exit):
        mount = self.mount_ext2()
        program = shutil.copy(BUILT / "ladder", mount / "frozen")
        ladder = self.start(program, 10, 10**9)
        program.unlink()
        recorder = self.start_recorder("-a -F 199")
        run("fsfreeze", "--freeze", mount)
        try:
            wait_until(self.has_sampled_the_program)
            ladder.kill()
            time.sleep(seconds_after_exit)
            recorder.kill()
            recorder.wait(timeout=10)
        except subprocess.TimeoutExpired:
            self.fail(Path(f"/proc/{recorder.pid}/stack").read_text())
        finally:
            run("fsfreeze", "--unfreeze", mount)

    def test_the_recorder_can_be_killed_as_the_program_ends(self):
        self.check(0.1)

    def test_the_recorder_can_be_killed_after_it_has_let_go(self):
        self.check(5)
