# SPDX-License-Identifier: GPL-2.0
"""The views tell services apart by their cgroups."""

import csv
from collections import Counter

from view_formats import Page, read_folded
from viewing import ViewTest

SHOP, BLOG = "/system.slice/shop.service", "/system.slice/blog.service/workers"
SHELL = "/user.slice/a;b.scope"


def services(kind="event", blog=3):
    """Two have one program's name, and a thread moves."""
    return "".join(f"thread {tid} {tid} {comm}\ncgroup {path}\n"
                   f"sample user=main;work kind={kind} count={count}\n"
                   for tid, comm, path, count in ((1, "php", SHOP, 6), (2, "php", BLOG, blog),
                                                  (2, "php", SHELL, 1)))


class Cgroups(ViewTest):
    def column(self, words, title):
        return {row["cgroup"]: int(row[title])
                for row in csv.DictReader(self.text(f"{words} -x ,").splitlines())}

    def test_each_view_groups_by_them(self):
        counts = {SHOP: 6, BLOG: 3, SHELL: 1}
        self.record(services(blog=1), "before")
        self.record(services())
        self.record("purpose lock\n" + services("futex"), "locks")
        self.assertEqual(self.column("report --sort cgroup,comm", "samples"), counts)
        self.assertEqual(self.column("diff --sort cgroup before", "before")[BLOG], 1_000_000)
        self.assertEqual(self.column("lock report -i locks --sort cgroup", "contended"), counts)
        self.assertRegex(self.text("top --stdio -i stackwell.data -s cgroup"), f"30.00%  {BLOG}\n")
        self.assertIn(f"60.00% {SHOP}\n", self.text("report --sort cgroup"))
        self.assertEqual(Counter(self.text("dump -F cgroup").splitlines()), counts)
        self.assertEqual(Page(self.text("export -f flamegraph --sort cgroup,comm")).stacks(0),
                         {(path, "php", "main", "work"): n for path, n in counts.items()})
        self.assertEqual(read_folded(self.text("export -f folded --sort pid,cgroup"))[
            "pid_2", "/user.slice/a:b.scope", "main", "work"], 1)

    def test_the_filter(self):
        self.record(services())
        for names, count in (("shop", 6), ("blog.service", 3), ("/system.slice", 9), ("/", 10),
                             (f"{BLOG},user", 4), ("sho,/system,shop", 6)):
            self.assertEqual(self.text("dump -i stackwell.data -F comm --cgroup", names),
                             "php \n" * count, names)
        self.assert_refused("report --cgroup a,", "takes paths")

    def test_an_older_recording_has_none_and_that_is_said(self):
        self.record(services(), "new")
        self.record("sample user=main count=2")
        self.assert_refused("report --cgroup shop", "no sample has a cgroup", 1)
        result = self.attempt("report -q --sort cgroup -i new -i stackwell.data")
        self.assertIn(b"16.67%  [unknown]", result.stdout)
        self.assertIn(b"2 of 12 samples have no cgroup", result.stderr)
