# SPDX-License-Identifier: GPL-2.0
"""diff --absolute, its noise, and --fail-above. slow_diff_rates.py has the rates."""

import csv

from viewing import ViewTest


def run_of(**counts):
    return "".join(f"sample user=main;{name} count={count}\n" for name, count in counts.items())


class Gate(ViewTest):
    def setUp(self):
        super().setUp()
        self.record(run_of(a=500, b=400, c=100), "stackwell.data.old")
        self.record(run_of(a=490, b=420, c=300))

    def rows(self, options):
        return [*csv.DictReader(self.text(f"diff -x, {options}").splitlines())]

    def status(self, options):
        return self.attempt(f"diff {options}").returncode

    def test_growth_comes_first_and_only_what_is_beyond_noise_is_marked(self):
        self.assertEqual([" ".join(line.split()) for line in
                          self.text("diff --absolute").splitlines()[-4:]], [
            # Four tests make it 2.498 times the root of the larger count plus the mean one.
            "1.000 s 1.210 s +210.000 ms +21.00% 12.02% * [total]",
            "100.000 ms 300.000 ms +200.000 ms +20.00% 5.59% * [.] c",
            "400.000 ms 420.000 ms +20.000 ms +2.00% 7.20% [.] b",
            "500.000 ms 490.000 ms -10.000 ms -1.00% 7.88% [.] a"])

    def test_fields_for_programs(self):
        self.assertEqual(self.rows("--absolute")[0], {
            "before": "100000000", "after": "300000000", "before_percent": "10.00",
            "after_percent": "24.79", "change_percent": "20.00", "noise_percent": "5.59",
            "significant": "1", "symbol": "[.] c"})
        self.assertEqual([row["change_percent"] for row in self.rows("")],
                         ["14.79", "-9.50", "-5.29"])

    def test_the_status_and_the_verdict(self):
        result = self.attempt("diff --fail-above 10 --percent-limit 99")
        self.assertEqual((result.returncode, result.stderr.decode().splitlines()), (3, [
            "stackwell: over the limit of 10%: +21.00%  [total]",
            "stackwell: over the limit of 10%: +20.00%  [.] c"]))
        self.assertEqual([*map(self.status, (
            "--fail-above 25", "--fail-above 1 -S a,b", "--fail-above 1 -f flamegraph",
            "--fail-above 1 stackwell.data stackwell.data.old", "--fail-above 1 missing",
            "--fail-above nan"))], [0, 0, 3, 0, 1, 2])

    def test_doubled_work_shows_only_in_amounts(self):
        self.record(run_of(a=1000, b=800, c=200))
        self.assertEqual((self.status("--fail-above 60"), self.status("--fail-above 0 --relative")),
                         (3, 0))

    def test_a_few_samples_against_a_short_recording_are_noise(self):
        self.record(run_of(a=50000, b=40000, c=10000, rare=30))
        self.assertEqual({row["significant"] for row in self.rows("")}, {"0"})

    def test_losses_are_warned_of(self):
        self.record(run_of(a=500) + "losses lost0=500")
        self.assertIn(b"lost over 1%", self.attempt("diff --fail-above 5").stderr)
