# SPDX-License-Identifier: GPL-2.0
"""After each instruction of Debian's Python and Ruby, the program's frames are right or refused."""

import unittest

from programs import SCRIPTS, assert_steps


class Steps(unittest.TestCase):
    def test_python(self):
        assert_steps(self, "/usr/bin/python3", "-S", SCRIPTS / "steps.py")

    def test_ruby(self):
        assert_steps(self, "/usr/bin/ruby", "--disable-gems", SCRIPTS / "steps.rb")
