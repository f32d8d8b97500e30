# SPDX-License-Identifier: GPL-2.0
"""The reader of version 0.1.0 records with today's module, and today's reader opens its files."""
# release: 1208025

import csv
import subprocess

from support import BUILT, LIBC_START, SOURCES, STACKWELL, TRACES_LOCKS, RecordTest, run

RELEASED = SOURCES.parents[1] / "build/release-1208025/stackwell"
CLOCK = "-e cpu-clock:u -F 199"


class ReleasedReader(RecordTest):
    def record_with_it(self, how, *command):
        return run(RELEASED, *how.split(), "-o", self.file, *(["--", *command] if command else []),
                   cwd=self.folder)

    def test_a_command_has_its_exact_ladder(self):
        self.record_with_it(f"record {CLOCK}", BUILT / "ladder", 1000, "300ms")
        self.assert_ladder(LIBC_START, 1000)

    def test_a_running_process_has_its_exact_ladder(self):
        ladder = self.start(BUILT / "ladder", 200, 10**9, stdout=subprocess.DEVNULL)
        for target in "-a", f"-p {ladder.pid}":
            with self.subTest(target):
                self.record_with_it(f"record {CLOCK} {target} --duration 0.4")
                self.assert_ladder(LIBC_START, 200)

    def test_short_lived_programs(self):
        self.record_with_it("record -e syscalls:sys_enter_write", "sh", "-c",
                            "for i in 1 2 3 4 5; do /bin/echo; done")
        stacks = self.folded("--comm", "echo")
        self.assertEqual(sum(count for _, count in stacks), 5)
        for stack, _ in stacks:
            self.assertRegex(stack, r"^echo;echo\+0x\w+;__libc_start_main;.*;write(;|$)")

    def test_off_cpu(self):
        self.record_with_it("record --off-cpu -F 99", BUILT / "waiter", "sleep", 10, 300)
        sleeps = [stack for stack, _ in self.folded("--show", "off-cpu")
                  if ";sleep_long;" in stack and stack.endswith("[sleeping]")]
        self.assertTrue(sleeps)
        for stack in sleeps:
            self.assertRegex(stack, f"^waiter;{LIBC_START};main;(descend;){{300}}sleep_and_compute")

    def test_a_futex_is_named_by_its_variable(self):
        if not TRACES_LOCKS:  # That reader always asks for the kernel's locks too.
            with self.assertRaisesRegex(AssertionError, "the module refuses these settings"):
                self.record_with_it("lock record", "true")
            return
        self.record_with_it("lock record", BUILT / "waiter", "pthread", 20)
        table = run(STACKWELL, "lock", "report", "-x,", "-i", self.file).stdout
        self.assertIn(("want_mutex", "pthread-mutex", "busy_mutex"),
                      [(row["caller"].split("+")[0], row["type"], row["lock"])
                       for row in csv.DictReader(table.splitlines())])

    def test_generated_code_is_named(self):
        """Each in a process of its own, so that neither file can stand in for the other."""
        self.addCleanup(run, "sh", "-c", "rm -f /tmp/perf-*.map")
        changeling = BUILT / "changeling-fp"
        self.record_with_it(f"record {CLOCK}", "sh", "-c",
                            f"{changeling} map jit_mapped; {changeling} jitdump jit_dumped")
        stacks = [stack for stack, _ in self.folded()]
        for name in "jit_mapped", "jit_dumped":
            own = [stack for stack in stacks if stack.startswith(f"{name};")]
            self.assertTrue(any(stack.endswith(f";{name}") for stack in own), stacks)
            self.assertNotIn("[generated code]", "".join(own))
