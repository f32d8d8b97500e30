# SPDX-License-Identifier: GPL-2.0
"""The lengths of single waits: percentiles, --min-wait and --longest."""

import csv
import math
import random
import re

from view_formats import read_dump, read_folded, read_table
from viewing import ViewTest

US, MS = 1000, 1_000_000
LIBC = "object c file /lib/libc.so.6\n"
SLEEP = "usleep@c kernel=entry;nanosleep;!schedule"
REQUESTS = "purpose off-cpu\nevent cpu-clock ns\n" + LIBC + f"""
sample kind=sleep user=main;serve;cached;{SLEEP} weight={100 * US} count=99
sample kind=sleep user=main;idle;{SLEEP} weight={20 * MS} count=20
sample kind=sleep user=main;serve;dig*9;slow;{SLEEP} weight={150 * MS} time={2000 * MS}
sample kind=runnable user=main;serve;dig*9;slow;{SLEEP} weight={2 * MS} time={2150 * MS}
sample user=main;compute count=3
thread 2 2 kworker
sample kind=disk kernel=kthread;flush;!io_schedule;!schedule weight={30 * MS}
"""
UNITS = {"us": US, "ms": MS, "s": 1000 * MS}


def wait_figures(text):
    """From each row's symbol to its count, median, 99th percentile and maximum."""
    rows = re.findall(r"(?m)% +(\d+)((?: +[\d.]+ [um]?s){3})  .*?(?:\[[.k]] )?(\S+|\[[^]]*])$",
                      text)
    return {name: (int(count), *(round(float(number) * UNITS[unit]) for number, unit
                                 in re.findall(r"(\S+) (\S+)", times)))
            for count, times, name in rows}


def exact_figures(lengths):
    ranked = sorted(lengths)
    return [len(ranked), *(ranked[math.ceil(len(ranked) * n / 100) - 1] for n in (50, 99, 100))]


class Tail(ViewTest):
    def setUp(self):
        super().setUp()
        self.record(REQUESTS)

    def test_rows_are_the_functions_that_waited(self):
        self.assertEqual([*wait_figures(self.text("report --no-children")).items()], [
            ("idle", (20, 20 * MS, 20 * MS, 20 * MS)), ("slow", (1, 152 * MS, 152 * MS, 152 * MS)),
            ("flush", (1, 30 * MS, 30 * MS, 30 * MS)), ("cached", (99, *[100 * US] * 3))])
        self.assertEqual([*wait_figures(self.text("report --no-children --kernel-only"))],
                         ["nanosleep", "flush"])
        self.assertIn(("slow",), read_table(self.text("diff stackwell.data")))

    def test_a_caller_has_the_waits_under_it_and_a_state_its_own_part(self):
        rows = wait_figures(self.text("report"))
        self.assertEqual(rows["serve"], (100, 100 * US, 100 * US, 152 * MS))
        self.assertEqual(rows["dig"], (1, *[152 * MS] * 3))
        self.assertEqual(rows["[waiting for a CPU]"], (1, *[2 * MS] * 3))
        self.assertEqual(rows["[sleeping]"], (120, 100 * US, 20 * MS, 150 * MS))

    def test_each_figure_sorts(self):
        for order, first in (("count", "cached"), ("median", "slow"), ("p99,symbol", "slow"),
                             ("max", "slow")):
            rows = wait_figures(self.text(f"report --no-children --sort {order}"))
            self.assertEqual(next(iter(rows)), first, order)
        self.assertEqual(next(iter(wait_figures(self.text("report --sort max")))), "slow")

    def test_the_figures_sort_differently(self):
        waits = (("steady", 50, 1), ("uneven", 10, 10), ("uneven", 60, 1), ("rare", 1, 200),
                 ("rare", 70, 1))
        self.record("purpose off-cpu\nevent cpu-clock ns\n" + LIBC + "".join(
            f"sample kind=sleep user=main;{name};{SLEEP} weight={length * MS} count={count}\n"
            for name, length, count in waits))
        for order, first in (("median", "steady"), ("p99", "uneven"), ("max", "rare")):
            rows = wait_figures(self.text(f"report --no-children --sort {order}"))
            self.assertEqual(next(iter(rows)), first, order)

    def test_percentiles_are_within_one_percent(self):
        generator = random.Random(1)
        lengths = {name: [int(generator.lognormvariate(4, 1.5) + 1) * US for _ in range(count)]
                   for name, count in (("a", 1), ("b", 2), ("c", 150), ("d", 1000))}
        self.record("purpose off-cpu\n" + "".join(
            f"sample kind=futex user=main;{name} weight={length}\n"
            for name in lengths for length in lengths[name]))
        locks = {row["caller"][0]: [int(row[column]) for column in
                                    ("contended", "median_ns", "p99_ns", "max_ns")]
                 for row in csv.DictReader(self.text("lock report -x, --all-fields").splitlines())}
        rows = wait_figures(self.text("report"))
        for own, figures in [(sum(lengths.values(), []), rows["main"]),
                             *((lengths[name], table[name]) for name in lengths
                               for table in (rows, locks))]:
            exact = exact_figures(own)
            self.assertEqual((figures[0], figures[3]), (exact[0], exact[3]))
            for shown, wanted in zip(figures[1:3], exact[1:3]):
                self.assertTrue(shown in own and wanted <= shown <= 1.01 * wanted, (shown, wanted))

    def test_the_longest_waits(self):
        waits = self.text("report --longest 2").partition("Thread\n")[2].split("\n\n")[:-1]
        self.assertEqual([" ".join(wait.split()) for wait in waits], [
            "152.000 ms 2.000000 100/100 app [sleeping] schedule [k] nanosleep [k] entry [k] "
            "usleep slow dig x9 serve main",
            "30.000 ms 2.154000 2/2 kworker [disk wait] schedule [k] io_schedule [k] flush [k] "
            "kthread [k]"])

    def test_the_longest_lock_waits_leave_out_idle_ones(self):
        self.record("purpose lock\n" + LIBC + "".join(
            f"sample kind=futex user=f{n} weight={n * 7 % 20 + 1}000\n" for n in range(20))
            + f"sample kind=futex user=idle;sem_wait@c weight={MS}")
        self.assertEqual(re.findall(r"(?m)^ +([\d.]+) us .*\n +(\w+)$",
                                    self.text("lock report --longest 2")),
                         [("20.000", "f17"), ("19.000", "f14")])

    def test_min_wait_in_every_view(self):
        self.assertEqual(read_folded(self.text("export -f folded --min-wait 30ms")).total(), 180000)
        self.assertEqual(len(read_dump(self.text("dump --min-wait 30000"))), 2)
        self.assertIn("Samples: 4 of", self.text("report --show wall --min-wait 0.1s"))
        self.record("purpose lock\nsample kind=lock kernel=f weight=999\nsample kind=lock kernel=f")
        self.assertIn("Samples: 1 of", self.text("lock report --min-wait 1"))

    def test_event_selects_its_samples_among_waits(self):
        self.assertEqual(self.text("export -f folded --event cpu-clock"), "app;main;compute 3\n")
        for view in ("report", "dump", "report --show off-cpu", "lock report"):
            self.assert_refused(f"{view} --event nosuch", "no event 'nosuch'", 1)
        self.assertIn(b"no effect", self.attempt("report --show off-cpu --event cpu-clock").stderr)

    def test_samples_on_a_cpu_have_no_tail(self):
        for options in ("--min-wait 1", "--longest 1", "--sort max"):
            self.assert_refused(f"report --show cpu {options}", "is for waits", 1)
