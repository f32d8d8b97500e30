# SPDX-License-Identifier: GPL-2.0
"""What record samples, where it puts it, and how it ends."""

import os
import pty
import re
import signal
import subprocess
from pathlib import Path

from support import BUILT, STACKWELL, RecordTest, run, summary_count, wait_until

FOR_EVER = [BUILT / "ladder", 20, 10**12]
WRITES = "-e syscalls:sys_enter_write"
NOBODY = 65534


def write_bytes(count):
    return ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={count}", "status=none"]


class Targets(RecordTest):
    def threads(self):
        return {stack.partition(";")[0] for stack, _ in self.folded()}

    def start_named(self, name, cpu):
        program = self.folder / name
        program.symlink_to(FOR_EVER[0])
        process = self.start("taskset", "-c", cpu, program, *FOR_EVER[1:])
        wait_until(lambda: Path(f"/proc/{process.pid}/comm").read_text() == f"{name}\n")
        return process

    def test_each_target_gets_its_own_and_no_other(self):
        group = Path("/sys/fs/cgroup/record-test")
        group.mkdir()
        self.addCleanup(group.rmdir)
        first, second = self.start_named("first", 0), self.start_named("second", 1)
        (group / "cgroup.procs").write_text(str(second.pid))
        for target, expected in ((f"-p {first.pid}", {"first"}), (f"-t {second.pid}", {"second"}),
                                 ("-C 0", {"first"}), (f"-G {group.name}", {"second"}),
                                 ("-a", {"first", "second"})):
            with self.subTest(target):
                self.record(f"{target} -e cpu-clock:u -F 199 --duration 0.5")
                self.assertEqual(self.threads() & {"first", "second"}, expected)

    def test_every_event_of_a_command_and_its_descendants_is_there(self):
        one = " ".join(write_bytes(25))
        summary = self.record(WRITES, "sh", "-c", f"{one}; ({one}; {one}) & wait")
        self.assertIn("75 samples, 100.00% whole, 0 lost", summary)
        self.assertEqual(self.threads(), {"dd"})

    def test_several_events_keep_their_own_periods(self):
        self.record(f"{WRITES} -e syscalls:sys_enter_read/period=1000/ -c 10", *write_bytes(3000))
        text = run(STACKWELL, "dump", "-i", self.file).stdout
        self.assertEqual(len(re.findall(r" syscalls:sys_enter_write:", text)), 300)
        self.assertEqual(len(re.findall(r" syscalls:sys_enter_read\S*:", text)), 3)

    def test_a_recording_of_a_process_ends_with_it(self):
        process = self.start("cat", stdin=subprocess.PIPE)
        recorder = self.start(STACKWELL, "record", "-q", "-o", self.file, "-p", process.pid)
        wait_until(self.file.exists)
        process.kill()
        self.assertEqual(recorder.wait(timeout=120), 0)


class Files(RecordTest):
    def test_under_sudo(self):
        self.file.write_text("earlier")
        result = run(STACKWELL, "record", "--user", "nobody", "--", "sh", "-c", "id -u; exit 7",
                     status=7, cwd=self.folder,
                     env={**os.environ, "SUDO_UID": "1234", "SUDO_GID": "567"})
        self.assertEqual(result.stdout, f"{NOBODY}\n")
        made = self.file.stat()
        self.assertEqual((made.st_uid, made.st_gid, made.st_mode & 0o7777), (1234, 567, 0o600))
        self.assertEqual((self.folder / "stackwell.data.old").read_text(), "earlier")

    def test_a_link_is_not_followed(self):
        precious = self.folder / "precious"
        precious.write_text("kept")
        self.file.symlink_to(precious)
        self.record(WRITES, *write_bytes(3))
        self.assertEqual(precious.read_text(), "kept")
        self.assertEqual([count for _, count in self.folded()], [3])

    def test_through_a_pipe_that_the_command_does_not_write_to(self):
        result = run("bash", "-o", "pipefail", "-c",
                     f"{STACKWELL} record {WRITES} -o - -- /bin/echo hello |"
                     f"{STACKWELL} export --format folded -i -")
        self.assertRegex(result.stdout, r"^echo;.*;write(;.*)? 1\n$")
        self.assertIn("hello\n", result.stderr)

    def test_ctrl_c_on_a_terminal_leaves_a_complete_file(self):
        terminal, own_end = pty.openpty()
        self.addCleanup(os.close, terminal)
        recorder = self.start("setsid", "--ctty", STACKWELL, "record", "-a", "-F", 99, "-o",
                              self.file, stdin=own_end, stderr=own_end)
        self.addCleanup(os.close, own_end)
        shown = b""
        while not re.search(rb"\d+ s: [1-9]\d* samples, .* lost, [\d.]+ KiB\r", shown):
            shown += os.read(terminal, 1000)
        os.write(terminal, b"\x03")
        self.assertEqual(recorder.wait(timeout=120), 0)
        self.assertEqual(run(STACKWELL, "dump", "-i", self.file).stderr, "")

    def test_no_sample_falls_between_two_pieces(self):
        one = " ".join(write_bytes(300))
        summary = self.record(f"{WRITES} --switch-output 200ms", "sh", "-c",
                              f"for i in 1 2 3 4; do {one}; sleep 0.3; done")
        pieces = sorted(self.folder.iterdir())
        self.assertGreater(len(pieces), 2)
        stacks = [line for piece in pieces for line in self.folded(file=piece)]
        self.assertEqual(sum(count for _, count in stacks), 1200)
        self.assertEqual(summary_count(summary, "samples"), 1200)
        for stack, _ in stacks:
            self.assertRegex(stack, ";__libc_start_main;.*;write(;|$)")

    def test_sigusr2_begins_the_next_piece(self):
        before, after = (" ".join(write_bytes(count)) for count in (300, 100))
        recorder = self.start(STACKWELL, "record", *WRITES.split(), "-o", self.file,
                              "--switch-output", "signal", "--",
                              "sh", "-c", f"{before}; kill -USR2 $PPID; read go; {after}",
                              stdin=subprocess.PIPE, stderr=subprocess.PIPE)
        self.assertIn("wrote", recorder.stderr.readline())
        recorder.communicate("\n")
        self.assertEqual(recorder.returncode, 0)
        self.assertEqual([sum(count for _, count in self.folded(file=piece))
                          for piece in sorted(self.folder.iterdir())], [300, 100])

    def test_only_the_newest_pieces_are_kept(self):
        recorder = self.start(STACKWELL, "record", "-a", "-F", 19, "-o", self.file,
                              "--switch-output", "1B", "--switch-max-files", 2,
                              stderr=subprocess.PIPE)
        written = [recorder.stderr.readline() for _ in range(3)]
        recorder.send_signal(signal.SIGTERM)
        written = re.findall(r"wrote (.*)", "".join(written) + recorder.stderr.read())
        self.assertEqual(recorder.wait(), 0)
        self.assertEqual(sorted(map(str, self.folder.iterdir())), written[-2:])


class Refusals(RecordTest):
    def test_one_line_names_the_cause_and_the_earlier_file_stays(self):
        self.file.write_text("earlier")
        for arguments, status, cause in (
                ("--max-stack 600000 true", 1, "echo 600000 | sudo tee /sys/module/stackwell/"),
                ("-e cycles true", 1, "cannot sample cycles: this machine does not have it"),
                ("-e cpu-clock:p true", 2, ":p"),
                ("-F 9 -c 9 true", 2, "-F and -c do not go together"),
                ("--call-graph guess true", 2, "takes auto, dwarf or fp"),
                ("-m 0 true", 2, "-m takes"),
                ("--switch-output 5 true", 2, "--switch-output takes"),
                ("--bogus true", 2, "--bogus"),
                ("-p 4194303", 2, "no process 4194303"),
                ("no-such-program", 127, "no such command"),
                ("-o /no/such/file true", 1, "cannot create /no/such/file: No such file"),
                ("-o /dev/full true", 1, "No space left")):
            with self.subTest(arguments):
                message = run(STACKWELL, "record", *arguments.split(), status=status,
                              cwd=self.folder).stderr
                self.assertIn(cause, message)
                self.assertEqual(message.count("\n"), 1, message)
        self.assertEqual(self.file.read_text(), "earlier")
