# SPDX-License-Identifier: GPL-2.0
# guest: icount=True memory='3G'
# packages: check-all-record
# fetch: java
# fetch: java-sources
# fetch: conda openjdk=8
# fetch: conda openjdk=11
# fetch: conda openjdk=21
# fetch: conda openjdk=25
"""Java and Groovy by name, in JVMs that were started without flags, at default settings."""

import re
import shutil
from collections import Counter
from pathlib import Path

from java_runs import RUNGS, JavaTest, fetched, is_java, java_of
from support import SOURCES, STACKWELL, run, summary_count


class Chains(JavaTest):
    def test_interpreted(self):
        self.assertEqual(self.assert_chain(3000, 0), 0)

    def test_compiled(self):
        self.assertGreater(self.assert_chain(3000, 2 * RUNGS), 1500)

    def test_in_between(self):
        self.assertIn(self.assert_chain(3000, RUNGS // 2), range(1, 1500))

    def test_100000_deep(self):
        self.set_parameter("max_stack", 131072)
        self.lift_brake()
        self.assert_chain(100000, RUNGS // 2, "-F 19 --duration 0.5")


class Programs(JavaTest):
    def test_javac(self):
        self.summary = self.record("", "javac", "-nowarn", "-d", self.folder,
                                   *fetched("java-sources").glob("*.java"))
        self.assert_whole_and_named("javac")

    def test_groovy(self):
        self.assert_groovy(100)

    def test_groovy_past_what_the_brake_allows(self):
        self.lift_brake()
        self.assert_groovy(300)

    def assert_groovy(self, calls):
        self.attach("--duration 2", "groovy", SOURCES / "deep.groovy", calls)
        self.assert_whole_and_named(f"Groovy, {calls} calls")
        working = [stack for stack in self.stacks() if "deep.work" in stack]
        self.assertGreater(min(map(len, working)), 1024)
        self.assertEqual({stack.count("deep.descend") for stack in working}, {calls + 1})
        leaves = Counter()
        for stack, count in self.stacks().items():
            own = [frame for frame in stack if frame in ("deep.planted", "deep.price")]
            leaves.update(dict.fromkeys(own, count))
        self.assertEqual(leaves.most_common(1)[0][0], "deep.planted", leaves)

    def test_a_server(self):
        self.attach("--duration 2", *self.workload("Server"))
        self.assert_whole_and_named("server")
        self.assertTrue(any("shop.Server.answer" in stack and "deflate" in stack
                            for stack in self.stacks()))


class Inlining(JavaTest):
    def leaves(self, *options):
        """The share of each newest Java frame, among the samples that have any."""
        leaves = Counter()
        for stack, count in self.stacks(*options).items():
            leaves.update({frame: count for frame in list(filter(is_java, stack))[-1:]})
        return {frame: count / leaves.total() for frame, count in leaves.items()}

    def test_a_caller_is_exact(self):
        self.attach("--duration 0.5", *self.workload("Planted", "caller"))
        dump = run(STACKWELL, "dump", "-i", self.file).stdout
        self.assertGreater(len(re.findall(r"Planted\.plantedCaller.*inlined", dump)),
                           0.8 * summary_count(self.summary, "samples"))

    def test_a_leaf_is_guessed_on_request(self):
        self.attach("--duration 0.5", *self.workload("Planted", "leaf"))
        self.assertIn("-XX:+DebugNonSafepoints", self.summary)
        self.assertLess(self.leaves().get("shop.Planted.plantedLeaf", 0), 0.1)
        self.assertGreater(sum(share for frame, share in self.leaves("--inline").items()
                               if "plantedLeaf" in frame), 0.9)

    def test_with_the_flag_a_leaf_is_exact(self):
        self.COMMAND = ["java", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"]
        self.attach("--duration 0.5", *self.workload("Planted", "leaf"))
        self.assertNotIn("approximate", self.summary)
        self.assertGreater(sum(share for frame, share in self.leaves().items()
                               if "plantedLeaf" in frame), 0.9)


class Changes(JavaTest):
    def test_unloaded_classes_and_an_exit(self):
        done = run(STACKWELL, "record", "-o", self.file, "--", *self.workload("Remade", 3))
        self.assertGreater(int(done.stdout.split()[-1]), 50)
        pairs = Counter()
        for stack, count in self.stacks().items():
            found = re.search(r"Remade\.call(\w+).*Template\.made([A-Za-z]+)", ";".join(stack))
            pairs[found and found.groups()] += count
        del pairs[None]
        self.assertEqual(set(pairs), {("One", "One"), ("Two", "Two")})
        self.assertGreater(pairs.total(), 100)

    def test_no_runtimes(self):
        program = self.workload("Remade", 0.3)
        self.assertIn("PreserveFramePointer", self.record("--no-runtimes", *program))
        self.assertFalse(any(is_java(frame) for stack in self.stacks() for frame in stack))

    def test_an_unknown_jvm_is_named_at_the_start(self):
        home = self.folder / "jdk"
        shutil.copytree(Path("/usr/lib/jvm/default-java").resolve(), home, symlinks=True,
                        ignore=shutil.ignore_patterns("jmods", "man", "*.jsa"))
        library = home / "lib/server/libjvm.so"
        library.write_bytes(re.sub(rb"(?<= Server VM \()\d\d", b"99", library.read_bytes()))
        self.COMMAND = [home / "bin/java"]
        summary = self.record("", *self.workload("Remade", 0.5))
        self.assertRegex(summary, r"(?s)Java 99 .*its version is not known.* samples,.*hint:")


class Versions(JavaTest):
    def assert_version(self, version, *flags):
        self.COMMAND = [java_of(version) if version else "java", *flags]
        self.assert_chain(3000, RUNGS // 2)
        self.attach("--duration 1", *self.workload("Server"))
        self.assert_whole_and_named(f"server, {version or 'Debian'} {' '.join(flags)}")

    def test_8(self):
        self.assert_version(8, "-XX:+UseParallelGC")

    def test_11(self):
        self.assert_version(11, "-XX:+UseG1GC")

    def test_17(self):
        self.assert_version(None, "-XX:+UseZGC")

    def test_21(self):
        self.assert_version(21, "-XX:+UseZGC", "-XX:+ZGenerational")

    def test_25(self):
        self.assert_version(25, "-XX:+UseG1GC")

    def test_virtual_threads(self):
        for version in 21, 25:
            self.COMMAND = [java_of(version)]
            for way in "whole", "yields":
                self.attach("--duration 0.2", *self.workload("Virtual", way))
                stacks = [stack for stack in self.stacks() if "shop.Virtual.spin" in stack]
                self.assertTrue(stacks)
                for stack in stacks:
                    if way == "whole":
                        self.assertEqual(stack.count("shop.Virtual.descend"), 201)
                        self.assertRegex(";".join(stack), r"^clone.*Continuation\.enter")
                    else:
                        self.assertRegex(stack[0], "^\\[truncated: .*heap")
