# SPDX-License-Identifier: GPL-2.0
# packages: check-all-record
"""Every JVM after each instruction, and real programs beside AsyncGetCallTrace and javap."""

import tempfile
import unittest

from jvms import Bytecode, assert_java_steps, build, jdk, judge_java, watch_java
from programs import HERE, fetch

VERSIONS = 8, 11, None, 21, 25
GROOVY = "/usr/share/groovy/lib/*"


class Steps(unittest.TestCase):
    def test_each_version_and_tier(self):
        for version in VERSIONS:
            for rounds in 1, 1000, 30000:
                with self.subTest(version=version, rounds=rounds):
                    assert_java_steps(self, version, rounds)

    def test_other_collectors(self):
        for version, *flags in ((None, "-XX:+UseZGC"), (None, "-XX:+UseParallelGC"),
                                (21, "-XX:+UseZGC", "-XX:+ZGenerational"), (25, "-XX:+UseZGC")):
            with self.subTest(version=version, flags=flags):
                assert_java_steps(self, version, 30000, *flags)


class Instants(unittest.TestCase):
    def assert_agree(self, version, instants, class_path, *words):
        home, folder = jdk(version), self.enterContext(tempfile.TemporaryDirectory())
        build(folder, home)
        stacks = watch_java(instants, home, folder, class_path, *words)
        bytecode = Bytecode(home, f"{folder}:{class_path}", stacks)
        verdicts = judge_java(stacks, bytecode)
        print("#", version or "Debian", words[:3], dict(verdicts), bytecode.nr_checked, "calls")
        self.assertLessEqual(set(verdicts), {"agree", "no reference", "refused"})
        self.assertLessEqual(verdicts["refused"], instants / 100)
        self.assertGreater(verdicts["agree"], instants / 2)
        self.assertGreater(bytecode.nr_checked, instants)

    def javac(self, version, instants, *flags):
        output = self.enterContext(tempfile.TemporaryDirectory())
        self.assert_agree(version, instants, f"{jdk(version)}/lib/tools.jar", *flags, "Watched",
                          "com.sun.tools.javac.Main", "compile", "-nowarn", "-d", output,
                          *fetch("java-sources").glob("*.java"))

    def test_javac(self):
        for version in VERSIONS:
            with self.subTest(version):
                self.javac(version, 2000 if version else 5000)

    def test_javac_with_other_collectors(self):
        for version, collector in (None, "Parallel"), (None, "Z"), (25, "Z"):
            with self.subTest(version=version, collector=collector):
                self.javac(version, 2000, f"-XX:+Use{collector}GC")

    def test_groovy(self):
        self.assert_agree(None, 2000, GROOVY, "Watched", "groovy.ui.GroovyMain", "main",
                          HERE / "programs/real.groovy")
