# SPDX-License-Identifier: GPL-2.0
"""Whole stacks without frame pointers. host/slow_survey.py has the larger programs."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

from support import (BUILT, LIBC_START, SOURCES, STACKWELL, RecordTest, run, summary_count,
                     wait_until)

MAIN = f"{LIBC_START};main"
RAISE = r"raise;[\w;]*__restore_rt"
TRACING = Path("/sys/kernel/tracing")


class Unwind(RecordTest):
    def probe_return(self, program, function):
        offset = re.search(rf"(\w+) t {function}\n", run("nm", program).stdout).group(1)
        (TRACING / "uprobe_events").write_text(f"r:test/probed {program}:0x{offset}")
        self.addCleanup((TRACING / "uprobe_events").write_text, "")
        (TRACING / "events/test/enable").write_text("1")
        self.addCleanup((TRACING / "events/test/enable").write_text, "0")

    def test_hard_places_have_their_true_callers(self):
        program = shutil.copy(BUILT / "situations", "/dev/shm")
        self.probe_return(program, "in_probed")
        self.record("-F 199", program, 200)
        stacks = [stack.partition(";")[2] for stack, _ in self.folded()]
        for mark, expected in (
                ("in_probed;burn", f"{MAIN};in_probed;burn"),
                ("under_trampoline;burn", f"{MAIN};in_trampoline;[^;]+;under_trampoline;burn"),
                ("inner_handler;burn",
                 f"{MAIN};in_signals;{RAISE};outer_handler;{RAISE};inner_handler;burn"),
                ("in_vdso;clock_gettime;", f"{MAIN};in_vdso;clock_gettime;"),
                ("in_mmap;mmap;", rf"{MAIN};in_mmap;mmap;\w+_\[k\]"),
                ("in_large_frame;burn", f"{MAIN};in_large_frame;burn"),
                ("crc32_z", f"{MAIN};swap_libraries;in_zlib;crc32_z"),
                ("lzma_crc32", f"{MAIN};swap_libraries;in_lzma;lzma_crc32"),
                ("in_coroutine;burn", "__start_context;in_coroutine;burn"),
                ("in_thread;burn", r"\w*clone3?;start_thread;in_thread;burn"),
                ("in_no_return;burn", f"{MAIN};in_no_return;burn")):
            with self.subTest(mark):
                found = [stack for stack in stacks if mark in stack]
                self.assertTrue(found, stacks)
                for stack in found:
                    self.assertRegex(stack, f"^{expected}")

    def test_programs_that_end_before_they_are_looked_at(self):
        summary = self.record("-e syscalls:sys_enter_write", "sh", "-c",
                              "for i in $(seq 20); do /bin/echo; done")
        stacks = [line for line in self.folded() if line[0].startswith("echo;")]
        self.assertEqual(sum(count for _, count in stacks), 20, summary)
        for stack, _ in stacks:
            self.assertRegex(stack, r"^echo;echo\+0x\w+;__libc_start_main;.*;write(;|$)")

    def test_node_shows_its_five_thousand_frames(self):
        self.record("--no-runtimes -e cpu-clock:u -F 19", "node", "--perf-basic-prof",
                    "--interpreted-frames-native-stack", SOURCES / "recurse.js", cwd=self.folder)
        burning = [stack for stack, _ in self.folded() if re.search(r"[:~*^]burn ", stack)]
        self.assertTrue(burning)
        for stack in burning:
            self.assertTrue(stack.startswith(f"node;{LIBC_START};"), stack[:300])
            self.assertEqual(len(re.findall(r"[:~*^]r /", stack)), 5001)

    def test_a_full_store_of_tables_costs_no_stack(self):
        summary = self.record("--table-memory 1B -e cpu-clock:u -F 99", BUILT / "ladder", 50,
                              "400ms")
        self.assertIn("raise --table-memory", summary)
        self.assert_ladder(LIBC_START, 50)

    def test_the_recorder_hurries_only_while_copies_are_large(self):
        program = self.start(BUILT / "ladder", 2000, 100000000)
        recorder = self.start(STACKWELL, "record", "-q", "-o", self.file, "--table-memory", "1B",
                              "-m", "512K", "-F", 19, "-p", program.pid, stderr=subprocess.DEVNULL)
        wait_until(lambda: os.getpriority(os.PRIO_PROCESS, recorder.pid) == -10)
        program.send_signal(signal.SIGSTOP)
        wait_until(lambda: os.getpriority(os.PRIO_PROCESS, recorder.pid) == 0)
        self.assertIsNone(recorder.poll())

    def test_the_summary_names_the_file_that_stacks_break_in(self):
        summary = self.record("--call-graph fp -e cpu-clock:u -F 99", BUILT / "ladder-fp", 5,
                              "400ms")
        broken = sum(count for stack, count in self.folded() if "];__libc_start_call_main" in stack)
        self.assertGreater(broken, 0)
        libc = re.search(r"(\S*/libc\.so\.6)\n", Path("/proc/self/maps").read_text()).group(1)
        self.assertGreaterEqual(summary_count(summary, f"broke in {libc}"), broken)
