# SPDX-License-Identifier: GPL-2.0
"""Attaches to the Java workloads, and judges their stacks."""

import re
import subprocess
from collections import Counter
from pathlib import Path

from interpreters import FETCH, conda
from support import STACKWELL, RecordTest, run, summary_count

RUNGS = 20
FIRST_RUNG_LINE = 20
NAMELESS = ("[generated code]", "[unknown]", "[stub]")


def fetched(what):
    return Path(run(FETCH, what).stdout.strip())


def java_of(version):
    return conda(f"openjdk={version}") / "bin/java"


def is_java(frame):
    return re.match(r"[a-z]\w*\.[\w.$]*[A-Z]|deep[.$]", frame)


class JavaTest(RecordTest):
    COMMAND = ["java"]

    def workload(self, name, *words):
        return [*self.COMMAND, "-cp", fetched("java"), f"shop.{name}", *words]

    def attach(self, options, *command):
        program = self.start(*command, stdout=subprocess.PIPE)
        self.assertEqual(program.stdout.readline(), "ready\n")
        self.summary = self.record(f"{options} -p {program.pid}")
        program.kill()
        program.wait()
        self.assertNotIn("hint:", self.summary)

    def stacks(self, *options):
        """Each stack's frames, without the thread's name and the kernel's, and how often."""
        found = Counter()
        for stack, count in self.folded(*options):
            frames = stack.split(";")[1:]
            found[tuple(frame for frame in frames if not frame.endswith("_[k]"))] += count
        return found

    def assert_whole_and_named(self, name, least_samples=500):
        samples = summary_count(self.summary, "samples")
        whole = float(re.search(r"([\d.]+)% whole, 0 lost", self.summary)[1])
        frames = Counter()
        for stack, count in self.stacks().items():
            frames["java"] += count * sum(bool(is_java(frame)) for frame in stack)
            frames["nameless"] += count * sum(frame in NAMELESS for frame in stack)
        named = 100 * frames["java"] / frames.total()
        print(f"# {name}: {samples} samples, {whole}% whole, {named:.2f}% named")
        self.assertGreaterEqual(samples, least_samples)
        self.assertGreaterEqual(whole, 99, self.summary)
        self.assertGreaterEqual(named, 99)

    def assert_chain(self, depth, warm_depth, options="--duration 0.2"):
        """Returns how many of the chain's frames are inlined."""
        self.attach(options, *self.workload("Chain", depth, warm_depth))
        rungs = [f"shop.Chain.rung{i % RUNGS} (Chain.java:{FIRST_RUNG_LINE + i % RUNGS})"
                 for i in range(depth)]
        stacks = [stack for stack in self.stacks("--lines", "--frames", "program")
                  if any("Chain." in frame for frame in stack)]
        self.assertTrue(stacks, self.summary)
        for stack in stacks:
            frames = [frame.removesuffix("_[i]") for frame in stack]
            first = frames.index("shop.Chain.run (Chain.java:47)") + 1
            self.assertRegex(";".join(frames[:first]), r"^(clone3?|thread_start)\b.*;"
                                                       r"java\.lang\.Thread\.run \(Thread\.java:")
            self.assertTrue(frames[first:first + depth] == rungs, frames[:first + 2 * RUNGS])
            self.assertRegex(frames[first + depth], r"^shop\.Chain\.spin\b")
        dump = run(STACKWELL, "dump", "-i", self.file).stdout.strip().split("\n\n")
        return max(len(re.findall(r"Chain\.rung.*inlined", sample)) for sample in dump)
