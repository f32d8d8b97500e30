# SPDX-License-Identifier: GPL-2.0
# packages: check-all-record
"""The names of Java threads, in each version and layout of the heap, while it is collected."""

import os
import re
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

from jvms import jdk

SOURCE = Path(__file__).resolve().parents[1] / "workloads/Named.java"
TOOL = f"{os.environ['STACKWELL_TOOLS']}/thread_names"
ROUNDS = 100
G1, PARALLEL, ZGC = "-XX:+UseG1GC", "-XX:+UseParallelGC", "-XX:+UseZGC"
WIDE = " -XX:-UseCompressedOops"
LAYOUTS = [G1, PARALLEL, G1 + WIDE, PARALLEL + WIDE + " -XX:-UseCompressedClassPointers",
           G1 + " -XX:ObjectAlignmentInBytes=16 -XX:HeapBaseMinAddress=100g"]
COMPACT = " -XX:+UseCompactObjectHeaders"
# Of the JVM's own threads.
OTHERS = re.compile(r"Finalizer|Reference Handler|Signal Dispatcher|Common-Cleaner|"
                    r"C[12] CompilerThread\d+|Sweeper thread|(\w+ )+Thread( \(Concurrent GC\))?")


class Names(unittest.TestCase):
    def names(self, home, folder, options):
        """The pattern of each of the program's threads, and the pairs of a tid and a name."""
        with subprocess.Popen([home / "bin/java", "-Xmx64m", *options.split(), "-cp", folder,
                               "Named", "200"], stdout=subprocess.PIPE, encoding="utf-8") as java:
            try:
                patterns = dict(re.findall(r"^(\d+) (.*)", "".join(
                    iter(lambda: next(java.stdout), "ready\n")), re.M))
                found = subprocess.run([TOOL, str(ROUNDS), str(java.pid)], check=True, timeout=300,
                                       stdout=subprocess.PIPE, encoding="utf-8").stdout
            finally:
                java.kill()
        return patterns, Counter(re.findall(r"^(\d+) (.+)", found, re.M))

    def check(self, version, *more):
        home = jdk(version)
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([home / "bin/javac", "-d", folder, SOURCE], check=True)
            for options in *LAYOUTS, *more:
                with self.subTest(options):
                    patterns, found = self.names(home, folder, options)
                    named = Counter()
                    for (tid, name), count in found.items():
                        self.assertTrue(re.fullmatch(patterns.get(tid, OTHERS), name), name)
                        named[patterns.get(tid)] += count
                    print(f"# {options}:", *(named[pattern] for pattern in patterns.values()))
                    self.assertEqual(len(patterns), 7)
                    # ZGC leaves a name that nobody uses behind a stale pointer.
                    for pattern in patterns.values():
                        if ZGC not in options or "itself" in pattern:
                            self.assertGreater(named[pattern], ROUNDS / 2, pattern)

    def test_8(self):
        self.check(8)

    def test_11(self):
        self.check(11, f"-XX:+UnlockExperimentalVMOptions {ZGC}", G1 + " -XX:-CompactStrings")

    def test_debians(self):
        self.check(None, ZGC, "-XX:+UseSerialGC", "-XX:+UseShenandoahGC")

    def test_21(self):
        self.check(21, ZGC, ZGC + " -XX:+ZGenerational")

    def test_25(self):
        self.check(25, ZGC, ZGC + COMPACT, G1 + COMPACT, PARALLEL + WIDE + COMPACT)
