# SPDX-License-Identifier: GPL-2.0
# guest: memory="2G" timeout=3000
# fetch: conda nodejs=20
# fetch: conda nodejs=22
# fetch: conda nodejs=24
# fetch: conda nodejs=26
"""JavaScript's frames in each node, attached to one that was started without flags."""

import os
import re
import subprocess
from collections import Counter

from interpreters import conda, cycle
from support import SOURCES, RecordTest

RUNGS = [f"rung{letter} (chain.js:{line})" for letter, line in zip("ABC", (14, 17, 20))]
MADE_CALL = re.compile(r"caller_(\d) [^;]*;([^;]*\.js[^;]*|\[unknown])")
# An emulated guest reads node's symbols for longer than a recording waits for that.
SECONDS = 12


class Attached:
    VERSION = 0

    def attach(self, options, script, *arguments):
        self.lift_brake()
        node = self.start(conda(f"nodejs={self.VERSION}") / "bin/node", SOURCES / script,
                          *arguments, stdout=subprocess.PIPE)
        self.assertEqual(node.stdout.readline(), "ready\n")
        self.record(f"-e cpu-clock:u {options} -p {node.pid}")
        return node

    def stacks(self, *options):
        """The main thread's, once its frames could be read."""
        stacks = Counter()
        for stack, count in self.folded("--frames", "program", *options):
            if "runtime not ready" not in stack and re.search(r"\.js\b|\[broken", stack):
                stacks[stack] += count
        return stacks

    def assert_chain(self, cold, hot, *more):
        node = self.attach(f"-F 19 --duration {SECONDS}", "chain.js", cold, hot, *more)
        expected = ";".join(filter(None, [
            "main (chain.js:54)", *(f"cold{i} (cold.js:{i})" for i in range(1, cold + 1)),
            cycle(RUNGS, hot), "floor (chain.js:23)" * bool(hot), "spin (chain.js"]))
        verdicts = Counter()
        for stack, count in self.stacks("--lines").items():
            self.assertRegex(stack, "^[^;]*;_start;")
            # A sample has room to describe 512 functions that are new to its CPU.
            verdict = "unnamed" if "[unknown]" in stack else expected in stack or stack[-300:]
            verdicts[verdict] += count
        print("#", self.VERSION, cold, hot, *more, dict(verdicts))
        self.assertLessEqual(verdicts.keys(), {True, "unnamed"})
        self.assertLessEqual(verdicts["unnamed"], os.cpu_count() * (cold // 500))
        self.assertGreater(verdicts[True], 10)

        self.record(f"--no-runtimes -e cpu-clock:u -F 19 --duration 2 -p {node.pid}")
        node.kill()
        deepest = max((stack for stack, _ in self.folded()), key=len)
        self.assertAlmostEqual(deepest.count("InterpreterEntryTrampoline"), cold, delta=15)
        self.assertNotIn("chain.js", deepest)

    def test_an_interpreted_chain(self):
        self.assert_chain(3000, 0)

    def test_a_compiled_chain(self):
        self.assert_chain(0, 3000)

    def test_a_chain_of_both_whose_code_has_been_given_up(self):
        self.assert_chain(1500, 1500, "given_up")

    def test_a_planted_function_is_the_hottest_though_it_is_inlined(self):
        self.attach(f"-F 99 --duration {SECONDS}", "hot.js")
        leaves = Counter()
        for stack, count in self.stacks().items():
            leaves[stack.rpartition(";")[2]] += count
        print("#", self.VERSION, leaves.most_common(3))
        self.assertEqual(leaves.most_common(1)[0][0], "planted (hot.js)")

    def test_functions_that_move_keep_their_names(self):
        self.attach(f"-F 199 --duration {2 * SECONDS}", "moves.js")
        stacks, numbers = self.stacks("--lines"), set()
        for stack in stacks:
            for caller, callee in MADE_CALL.findall(stack):
                number = int(re.search(r"made_(\d+)\.js|$", callee).group(1) or -1)
                name = "o." * (number % 5 == 0) + f"made_{number}" + ["", "ß", "計𠮷"][number % 3]
                self.assertEqual(int(caller), number % 2, callee)
                self.assertRegex(callee, rf"^{name} \(made_{number}\.js(:{number % 50 + 1})?\)$")
                numbers.add(number)
        broken = sum(count for stack, count in stacks.items() if "[broken" in stack)
        print("#", self.VERSION, len(numbers), "functions;", broken, "broken of", stacks.total())
        self.assertGreater(len(numbers), 5)
        self.assertLess(broken, 0.02 * stacks.total())


class Node20(Attached, RecordTest):
    VERSION = 20


class Node22(Attached, RecordTest):
    VERSION = 22


class Node24(Attached, RecordTest):
    VERSION = 24


class Node26(Attached, RecordTest):
    VERSION = 26
