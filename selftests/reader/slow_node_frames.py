# SPDX-License-Identifier: GPL-2.0
"""The frames of each node after each instruction, and at random instants beside V8's own."""

import json
import re
import shutil
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

from programs import HERE, SCRIPTS, fetch, watch

WORKLOADS = HERE.parent / "workloads"


def shape(stack):
    return [(name, Path(file).name, line) for name, file, line in stack.frames]


def own(stack, *files):
    return [frame for frame in shape(stack) if frame[1] in files]


def our_name(call_frame):
    """V8's profile gives all anonymous functions the empty name, and counts lines from 0."""
    line = call_frame["lineNumber"]
    return call_frame["functionName"] or (f"<anonymous:{line + 1}>" if line else "<module>")


class Frames:
    VERSION = 0

    @classmethod
    def setUpClass(cls):
        cls.node = fetch("conda", f"nodejs={cls.VERSION}") / "bin/node"

    def whole(self, instants, *arguments):
        stacks = watch(instants, self.node, *arguments)[0]
        whole = [stack for stack in stacks if stack.end == "whole"]
        print("#", self.VERSION, Path(arguments[0]).name, dict(Counter(s.end for s in stacks)))
        self.assertGreaterEqual(len(whole), 0.99 * len(stacks))
        return whole

    def step(self, tier, *flags):
        """Returns how many times each function came onto the stack."""
        source = (SCRIPTS / "steps.js").read_text().splitlines()
        stacks = watch("step", self.node, "--allow-natives-syntax", *flags, SCRIPTS / "steps.js",
                       tier)[0]
        verdicts, entries, last = Counter(), Counter(), []
        for stack in stacks:
            verdicts[stack.end == "whole"] += stack.count
            if stack.end != "whole":
                continue
            frames = own(stack, "steps.js")
            names = [name for name, _, _ in frames]
            self.assertEqual(names[0], "<module>")
            self.assertNotIn("[unknown]", [name for name, _, _ in stack.frames])
            for (_, _, line), callee in zip(frames, names[1:]):
                self.assertTrue(source[line - 1].endswith(f"// {callee}"), frames)
            entries.update(name for i, name in enumerate(names) if names[:i + 1] != last[:i + 1])
            last = names
        print("#", self.VERSION, tier, *flags, verdicts[True], "right;", verdicts[False], "refused")
        self.assertGreater(verdicts[True], max(5000, 50 * verdicts[False]))
        return entries

    def test_each_instruction(self):
        once = self.step("Interpreter")
        self.assertEqual(len(once), 15)
        self.assertEqual({name: count for name, count in once.items() if count != 1},
                         {"recursive": 4, "generator": 2})
        self.assertEqual(self.step("OptimizeFunctionOnNextCall", "--no-turbo-inlining"), once)
        # Baseline code calls a builtin to build its frame, and is not shown during that.
        self.assertEqual(self.step("CompileBaseline"), once + once - Counter(["<module>"]))
        self.assertIn("leaf", self.step("OptimizeFunctionOnNextCall"))
        if self.VERSION >= 24:
            self.assertIn("recursive", self.step("OptimizeMaglevOnNextCall"))

    def assert_chain(self, flags, cold, hot, *more):
        rungs = [(f"rung{letter}", "chain.js", line) for letter, line in zip("ABC", (14, 17, 20))]
        expected = [("main", "chain.js", 54),
                    *((f"cold{i}", "cold.js", i) for i in range(1, cold + 1)),
                    *rungs * (hot // 3), *[("floor", "chain.js", 23)] * bool(hot)]
        stacks = watch(10, self.node, *flags, WORKLOADS / "chain.js", str(cold), str(hot), *more)[0]
        for stack in [stack for stack in stacks if stack.end == "whole"] or stacks:
            frames = own(stack, "chain.js", "cold.js")[not hot:]
            self.assertEqual(frames[-1][0], "spin")
            self.assertTrue(frames[:-1] == expected, (flags, cold, hot, more, frames[-5:]))
            self.assertEqual("inlined" in stack.marks, bool(hot))

    def test_chains(self):
        self.assert_chain([], 300, 0)
        self.assert_chain([], 300, 2700)
        for flags in [[]] + [["--no-turbofan"]] * (self.VERSION >= 24):
            self.assert_chain(flags, 0, 3000)
            self.assert_chain(flags, 0, 3000, "given_up")

    def test_beside_v8s_own_stacks(self):
        verdicts, theirs = Counter(), None
        for stack in watch(2500, self.node, SCRIPTS / "real.js")[0]:
            names = [name for name, _, _ in stack.frames]
            if stack.end == "whole" and "wait" in names and theirs:
                ours = stack.frames[:names.index("probe")]
                self.assertEqual([frame[1] for frame in ours], [site[1] for site in theirs])
                for (name, _, line), (their_name, _, their_line) in zip(ours, theirs):
                    verdicts["same line" if line == their_line else "other line"] += 1
                    verdicts["same name" if name == their_name else "other name"] += 1
                verdicts["stacks"] += 1
                verdicts["inlined"] += stack.marks[:len(ours)].count("inlined")
            for line in re.findall("^theirs (.*)", stack.theirs, re.M):
                theirs = json.loads(line)
        print("#", self.VERSION, dict(verdicts))
        self.assertGreater(verdicts["stacks"], 100)
        self.assertGreater(verdicts["inlined"], 0)
        # In optimized code, a call that V8 has rewritten may have the position before it.
        self.assertGreater(verdicts["same line"], 9 * verdicts["other line"])
        # V8 also goes by a function's property "name", and has none for most anonymous ones.
        self.assertGreater(verdicts["same name"], 2 * verdicts["other name"])

    def test_the_ten_hottest_are_those_of_its_own_profiler(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        # The tenth is one point ahead of the eleventh, which takes 10,000 samples to show surely.
        subprocess.run([self.node, "--cpu-prof", "--cpu-prof-name=own", WORKLOADS / "hot.js", "25"],
                       cwd=folder, check=True, stdout=subprocess.DEVNULL)
        theirs = Counter()
        for node in json.loads((folder / "own").read_text())["nodes"]:
            if node["callFrame"]["url"].endswith("hot.js"):
                theirs[our_name(node["callFrame"])] += node["hitCount"]
        stacks = self.whole(5000, WORKLOADS / "hot.js")
        # Before node 26, it gives the time of what is inlined at the leaf to what was compiled.
        ours = Counter([name for (name, _, _), mark in zip(stack.frames, stack.marks)
                        if not mark or self.VERSION >= 26][-1] for stack in stacks)
        print("#", [(name, f"{count / ours.total():.1%}", f"{theirs[name] / theirs.total():.1%}")
                    for name, count in ours.most_common(12)])
        self.assertEqual(dict(ours.most_common(10)).keys(), dict(theirs.most_common(10)).keys())
        self.assertEqual(Counter(s.frames[-1][0] for s in stacks).most_common(1)[0][0], "planted")

    def test_functions_that_move_keep_their_names(self):
        seen = set()
        for stack in self.whole(3000, WORKLOADS / "moves.js"):
            frames = shape(stack)
            self.assertNotIn("[unknown]", [name for name, _, _ in frames])
            for (caller, _, _), (name, file, line) in zip(frames, frames[1:]):
                if caller.startswith("caller_"):
                    number = int(re.fullmatch(r"made_(\d+)\.js", file).group(1))
                    start, end = "o." * (number % 5 == 0), ["", "ß", "計𠮷"][number % 3]
                    self.assertEqual(caller, f"caller_{number % 2}")
                    self.assertEqual(name, f"{start}made_{number}{end}")
                    self.assertIn(line, (0, number % 50 + 1))
                    seen.add(line and number)
        self.assertGreater(len(seen), 30)

    def test_a_server(self):
        stacks = self.whole(5000, WORKLOADS / "shop.js")
        self.assertTrue(any(("render", "shop.js", 32) in shape(stack) for stack in stacks))

    def test_other_generated_code_keeps_its_callers(self):
        leaves, patterns = Counter(), 0
        for stack in self.whole(1500, SCRIPTS / "foreign.js"):
            path = ";".join(name for name, _, _ in own(stack, "foreign.js", "<eval>"))
            self.assertRegex(path, r"^<module>(;<anonymous:33>"
                                   r"(;inWasm|;inRegExp|;inLong(;<anonymous:1>(;afterLong)?)?)?)?$")
            leaves[path.rpartition(";")[2]] += 1
            patterns += path.endswith("inRegExp") and stack.frames[-1][0] == "RegExp /(a|b)*c/"
        self.assertGreater(patterns, 0.9 * leaves["inRegExp"])
        for name in "inWasm", "inRegExp", "afterLong":
            self.assertGreater(leaves[name], 5 * leaves["<anonymous:33>"], leaves)

    def test_a_stripped_one_is_refused(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        library = shutil.copy(next(self.node.parents[1].glob("lib/libnode.so.*")), folder)
        subprocess.run(["objcopy", "--strip-all", library], check=True)
        stacks, said = watch(3, self.node, WORKLOADS / "hot.js", preload=library)
        self.assertRegex(said, r"JavaScript \d+\.\d+ \(.*\) has its native frames, but not the")
        self.assertEqual([stack.frames for stack in stacks], [[]] * 3)


class Node20(Frames, unittest.TestCase):
    VERSION = 20


class Node22(Frames, unittest.TestCase):
    VERSION = 22


class Node24(Frames, unittest.TestCase):
    VERSION = 24


class Node26(Frames, unittest.TestCase):
    VERSION = 26
