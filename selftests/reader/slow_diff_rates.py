# SPDX-License-Identifier: GPL-2.0
"""How often diff --fail-above fails, where samples fall at random. bench_diff.py has real runs."""

import random
from collections import Counter

from viewing import ViewTest

PAIRS = 100
# Samples that each function is expected to get: 2,000 in all, most functions having few.
EXPECTED = {"big": 800, "middle": 500, "small": 200, **{f"f{n}": 2.5 for n in range(200)}}


class Rates(ViewTest):
    def record_run(self, generator, expected, name):
        counts = Counter()
        for function, mean in expected.items():
            elapsed = 0
            while (elapsed := elapsed + generator.expovariate(mean)) < 1:
                counts[function] += 1
        self.record("".join(f"sample user={function} count={count}\n"
                            for function, count in counts.items()), name)

    def failures(self, later, options):
        generator, statuses = random.Random(1), Counter()
        for _ in range(PAIRS):
            self.record_run(generator, EXPECTED, "before")
            self.record_run(generator, later, "after")
            statuses[self.attempt(f"diff {options} before after").returncode] += 1
        self.assertLessEqual(set(statuses), {0, 3})
        return statuses[3]

    def test_one_program_against_itself(self):
        for options in ("--fail-above 0", "--fail-above 0 --relative"):
            self.assertLessEqual(self.failures(EXPECTED, options), PAIRS / 20)

    def test_a_tripled_function(self):
        self.assertEqual(self.failures(EXPECTED | {"small": 600}, "--fail-above 10"), PAIRS)

    def test_doubled_work(self):
        doubled = {name: 2 * count for name, count in EXPECTED.items()}
        self.assertEqual(self.failures(doubled, "--fail-above 10"), PAIRS)
