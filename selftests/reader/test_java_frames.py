# SPDX-License-Identifier: GPL-2.0
"""Debian's JVM after each instruction of every kind of call."""

import unittest

from jvms import assert_java_steps


class Steps(unittest.TestCase):
    def test_debians(self):
        assert_java_steps(self, None, 30000)
