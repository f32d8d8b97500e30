# SPDX-License-Identifier: GPL-2.0
"""stat's repeats, intervals, CPUs and times, and perf's spellings, each beside perf."""
# release: 1208025

import csv
import math
import re
import resource
import signal
import statistics
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import SOURCES, STACKWELL, run, wait_until

RELEASED = SOURCES.parents[1] / "build/release-1208025/stackwell"
WRITES = "syscalls:sys_enter_write"
DD = "dd if=/dev/zero of=/dev/null bs=1 status=none count="


def rows(text):
    return list(csv.reader(text.splitlines()))


def ours(options, *command, **more):
    return rows(run(STACKWELL, "stat", "-x,", *options.split(), *command, **more).stdout)


def perfs(options, *command):
    return rows(run("perf", "stat", "-x,", *options.split(), *command).stderr)


class Stat(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def test_without_them_the_lines_are_the_released_ones(self):
        for options in ("-x,", "-x, -a", f"-e {WRITES},cycles"):
            old, new = (re.sub(r" *[\d.]+ *|[KMG]?/sec", "0",
                               run(reader, "stat", *options.split(), "true").stdout)
                        for reader in (RELEASED, STACKWELL))
            self.assertEqual(old, new)

    def test_repeats_give_the_mean_and_its_error(self):
        # Each run writes once to the file, and then a hundred times more often than the last.
        script = f"echo >>runs; n=0; while read x; do n=$((n + 100)); done <runs; {DD}$n; exit 3"
        counts = [101, 201, 301, 401]
        (row,) = ours(f"-r 4 -e {WRITES}", "sh", "-c", script, cwd=self.folder, status=3)
        error = 100 * statistics.stdev(counts) / math.sqrt(4) / statistics.mean(counts)
        self.assertEqual(row[:4], ["251", "", WRITES, f"{error:.2f}%"])
        same = (f"-r 2 -e {WRITES}", "sh", "-c", f"{DD}7")
        self.assertEqual(*([row[:4] + row[5:] for row in tool(*same)] for tool in (ours, perfs)))
        self.assertRegex(run(STACKWELL, "stat", "-r", 2, "true").stdout,
                         r"true \(2 runs\):(.*\n)+.*page-faults .*\( \+- *[\d.]+% \)\n(.*\n)+"
                         r" +[\d.]+ \+- [\d.]+ seconds time elapsed")

    def test_each_run_has_the_callers_limit_of_files_and_none_leaks(self):
        text = run(STACKWELL, "stat", "-r", 30, "-e", "cs", "-o", "/dev/null", "sh", "-c",
                   "ulimit -n",
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, 25))).stdout
        self.assertEqual(text.split(), ["20"] * 30)

    def test_a_run_that_is_interrupted_is_not_in_the_mean(self):
        script = f"[ -e once ] && touch twice && exec sleep 600; : >once; {DD}9"
        with subprocess.Popen([STACKWELL, "stat", "-r0", "-e", WRITES, "sh", "-c", script],
                              cwd=self.folder, text=True, stdout=subprocess.PIPE) as counting:
            wait_until((self.folder / "twice").exists)
            counting.send_signal(signal.SIGINT)
            self.assertRegex(counting.communicate()[0], rf"\(1 run\):\s+9 +{WRITES}")

    def test_intervals_add_up_to_the_whole(self):
        found = ours(f"-I 100 -e {WRITES},duration_time,user_time", "sh", "-c",
                     f"{DD}30; sleep 0.5; {DD}12")
        writes, durations, users = found[::3], found[1::3], found[2::3]
        self.assertGreater(len(writes), 2)
        self.assertEqual(sum(int(row[1]) for row in writes), 42)
        self.assertEqual(sum(int(row[1]) for row in durations), int(found[-1][0].replace(".", "")))
        self.assertEqual({row[1] for row in users}, {"<not counted>"})

    def test_intervals_end_when_nobody_reads_them(self):
        result = run("sh", "-c", f"{STACKWELL} stat -I 10 -e cs sleep 600 | head -1")
        self.assertRegex(result.stdout, r"^# +time +counts unit events\n$")

    def test_each_cpu_has_its_own_count_in_perfs_columns(self):
        arguments = (f"-a -A -e {WRITES},cpu-clock,duration_time", "taskset", "-c", 1,
                     *f"{DD}5000".split())
        found = ours(*arguments)
        self.assertEqual([(len(row), row[0], row[2], row[3]) for row in found],
                         [(len(row), row[0], row[2], row[3]) for row in perfs(*arguments)])
        self.assertLess(int(found[0][1]), 5000)
        self.assertGreaterEqual(int(found[1][1]), 5000)
        intervals = ours("-C 1 -A -I 50 -e cs --duration 0.2")
        self.assertTrue(intervals)
        for row in intervals:
            self.assertRegex(",".join(row), r"^ +\d+\.\d{9},CPU1,\d+,,cs,\d+,100.00,,$")

    def test_details_are_perfs(self):
        for options in ("-e cs -d", "-e cs -dd", "-e cs -d -d -d"):
            self.assertEqual(*([row[2] for row in tool(options, "true")] for tool in (ours, perfs)))

    def test_times(self):
        text = run(STACKWELL, "stat", "-e", "duration_time,user_time,system_time",
                   *f"{DD}20000".split()).stdout
        counts = [int(count.replace(",", "")) for count in re.findall(r"([\d,]+) ns ", text)]
        self.assertEqual(len(counts), 3)
        self.assertGreater(counts[1] + counts[2], 0)
        for count, seconds in zip(counts, re.findall(r"([\d.]+) seconds", text), strict=True):
            self.assertAlmostEqual(count / 1e9, float(seconds), delta=1e-6)
        self.assertEqual(run(STACKWELL, "list", "--raw-dump", "tool").stdout.split(),
                         ["duration_time", "user_time", "system_time"])

    def test_a_delay_and_no_inheritance(self):
        for options, script, count in (("-D 2000", "echo; sleep 4; echo; echo", "2"),
                                       ("--no-inherit", f"echo; {DD}5; echo", "2"),
                                       ("-i", f"{DD}5; echo", "1")):
            for tool in (ours, perfs):
                with self.subTest(options=options, tool=tool):
                    found = tool(f"{options} -e {WRITES}", "sh", "-c", f"exec >/dev/null; {script}")
                    self.assertEqual(found[-1][0], count)

    def test_levels_part_the_faults(self):
        script = ("dd", "if=/dev/zero", "of=/dev/null", "bs=4M", "count=1", "status=none")
        for level, modifier in (("user", "u"), ("kernel", "k")):
            (found,), (expected,) = (ours(options, *script) for options in
                                     (f"--all-{level} -e faults", f"-e faults:{modifier}"))
            self.assertAlmostEqual(int(found[0]), int(expected[0]), delta=20)
        user, both = ours("-e faults:u,faults", *script)
        self.assertGreater(int(both[0]), int(user[0]) + 40)

    def test_spellings_count_what_the_plain_name_does(self):
        events = ("faults, software/r2/,software/config=2,percore=1/,"
                  "software/config=2,name='a;b,c'/,faults:D,faults:e,faults:W,faults:S")
        found = ours("-e", events, "true")
        self.assertEqual([row[0] for row in found], [found[0][0]] * 8)
        self.assertGreater(int(found[0][0]), 0)
        self.assertEqual(found[3][2], "a;b,c")
