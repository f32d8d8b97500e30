# SPDX-License-Identifier: GPL-2.0
"""Probes and their fields, against planted answers and perf stat."""

import csv
import re
import shutil
import subprocess
import sys
from pathlib import Path

from probing import CULPRITS, DEFINITIONS, MAIN, ProbeTest
from support import STACKWELL, run, wait_until


class Probes(ProbeTest):
    def test_the_caller_whose_open_fails(self):
        for event in (["syscalls:sys_exit_openat", "--filter", "ret < 0"],
                      ["kretprobe:do_sys_openat2", "--filter", "retval == -2"],
                      ["uretprobe:libc:open", "--filter", "retval:s32 < 0"]):
            with self.subTest(event):
                summary = self.probe(["-e", *event], CULPRITS, "open", 20)
                self.assertIn("100.00% whole, 0 lost", summary)
                self.assertEqual(self.rows("caller")[0][1], "read_settings")
                self.assertEqual(sum(count for stack, count in self.folded()
                                     if stack.startswith(f"{MAIN};mix;read_settings")), 20)

    def test_fields(self):
        self.probe(["-e", "kprobe:do_sys_openat2", "--keep-fields", "arg1:s32,arg2:ustring"],
                   CULPRITS, "open", 3)
        self.assertEqual(self.view("dump").count(": arg1=-100 arg2=/no/such settings\n"), 3)
        self.assertEqual(self.rows("field:arg2")[0][1], "/dev/null")
        refusal = run(STACKWELL, "report", "-i", self.file, "-s", "field:arg3", status=1).stderr
        self.assertIn("it has arg1 arg2", refusal)

        long = self.folder / ("x" * 200) / ("y" * 200)
        long.parent.mkdir()
        shutil.copy(CULPRITS, long)
        self.probe(["-a", "-e", "sched:sched_process_exec", "--keep-fields", "filename"],
                   long, "open", 0)
        self.assertIn(f" filename={str(long)[:255]}\n", self.view("dump"))

    def test_usdt_with_a_semaphore_and_python_frames(self):
        name = f"usdt:{sys.executable}:python:audit"
        self.assertIn(name, run(STACKWELL, "list", f"usdt:{sys.executable}").stdout)
        script = ("import sys, time\ndef planted(): sys.audit('needle')\n"
                  "time.sleep(3)\nfor _ in range(7): planted()")
        self.probe(["-e", name, "--filter", 'arg1 == "needle"'], sys.executable, "-Sc", script)
        self.assertEqual(sum(count for stack, count in self.folded() if "planted" in stack), 7)

    def test_a_demangled_name(self):
        self.probe(["-e", "uprobe:libstdc++:operator new"], "apt-config", "--version")
        self.assertIn("operator new", self.rows("symbol")[0][1])

    def test_counts_are_those_of_perf_stat(self):
        def count(tool, *options):
            output = self.folder / "counts"
            run(tool, "stat", "-x,", "-o", output, *options, "--", CULPRITS, "calls", 500, 3)
            return [int(row[0]) for row in csv.reader(output.read_text().splitlines())
                    if len(row) > 2]

        place = f"{CULPRITS}:0x" + re.search(r"(\w+) t probed\n", run("nm", CULPRITS).stdout)[1]
        for ours, theirs, expression in (
                (f"uprobe:{CULPRITS}:probed", f"p:peer/it {place} arg1=%di:s64",
                 "arg1 >= 100 && !(arg1 & 1) || arg1 == 3"),
                (f"uretprobe:{CULPRITS}:probed", f"r:peer/it {place} retval=$retval:s64",
                 "retval < -450"),
                ("kprobe:ksys_mmap_pgoff", "p:peer/it ksys_mmap_pgoff arg2=$arg2:s64",
                 "arg2 > 8192")):
            with self.subTest(ours):
                DEFINITIONS.write_text(theirs)
                expected = count("perf", "-e", "peer:it", "--filter", expression)
                DEFINITIONS.write_text("")
                self.assertGreater(expected[0], 0)
                self.assertEqual(count(STACKWELL, "-e", ours, "--filter", expression), expected)
                self.probe(["-e", ours, "--filter", expression], CULPRITS, "calls", 500, 3)
                self.assertEqual([sum(count for _, count in self.folded())], expected)

    def test_a_process_in_a_container_is_the_only_one_that_traps(self):
        """Its program and its C library are files that nobody else can see."""
        libc = re.search(r"/\S+/libc.so.6", Path("/proc/self/maps").read_text())[0]
        inside = self.start("unshare", "-m", "sh", "-c",
                            f"mount -t tmpfs none /mnt; cp {CULPRITS} {libc} /mnt; "
                            "LD_LIBRARY_PATH=/mnt exec /mnt/culprits serve")
        wait_until(lambda: "/mnt/libc" in Path(f"/proc/{inside.pid}/maps").read_text())
        for event in ("uprobe:libc:malloc", "uprobe:/mnt/culprits:make_buffer"):
            self.probe(["-p", inside.pid, "-e", event], "sleep", 1)
            self.assertTrue([stack for stack, _ in self.folded() if ";mix;make_buffer" in stack])

        idle = self.start("sleep", 1000)
        wait_until(lambda: "nanosleep" in Path(f"/proc/{idle.pid}/stack").read_text())
        hits = self.folder / "hits"
        self.probe(["-p", idle.pid, "-e", "uprobe:libc:malloc", "--filter", "arg1 > 0"], "sh", "-c",
                   f"{CULPRITS} malloc 50; cat {DEFINITIONS.parent}/uprobe_profile > {hits}")
        self.assertEqual(hits.read_text().split()[-1], "0")

    def test_the_next_run_removes_what_a_killed_one_left(self):
        def start():
            process = self.start(STACKWELL, "record", "-o", "/dev/null", "-a", "-e",
                                 "kprobe:vfs_mknod", "--", "sh", "-c", "echo; read end",
                                 stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                 stderr=subprocess.DEVNULL)
            process.stdout.readline()
            return process

        killed, living = start(), start()
        killed.kill()
        killed.communicate()
        self.assertEqual(DEFINITIONS.read_text().count("\n"), 2)
        run(STACKWELL, "stat", "-e", "cs", "true")
        self.assertRegex(DEFINITIONS.read_text(), rf"\Ap:stackwell_{living.pid}/.*\n\Z")
        living.communicate("\n")

    def test_a_kprobe_by_address_lets_an_unprivileged_command_fork(self):
        address = run("grep", "-m1", " T vfs_write$", "/proc/kallsyms").stdout.split()[0]
        self.probe(["--user", "nobody", "-e", f"kprobe/config2=0x{address}/"],
                   "sh", "-ec", "/bin/echo a; /bin/echo b")
        self.assertEqual(sum(count for _, count in self.folded()), 2)

    def test_all_events_of_the_scheduler_on_an_idle_machine(self):
        self.probe(["-a", "-e", "sched:*"], "sleep", 0.3)
        runtimes = re.findall(r"(\d+) sched:sched_stat_runtime:", self.view("dump"))
        self.assertTrue(runtimes)
        self.assertGreater(sum(map(int, runtimes)), 1000 * len(runtimes))

    def test_mistakes(self):
        for options, status, reason in (
                ("kprobe:no_such_function", 2, "no such function"),
                ("uprobe:libc:no_such_function", 2, "has no function"),
                ("uprobe:libc:strlen", 2, "one of several functions"),
                ("uprobe:no_such_library:f", 2, "give its path"),
                ("uprobe:/etc/passwd:f", 2, "not an ELF file"),
                ("uprobe:libc", 2, "uprobe:FILE:FUNCTION"),
                ("usdt:libc:no:such", 2, "stackwell list usdt:"),
                ("uretprobe:libc:malloc --keep-fields arg1", 2, "it has retval"),
                ("uprobe:libc:malloc --weight arg1:string", 2, "takes a number"),
                ("sched:sched_switch --weight size", 2, "it has prev_comm, prev_pid"),
                ("sched:sched_switch --filter prev_pid>>", 1, "refuses the filter"),
                ("cpu-clock --filter a>1", 2, "is neither"),
                ("syscalls:sys_enter_*", 2, "raw_syscalls:sys_enter")):
            with self.subTest(options):
                self.assertIn(reason, self.probe(["-e", *options.split()], "true", status=status))
