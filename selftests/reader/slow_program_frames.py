# SPDX-License-Identifier: GPL-2.0
# packages: check-all-interpreters
"""Every version after each instruction, and real programs beside their runtimes' own backtraces."""

import subprocess
import tempfile
import unittest
from collections import Counter

from programs import SCRIPTS, assert_steps, fetch, judge, python_agrees, ruby_agrees, watch

PYTHONS = [[f"python=3.{minor}"] for minor in range(9, 16)] + [
    [f"python=3.{minor}", "python-freethreading"] for minor in (13, 14)]
RUBIES = [[f"ruby={version}"] for version in ("3.2", "3.3", "3.4", "4.0")]
INSTANTS = 1700


class Steps(unittest.TestCase):
    def test_python(self):
        for specs in PYTHONS:
            with self.subTest(specs):
                assert_steps(self, fetch("conda", *specs) / "bin/python", "-S",
                             SCRIPTS / "steps.py")

    def test_ruby(self):
        for ruby in "/usr/bin/ruby", *(fetch("conda", *specs) / "bin/ruby" for specs in RUBIES):
            with self.subTest(ruby):
                assert_steps(self, ruby, "--disable-gems", "--yjit", SCRIPTS / "steps.rb")


class Instants(unittest.TestCase):
    def setUp(self):
        self.helper = self.enterContext(tempfile.TemporaryDirectory()) + "/backtrace.so"
        subprocess.run(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", self.helper,
                        SCRIPTS / "own_backtrace.c"], check=True)

    def assert_agree(self, agrees, command, programs, instants=INSTANTS):
        verdicts = Counter()
        for program in programs:
            verdicts += judge(watch(instants, *command, program, preload=self.helper)[0], agrees)
        print("#", *command, dict(verdicts))
        self.assertEqual(verdicts["differ"], 0)
        self.assertGreater(verdicts["agree"], 0.99 * (verdicts.total() - verdicts["no reference"]))
        self.assertLess(verdicts["no reference"], 0.1 * verdicts.total())

    def test_python(self):
        self.assert_agree(python_agrees, ["/usr/bin/python3", SCRIPTS / "real.py"],
                          ["suite", "server", "imports"])
        for specs in PYTHONS:
            with self.subTest(specs):
                self.assert_agree(python_agrees, [fetch("conda", *specs) / "bin/python",
                                                  SCRIPTS / "real.py"], ["imports"], 500)

    def test_ruby(self):
        self.assert_agree(ruby_agrees, ["/usr/bin/ruby", SCRIPTS / "real.rb"],
                          ["documents", "server", "requires"])
        for specs in RUBIES:
            with self.subTest(specs):
                self.assert_agree(ruby_agrees, [fetch("conda", *specs) / "bin/ruby",
                                                SCRIPTS / "real.rb"], ["requires"], 500)
