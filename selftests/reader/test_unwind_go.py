# SPDX-License-Identifier: GPL-2.0
"""Programs from Debian's Go."""

from unwind.go import GoTest


class Go(GoTest):
    def test_a_deep_goroutine_is_exact(self):
        self.assert_exact(self.chains("go"))

    def test_stacks_go_on_through_c_and_back(self):
        self.assert_exact_through_c(self.whole_stacks(500, self.build_with_c("go")))
