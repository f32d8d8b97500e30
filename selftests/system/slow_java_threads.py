# SPDX-License-Identifier: GPL-2.0
# guest: memory="2G" timeout=1800
# packages: check-all-record
# fetch: conda openjdk=8
# fetch: conda openjdk=11
# fetch: conda openjdk=21
# fetch: conda openjdk=25
"""The full names of Java threads, and which of their waits are for locks."""

import csv
import re
import subprocess
import tempfile
from collections import defaultdict

from interpreters import conda
from support import SOURCES, STACKWELL, RecordTest, run

LOCK_WAITS = {("java-monitor", "Waits.forMonitor"), ("java-monitor", "Waits.forClass"),
              ("java-lock", "Waits.forLock"), ("java-rwlock:R", "Waits.forReading"),
              ("java-rwlock:W", "Waits.forWriting")}
IDLE_CALLERS = {"Waits.idleInWait", "Waits.idleInAwait", "Waits.idleInSleep", "Waits.hold",
                "java.util.concurrent.CountDownLatch.await",
                "java.util.concurrent.LinkedBlockingQueue.take"}
COMPILED = "-Xcomp -XX:CompileCommand=quiet -XX:CompileCommand=compileonly,Waits::*"


class JavaThreads(RecordTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.classes = cls.enterClassContext(tempfile.TemporaryDirectory())
        run("javac", "-J-XX:TieredStopAtLevel=1", "--release", 8, "-d", cls.classes,
            SOURCES / "Named.java", SOURCES / "Waits.java")

    def java(self, version, options, *arguments):
        """Returns the process, and what it has printed before it was ready."""
        self.lift_brake()
        java = self.start(conda(f"openjdk={version}") / "bin/java" if version else "java",
                          "-Xmx64m", *options.split(), "-cp", self.classes, *arguments,
                          stdout=subprocess.PIPE, encoding="utf-8")
        return java, "".join(iter(lambda: next(java.stdout), "ready\n"))

    def check_names(self, version, collector):
        java, announced = self.java(version, f"-XX:+Use{collector}GC", "Named", 1000)
        patterns = dict(re.findall(r"^(\d+) (.*)", announced, re.M))
        self.record(f"--off-cpu -F 99 --duration 5 -p {java.pid}")
        java.kill()
        names = defaultdict(set)
        dump = run(STACKWELL, "dump", "-i", self.file, "--show", "wall", "--max-stack", 1,
                   encoding="utf-8").stdout
        for tid, name in re.findall(r"^# thread \d+/(\d+): (.*)", dump, re.M):
            names[tid].add(name)
        self.assertEqual(len(patterns), 7)
        for tid, pattern in patterns.items():
            for name in names[tid]:
                self.assertRegex(name, f"^{pattern}$")
            if "itself" in pattern:
                self.assertGreater(len(names[tid]), 1)
            elif collector != "Z":
                self.assertTrue(names[tid], pattern)

    def lock_rows(self, columns, *options):
        report = run(STACKWELL, "lock", "report", "-i", self.file, "-x,", *options).stdout
        return {tuple(row[column] for column in columns.split())
                for row in csv.DictReader(report.splitlines())}

    def check_locks(self, version, options=""):
        java, _ = self.java(version, options, "Waits")
        run(STACKWELL, "lock", "record", "-o", self.file, "--duration", 4, "-p", java.pid)
        java.kill()
        waits = self.lock_rows("type caller")
        self.assertLessEqual(LOCK_WAITS, waits)
        # The pool's queue has a lock too, and the JVM has its own.
        self.assertEqual({(kind, caller) for kind, caller in waits - LOCK_WAITS
                          if caller.startswith("Waits.")}, set())
        idle = self.lock_rows("type caller", "--idle") - waits
        self.assertLessEqual({("park", caller) for caller in IDLE_CALLERS}, idle)
        self.assertLessEqual({(f"a-thread-that-waits-{kind}",) for kind in range(5)},
                             self.lock_rows("thread", "-t", "--all-fields"))

    def test_names_in_debians(self):
        self.check_names(None, "G1")
        self.check_names(None, "Z")

    def test_names_in_8(self):
        self.check_names(8, "Parallel")

    def test_names_in_11(self):
        self.check_names(11, "G1")

    def test_names_in_21(self):
        self.check_names(21, "Parallel")

    def test_names_in_25(self):
        self.check_names(25, "Z")

    def test_locks_in_debians(self):
        self.check_locks(None, "-Xint")
        self.check_locks(None, COMPILED + " -XX:TieredStopAtLevel=1")
        self.check_locks(None, COMPILED + " -XX:-TieredCompilation")

    def test_locks_in_8(self):
        self.check_locks(8)

    def test_locks_in_11(self):
        self.check_locks(11)

    def test_locks_in_21(self):
        self.check_locks(21)

    def test_locks_in_25(self):
        self.check_locks(25)
        self.check_locks(25, COMPILED + " -XX:-TieredCompilation")
