# SPDX-License-Identifier: GPL-2.0
"""Each event is a sample or a counted loss, and the summary tells of what could not be sampled."""

import csv
import os
import resource
import shutil
import signal
from pathlib import Path

from loads import LoadTest
from support import BUILT, STACKWELL, run, summary_count, wait_until

ROUNDS = 500
GETPPID = "syscalls:sys_enter_getppid"
WITH_RECORDER_STOPPED = ("sh", "-c", 'kill -STOP $PPID; "$@"; kill -CONT $PPID', "sh")
# exec starts the count just before it renames the thread. A switch in between would be counted
# for the workload, and sampled under stat's name.
UNPREEMPTED = ("chrt", "--fifo", 99)


class Tracepoints(LoadTest):
    def record_and_count(self, event, options, *wrapper):
        """Returns the workload's samples, all losses, and stat's count in the same run."""
        result = run(STACKWELL, "record", "-o", self.file, "-e", event, "-c", 1, *options.split(),
                     "--", *wrapper, STACKWELL, "stat", "-x,", "-e", event, "--",
                     BUILT / "ping_pong", ROUNDS)
        count, = (int(row[0]) for row in csv.reader(result.stdout.splitlines()) if event in row)
        self.assertGreaterEqual(count, 2 * ROUNDS - 2)
        samples = sum(weight for _, weight in self.folded("--comm", "ping_pong"))
        return samples, summary_count(result.stderr, "lost"), count

    def assert_all_are_sampled(self, event):
        # A loss has no thread, so one of stat's own could not be told from one of the workload's.
        self.lift_brake()
        samples, lost, count = self.record_and_count(event, "-m 32M", *UNPREEMPTED)
        self.assertEqual((samples, lost), (count, 0))

    def test_in_the_middle_of_a_context_switch(self):
        self.assert_all_are_sampled("tlb:tlb_flush")

    def test_at_the_start_of_a_context_switch(self):
        self.assert_all_are_sampled("sched:sched_switch")

    def test_a_system_call_with_the_brake_on_and_a_small_ring(self):
        samples, lost, count = self.record_and_count(GETPPID, "-m 4K", *WITH_RECORDER_STOPPED)
        self.assertGreater(lost, 0)
        self.assertEqual(samples + lost, count)


class Summary(LoadTest):
    def test_a_setuid_program_is_reported(self):
        program = Path(shutil.copy(BUILT / "ladder", "/dev/shm"))
        self.addCleanup(program.unlink)
        self.assertNotIn("setuid", self.record("--user nobody -F 99", program, 1, 1000))
        program.chmod(0o4755)
        self.assertRegex(self.record("--user nobody -F 99", program, 1, 1000),
                         r"(?s)setuid.*\s`?-[pG]\b")

    def test_a_file_that_no_descriptor_is_left_for_is_named_and_read_later(self):
        recorder = self.start_recorder("-a -F 99 -e cpu-clock:u")
        limits = resource.prlimit(recorder.pid, resource.RLIMIT_NOFILE)
        # A worker that it was forking meanwhile would keep the old limit.
        recorder.send_signal(signal.SIGSTOP)
        os.waitpid(recorder.pid, os.WUNTRACED)
        self.limit_descriptors(recorder, 0, limits[1])
        recorder.send_signal(signal.SIGCONT)
        ladder = self.start(BUILT / "ladder", 10, 1 << 30)
        # The first are in the dynamic linker, and the summary names only the worst few files.
        wait_until(lambda: sum(count for stack, count in self.folded()
                               if stack.startswith("ladder;[broken: file unreadable]")) > 50)
        self.limit_descriptors(recorder, *limits)
        wait_until(lambda: any(stack.startswith("ladder;") and "[" not in stack
                               for stack, _ in self.folded()))
        ladder.kill()
        summary = self.finish(recorder)
        self.assertRegex(summary, "ladder, which cannot be read: too many open files")
        self.assertFalse(self.has_stack("ladder;[broken: no unwind information]"))

    def limit_descriptors(self, recorder, *limits):
        children = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text()
        for pid in recorder.pid, *map(int, children.split()):
            if Path(f"/proc/{pid}/comm").read_text() == "stackwell\n":
                resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)

    def has_stack(self, start):
        return any(stack.startswith(start) for stack, _ in self.folded())

    def test_a_file_that_may_not_be_opened_is_named(self):
        summary = run("setpriv", "--bounding-set=-sys_ptrace", STACKWELL, "record", "-o", self.file,
                      "-F", 99, "--", BUILT / "ladder", 1, "400ms").stderr
        self.assertRegex(summary, r"(?s)file unreadable.*cannot be read: that needs CAP_SYS_PTRACE")
        self.assertNotIn("no unwind information", summary)

    def test_an_idle_machine_is_not_called_throttled(self):
        """The kernel allows hundreds of samples a tick, and an idle CPU has no ticks. At this rate
        a short rest is enough for that, again and again. The sample that reaches the limit can
        also fall in a thread that has just woken: that is a true report, and a rare one."""
        summary = run("taskset", "-c", 0, STACKWELL, "record", "-C", 1, "-F", 4999, "--duration", 3,
                      "-o", self.file).stderr
        print(f"# {summary.splitlines()[0]}")
        self.assertGreater(summary_count(summary, "samples"), 0)
        self.assertLessEqual(summary_count(summary, "times throttled"), 1, summary)
