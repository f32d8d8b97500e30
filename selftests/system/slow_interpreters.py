# SPDX-License-Identifier: GPL-2.0
# guest: memory="2G" timeout=2400
# packages: check-all-interpreters
# fetch: conda python=3.8
# fetch: conda python=3.9
# fetch: conda python=3.10
# fetch: conda python=3.11
# fetch: conda python=3.12
# fetch: conda python=3.13
# fetch: conda python=3.13 python-freethreading
# fetch: conda python=3.14
# fetch: conda python=3.14 python-freethreading
# fetch: conda python=3.15
# fetch: conda ruby=3.2
# fetch: conda ruby=3.3
# fetch: conda ruby=3.4
# fetch: conda ruby=4.0
"""Every version of Python and Ruby that has a recipe, at every depth."""

from interpreters import SAMPLING, PythonTest, RubyTest, conda
from support import summary_count


def python(*specs):
    return [conda(*specs) / "bin/python", "-S"]


class EveryDepth:
    def test_known_chains(self):
        for depth in 1, 1000, 100000 if self.SUFFIX == ".py" else 10000:
            with self.subTest(depth):
                self.assert_exact(depth)


class EveryMove(EveryDepth):
    def test_moves_and_waits(self):
        self.assert_moves()
        self.assert_waits()


class EveryRubyMove(EveryMove):
    def test_compaction(self):
        self.assert_moved_functions_have_names()


class DebianPython(EveryDepth, PythonTest):
    COMMAND = ["/usr/bin/python3"]

    def test_greenlets(self):
        self.assert_only(self.moves("greenlets"), "other", "greenlets.<locals>.other(;spin)?")


class DebianRuby(EveryDepth, RubyTest):
    COMMAND = ["/usr/bin/ruby", "--disable-gems"]


class PerfTrampolines(PythonTest):
    COMMAND = [*python("python=3.12"), "-X", "perf"]

    def test_frames_are_not_doubled(self):
        self.assert_exact(1000)
        stacks = [stack for stack, _ in self.folded()]
        self.assertTrue(all(stack.count("[perf trampoline]") == 1004 for stack in stacks))
        self.assertNotIn("py::", "".join(stacks))


class UnknownPython(PythonTest):
    COMMAND = python("python=3.8")

    def test_it_keeps_its_native_stack_and_the_summary_says_why(self):
        summary = self.attach(f"{SAMPLING} --duration 1", *self.script("chain"), 10)
        self.assertRegex(summary, r"100.00% whole(?s:.*)Python \(.*python3.8\) has its native "
                                  "frames, but not the program's: its version is not known")
        self.assertEqual(summary_count(summary, "samples"), sum(
            count for stack, count in self.folded("--frames", "program") if ";_PyEval_" in stack))


for minor in "9", "10", "11", "12", "13", "13t", "14", "14t", "15":
    specs = [f"python=3.{minor.rstrip('t')}", *["python-freethreading"] * ("t" in minor)]
    globals()[f"Python3_{minor}"] = type(f"Python3_{minor}", (EveryMove, PythonTest), {
        "COMMAND": python(*specs), "QUALIFIES": minor not in ("9", "10")})
for version in "3.2", "3.3", "3.4", "4.0":
    # conda-forge's 3.2 has no YJIT.
    for flags in [[], ["--yjit"]][:1 if version == "3.2" else 2]:
        name = f"Ruby{version.replace('.', '_')}{'_yjit' * len(flags)}"
        globals()[name] = type(name, (EveryRubyMove, RubyTest), {
            "COMMAND": [conda(f"ruby={version}") / "bin/ruby", "--disable-gems", *flags]})
