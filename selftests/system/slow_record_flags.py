# SPDX-License-Identifier: GPL-2.0
"""The flags of perf record and perf top that people type by habit."""

import re
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

from support import BUILT, LIBC_START, STACKWELL, RecordTest, run, wait_until

WRITES = "-e syscalls:sys_enter_write"
DD = "dd if=/dev/zero of=/dev/null bs=1 status=none count="
LADDER = [BUILT / "ladder", 20, 10**12]
STRANGER = 54321


class Flags(RecordTest):
    def threads(self):
        counts = Counter()
        for stack, count in self.folded():
            counts[stack.partition(";")[0]] += count
        return counts

    def header(self):
        return run(STACKWELL, "report", "-i", self.file, "--header-only").stdout

    def start_waiting(self, script, **options):
        """A shell that runs `script`, which says "ready" and then reads a line."""
        process = self.start("sh", "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                             cwd="/", **options)
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def record_while(self, options, *processes):
        """Lets them go on and end under a recorder. Returns what that said."""
        self.file.unlink(missing_ok=True)
        recorder = self.start(STACKWELL, "record", "-o", self.file, *WRITES.split(), *options, "--",
                              "sh", "-c", "echo; read x", stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        recorder.stdout.readline()
        for process in processes:
            process.stdin.write("\n")
            process.stdin.flush()
            process.wait()
        recorder.send_signal(signal.SIGINT)
        return recorder.stderr.read()

    def test_dwarf_is_auto_and_fp_takes_a_depth(self):
        for mode in ("dwarf", "dwarf,16"):
            self.record(f"--call-graph fp --call-graph {mode} -F 99 --duration 0.5", *LADDER)
            self.assert_ladder(LIBC_START, 20)
        self.record(f"--call-graph fp,3 {WRITES}", "sh", "-c", "echo")
        self.assertRegex(self.header(), r"call.graph: +fp\n# max.stack: +3\n")

    def test_ids_as_pidof_and_pgrep_print_them(self):
        for option, separator in (("-p", " "), ("-t", "\n")):
            shells = [self.start_waiting(f"echo ready; read x; exec {DD}{n}") for n in (3, 40)]
            said = self.record_while([option, separator.join(str(s.pid) for s in shells)], *shells)
            self.assertEqual(self.threads(), {"dd": 43})
            self.assertNotIn("--descendants", said)

    def test_descendants_that_already_run(self):
        script = f"( (echo ready; read x; {DD}7; :); :); {DD}20; :"
        shell = self.start_waiting(script)
        said = self.record_while(["-p", shell.pid], shell)
        self.assertRegex(said, r"-p leaves out 2 descendants .*\(\d+,\d+\); --descendants adds")
        self.assertEqual(self.threads(), {"dd": 20})
        shell = self.start_waiting(script)
        self.assertNotIn("leaves out", self.record_while(["-p", shell.pid, "--descendants"], shell))
        self.assertEqual(self.threads(), {"dd": 27})
        self.assertIn(f"-p {shell.pid} --descendants", self.header())

    def test_a_users_processes_and_no_others(self):
        shells = [self.start_waiting(f"echo ready; read x; {DD}{count}; :", user=user)
                  for count, user in ((3, STRANGER), (40, STRANGER), (500, STRANGER + 1))]
        self.record_while(["-u", STRANGER], *shells)
        self.assertEqual(self.threads(), {"dd": 43})
        shell = self.start_waiting(f"echo ready; read x; {DD}6", user="nobody")
        self.record_while(["--uid", "nobody"], shell)
        self.assertEqual(self.threads(), {"dd": 6})

    def test_no_inheritance_leaves_out_new_threads_and_children_as_perf_does(self):
        command = [sys.executable, "-Sc", "import os, threading; os.write(1, b'a');"
                   "t = threading.Thread(target=os.write, args=(1, b'b')); t.start(); t.join();"
                   f"os.system('{DD}5')"]
        run("perf", "record", "-i", *WRITES.split(), "-o", self.folder / "perf.data", *command)
        perfs = run("perf", "script", "-F", "comm", "-i", self.folder / "perf.data").stdout.split()
        self.assertEqual(len(perfs), 1)
        for flag in ("-i", "--no-inherit"):
            self.record(f"{flag} {WRITES}", *command)
            self.assertEqual(self.threads(), Counter(perfs))
        shell = self.start_waiting(f"echo ready; read x; {DD}5; echo; exec sh -c '{DD}5; echo'")
        self.record_while(["-p", shell.pid, "--no-inherit"], shell)
        self.assertEqual(self.threads(), {"sh": 2})
        self.record("--no-inherit --off-cpu", "sh", "-c", "sleep 0.2; :")
        self.assertEqual(set(self.threads()) - {"stackwell"}, {"sh"})

    def test_a_delay_leaves_out_the_start(self):
        script = f"echo; until [ -s {self.file} ]; do sleep 0.1; done; {DD}9"
        for flag in ("-D 2000", "--delay 2s"):
            self.assertIn(" 0 lost", self.record(f"{flag} {WRITES}", "sh", "-c", script))
            self.assertEqual(self.threads(), {"dd": 9})
        text = run(STACKWELL, "dump", "-D", 2000, *WRITES.split(), "sh", "-c",
                   f"echo >/dev/null; sleep 4; {DD}2").stdout
        self.assertEqual(re.findall(r"^(\w+) .*sys_enter_write", text, re.M), ["dd", "dd"])

    def test_a_delay_ends_with_the_command_or_a_signal(self):
        self.record("-D 1h", "sh", "-c", "exit 5", status=5)
        self.file.unlink()
        recorder = self.start(STACKWELL, "record", "-q", "-a", "-D", "1h", "-o", self.file)
        wait_until(self.file.exists)
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(timeout=120), 0)

    def test_levels(self):
        for level, is_kernel in (("user", False), ("kernel", True)):
            self.record(f"--all-{level} -F 199 --duration 1", *f"{DD}{10**12}".split())
            text = run(STACKWELL, "dump", "-i", self.file).stdout
            leaves = re.findall(r":\s*\n\s+([0-9a-f]+) .*\)$", text, re.M)
            self.assertEqual({int(leaf, 16) >= 1 << 63 for leaf in leaves}, {is_kernel})
            self.assertIn(f"--all-{level}", self.header())

    def test_a_size_ends_the_recording(self):
        for options in ("", "--switch-output 4K"):
            said = self.record(f"--max-size 20K {options} {WRITES} -c 20", *f"{DD}{10**12}".split())
            self.assertEqual(said.count("reached --max-size"), 1)
            files = list(self.folder.iterdir())
            self.assertGreaterEqual(sum(file.stat().st_size for file in files), 20 << 10)
            for file in files:
                run(STACKWELL, "report", "-i", file)
                file.unlink()

    def test_live_top_prints_tables_without_a_terminal(self):
        ladder = self.start(*LADDER)
        wait_until(lambda: Path(f"/proc/{ladder.pid}/comm").read_text() == "ladder\n")
        for target in ([], ["-p", ladder.pid, "-D", 100, "--all-user"]):
            text = run(STACKWELL, "top", "--stdio", "-F", 99, "--delay", 0.5, "--duration", 2,
                       *target).stdout
            self.assertGreater(len(re.findall(r"% +ladder +ladder +\[\.] spin$", text, re.M)), 1)
            self.assertNotIn("\x1b", text)

    def test_live_top_ends_on_a_signal_or_when_nobody_reads(self):
        top = self.start(STACKWELL, "top", "--stdio", "-F", 49, "-d", 0.2, stdout=subprocess.PIPE)
        top.stdout.readline()
        top.send_signal(signal.SIGINT)
        top.stdout.read()
        self.assertEqual(top.wait(timeout=120), 0)
        self.assertIn(" 0 lost",
                      run("sh", "-c", f"{STACKWELL} top --stdio -F 49 -d 0.2 | head -1").stderr)
