# SPDX-License-Identifier: GPL-2.0
"""The flags of report and script that perf's users type by habit."""

import csv
import subprocess

from annotating import build, planted_recording
from view_formats import Page, read_dump, read_table
from viewing import HOSTILE, SERVER, ViewTest, hostile_recording


class Report(ViewTest):
    def setUp(self):
        super().setUp()
        self.record(SERVER)

    def table(self, options):
        return read_table(self.text(f"report -g none {options}"))

    def test_dsos_and_symbols_choose_rows_and_keep_shares(self):
        self.assertEqual(self.table("-s sym --dsos /lib/libc.so.6"),
                         {("strcmp",): (30, 30), ("read",): (25, 0), ("clone",): (4, 0)})
        self.assertEqual(self.table("-s overhead,comm -d libc.so.6"),
                         {("app",): (55, 30), ("worker",): (4, 0)})
        self.assertEqual(self.table("-s sym --symbols term,serve -f"),
                         {("serve",): (80, 5), ("term",): (50, 0)})

    def test_hierarchy(self):
        self.assertEqual(self.text("report --hierarchy -q --percent-limit 10").splitlines(), [
            "    90.00%  app", "        35.00%  app", "            30.00%  [.] number",
            "        30.00%  libc.so.6", "            30.00%  [.] strcmp",
            "        25.00%  [kernel.kallsyms]", "            25.00%  [k] vfs_read",
            "    10.00%  worker"])

    def test_quiet(self):
        self.assertEqual(self.text("report -q -s comm").split(),
                         ["90.00%", "90.00%", "app", "10.00%", "10.00%", "worker"])

    def test_fields_for_programs(self):
        self.assertEqual(self.text("report -t ; -s comm").splitlines(), [
            "event;children_percent;self_percent;children;self;samples;comm",
            "cpu-clock;90.00;90.00;90000000;90000000;90;app",
            "cpu-clock;10.00;10.00;10000000;10000000;10;worker"])
        self.record(hostile_recording())
        self.assertEqual({row["comm"] for row in
                          csv.DictReader(self.text("report -x;").splitlines(), delimiter=";")},
                         set(HOSTILE.values()))
        self.record("purpose off-cpu\nsample kind=sleep user=f weight=7")
        self.assertEqual(self.text("report -x, --no-children -s comm").split("samples,")[1],
                         "waits,median_ns,p99_ns,max_ns,comm\n"
                         "off-cpu,100.00,100.00,7,7,1,1,7,7,7,app\n")

    def test_without_idle(self):
        self.record("sample user=f\nthread 0 0 swapper/1\nsample kernel=idle count=9")
        self.assertEqual(self.table("-s sym --no-idle"), {("f",): (100, 100)})

    def test_symoff(self):
        self.record("sample user=main+5;f+16 count=3\nsample user=main+5;f+32")
        self.assertEqual(self.table("-s symoff"),
                         {("main+0x5",): (100, 0), ("f+0x10",): (75, 75), ("f+0x20",): (25, 25)})

    def test_full_source_paths(self):
        build(self.folder, "gcc")
        self.record(planted_recording(self.folder))
        for view in ("report -s srcline -g none", "annotate", "export -f folded"):
            self.assertIn(f"{self.folder}/app.c:4", self.text(f"{view} --full-source-path"))

    def test_what_does_not_go_together(self):
        for options, cause in {"-x, -H": "do not go together", "-x, -g": "no room",
                               "--tui": "top -i", "-H -s max": "order of Self"}.items():
            self.assert_refused(f"report {options}", cause)

    def test_a_pattern_that_would_run_for_minutes_is_refused(self):
        self.assert_refused(r"report --focus (.*)(.*)(.*)\1\2\3x", "too long")
        self.assertEqual(self.table("-s comm --focus .*wa.*k"), {("worker",): (100, 100)})

    def test_the_page_of_a_running_program_has_its_name_host_and_date(self):
        self.record("property target -p%20100\nproperty host web7\n" + SERVER)
        self.assertEqual(Page(self.text("export -f flamegraph")).settings["title"],
                         "app (-p 100) on web7, 2023-11-14 22:13:20 UTC")


class Commands(ViewTest):
    def test_each_of_perfs_is_ours_or_is_named_with_the_nearest_thing(self):
        names = subprocess.run(["perf", "--list-cmds"], check=True, text=True,
                               stdout=subprocess.PIPE).stdout.split()
        lacking = {name for name in names if name != "help" and
                   self.attempt(f"{name} --help").returncode}
        self.assertIn("c2c", lacking)
        for name in lacking:
            self.assert_refused(name, rf"'{name}' is a command of perf's that .* lacks; \S")


class Script(ViewTest):
    def test_fields(self):
        self.record("thread 7 8 cat\nsample user=main=4096;f=8192 cpu=3")
        for fields, expected in {
            "comm,tid,ip,sym": "cat 8 2000 f 1000 main", "pid,time": "7 1.000000:",
            "-cpu,-period,-symoff,-ip,-dso": "cat 7/8 1.000000: cpu-clock: f main",
            "sym,srcline": "f ??:0 main ??:0",
        }.items():
            self.assertEqual(" ".join(self.text("script -F", fields).split()), expected)
        self.assert_refused("script -F insn", "not 'insn'")
        self.assert_refused("script -i stackwell.data -F 99", "--freq is for sampling")

    def test_header(self):
        self.record(SERVER)
        header, _, samples = self.text("script --header").partition("cpu-clock\n")
        self.assertRegex(header, r"\A(# .*\n)*# command: +./server --port 80\n")
        self.assertEqual(samples, self.text("script"))

    def test_waits_come_in_order_of_time(self):
        self.record("sample user=a\nsample user=c time=3000000000\nepoch\n"
                    "sample kind=sleep user=b time=2000000000 weight=5000000000")
        self.assertEqual([sample.stack[1:] for sample in read_dump(self.text("dump --show wall"))],
                         [("a",), ("b", "[sleeping]"), ("c",)])

    def test_a_cycle_has_no_parentheses_which_its_readers_would_drop(self):
        self.record("sample user=main;x,y*50;leaf")
        self.assertEqual(read_dump(self.text("dump --fold-recursion"))[0].stack,
                         ("app", "main", "{x > y} x50", "leaf"))
