# SPDX-License-Identifier: GPL-2.0
"""Python's and Ruby's own frames, with Debian's stripped builds."""

import re
import sysconfig

from interpreters import SAMPLING, SECONDS, PythonTest, RubyTest, own_frames
from support import BUILT, STACKWELL, run, summary_count

PLAIN = "<module>;plain;repeat;spin"


class Python(PythonTest):
    COMMAND = ["/usr/bin/python3", "-S"]

    def test_a_known_chain(self):
        for depth in 1, 1000:
            self.assert_exact(depth)

    def test_threads_generators_forks_and_new_code(self):
        self.assert_moves()

    def test_waits(self):
        self.assert_waits()

    def test_max_stack_counts_the_programs_frames(self):
        summary = self.attach(f"{SAMPLING} --duration {SECONDS} --max-stack 100",
                              *self.script("chain"), 1000)
        self.assertIn("deepest stack 100;", summary)
        for stack, _ in self.folded():
            self.assertRegex(stack,
                             r"^python3;\[truncated: max_stack];(Ladder.rung_. \S+;)+through_c")
            self.assertEqual(stack.count(";"), 101)

    def test_no_runtimes(self):
        self.assertEqual(set(self.moves("plain", options=f"{SAMPLING} --no-runtimes")), {""})

    def test_all_cpus_and_a_container(self):
        container = ["unshare", "--pid", "--fork", "--mount", "--mount-proc", "--user"]
        self.assert_only(self.moves("plain", options=f"{SAMPLING} -a", under=container),
                         "plain.*spin", PLAIN)

    def test_a_library_in_another_program(self):
        library = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/libpython3.11.so.1.0"
        self.COMMAND = [BUILT / "embedder", library, "-S"]
        self.assert_only(self.moves("plain"), "plain.*spin", PLAIN)

    def test_lock_waits(self):
        run(STACKWELL, "lock", "record", "-o", self.file, "--", *self.script("moves"), SECONDS,
            "contends")
        self.assertTrue(any(own_frames(stack) == "<module>;contends;repeat;contends.<locals>.hold"
                            for stack, _ in self.folded("--show", "lock")))
        self.assertIn("contends.<locals>.hold (moves.py)",
                      run(STACKWELL, "lock", "report", "--idle", "-i", self.file).stdout)

    def test_the_views(self):
        def view(*words):
            return run(STACKWELL, *words, "-i", self.file).stdout

        summary = self.attach(f"{SAMPLING} --duration {SECONDS}", *self.script("chain"), 30)
        samples = summary_count(summary, "samples")
        report = view("report", "--no-children")
        self.assertRegex(re.sub("^#.*", "", report, flags=re.M),
                         r"^\s*100.00%.* chain.py +\[.] spin \(chain.py\)\n")
        self.assertNotIn("_PyEval", report)
        self.assertIn("_PyEval_EvalFrameDefault", view("report", "--frames", "all"))
        self.assertNotIn("chain.py)", view("report", "--frames", "native"))
        self.assertRegex(view("report", "--sort", "srcline", "--no-children"), r"% +chain.py:1[12]")
        dump = view("dump", "--lines")
        self.assertIn("_PyEval_EvalFrameDefault", dump)
        self.assertEqual(
            len(re.findall(r" through_c \(/\S+/chain.py\)\n  /\S+/chain.py:21\n", dump)), samples)
        self.assertRegex(view("export", "--format", "folded", "--fold-recursion"),
                         r";\(Ladder.rung_a \(chain.py\) > .* > Ladder.rung_c \(chain.py\)\) x10;")
        self.assertEqual(sum(count for _, count in self.folded("--focus", "^through_c$")), samples)


class Ruby(RubyTest):
    COMMAND = ["/usr/bin/ruby", "--disable-gems"]

    def test_a_known_chain(self):
        for depth in 1, 1000:
            self.assert_exact(depth)

    def test_a_known_chain_with_yjit(self):
        self.COMMAND = [*self.COMMAND, "--yjit"]
        self.assert_exact(1000)
        self.assertTrue(any(stack.endswith("[YJIT code]") for stack, _ in self.folded()))

    def test_threads_fibers_forks_and_new_code(self):
        self.assert_moves()

    def test_functions_that_are_first_seen_after_they_have_moved(self):
        self.assert_moved_functions_have_names()

    def test_waits(self):
        self.assert_waits()
