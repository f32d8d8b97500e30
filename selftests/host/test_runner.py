# SPDX-License-Identifier: GPL-2.0
"""A test program that goes wrong in any way counts as a failure."""

import subprocess
import tempfile
import threading
import time
import unittest
from pathlib import Path

import suites
from progress import Progress
from turns import turn


class PlainSuite(suites.Suite):
    def execute(self, show):
        return suites.run_here([str(test.source) for test in self.tests], {}, show)


class RunnerTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def counts(self, name, text):
        program = self.folder / name
        program.write_text(text)
        program.chmod(0o755)
        outcome = PlainSuite("here", [suites.Test(program)]).run(lambda output: None)
        return outcome.passed, len(outcome.failures)

    def test_programs(self):
        for script, counts in (("echo 1..2; echo ok 1; echo ok 2", (2, 0)),
                               ("echo 1..2; echo ok 1; echo not ok 2", (1, 1)),
                               ("echo 1..1; echo ok 1; kill -SEGV $$", (1, 1)),
                               ("echo 1..2; echo ok 1; echo 'ok 2 # SKIP'", (1, 1)),
                               ("echo 1..2; echo ok 1", (1, 1)),
                               ("echo 1..1; echo ok, says a program; echo ok then; echo ok 1",
                                (1, 0)),
                               ("echo 1..0", (0, 1))):
            with self.subTest(script):
                self.assertEqual(self.counts("program", f"#!/bin/sh\n{script}\n"), counts)

    def test_python_cases(self):
        for body, counts in (("pass", (1, 0)), ("self.fail()", (0, 1)), ("syntax error", (0, 1)),
                             ("self.skipTest('')", (0, 1)), ("os._exit(0)", (0, 1)),
                             ("\n  with self.subTest(): self.fail()", (0, 1))):
            with self.subTest(body):
                text = f"import os, unittest\nclass T(unittest.TestCase):\n def test(self): {body}"
                self.assertEqual(self.counts("test_it.py", text), counts)

    def test_guests_take_turns_in_order(self):
        queue, order, threads = self.folder / "queue", [], []

        def take_turn(number):
            with turn(queue):
                order.append(number)

        with turn(queue):
            for number in range(4):
                threads.append(threading.Thread(target=take_turn, args=[number]))
                threads[-1].start()
                while len(list(queue.iterdir())) < number + 2 and not order:
                    time.sleep(0.01)
            self.assertEqual(order, [])
        for thread in threads:
            thread.join()
        self.assertEqual(order, [0, 1, 2, 3])

    def test_a_dead_guests_ticket_holds_no_one_up(self):
        (self.folder / "0-1").touch()
        with turn(self.folder):
            pass
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_suite_is_passed_over_only_if_it_has_passed_with_the_same_sources(self):
        top, runs = self.folder / "top", self.folder / "runs"
        subprocess.run(f"git init -q {top}; cd {top}; echo 1 >source; git add source; "
                       "git -c user.name=a -c user.email=a@example.org commit -qm first",
                       shell=True, check=True)

        def run(verdict):
            """Returns the tests that have passed, and how often the program has run."""
            program = self.folder / "program"
            program.write_text(f"#!/bin/sh\necho >>{runs}; echo 1..1; echo {verdict} 1\n")
            program.chmod(0o755)
            outcome = Progress(self.folder / "passed", top).run(
                PlainSuite("here", [suites.Test(program)]), lambda output: None)
            return outcome.passed, len(runs.read_text())

        self.assertEqual([run("not ok"), run("ok"), run("ok")], [(0, 1), (1, 2), (1, 2)])
        for count, (name, text) in enumerate((("source", "2"), ("new", "1"), ("new", "2")), 3):
            (top / name).write_text(text)
            self.assertEqual([run("ok"), run("ok")], [(1, count)] * 2)

    def test_a_suite_does_not_depend_on_the_manual_or_on_tests_that_it_does_not_use(self):
        top = self.folder / "top"
        (top / "selftests/system").mkdir(parents=True)
        subprocess.run(["git", "init", "-q", top], check=True)
        files = {name: top / f"selftests/system/{name}.py"
                 for name in ("test_own", "test_used", "slow_far", "slow_other", "support")}
        files |= {"manual": top / "manual.md", "kselftest": top / "selftests/other_test.c"}
        for name, path in files.items():
            path.write_text({"test_own": "import test_used", "test_used": "slow_far"}.get(name, ""))

        def record():
            return Progress(self.folder / "passed", top).record_of(
                PlainSuite("here", [suites.Test(files["test_own"])]))

        for name, path in files.items():
            before = record()
            path.write_text(path.read_text() + "\n")
            self.assertEqual(record() == before, name in ("slow_other", "manual", "kselftest"),
                             name)
