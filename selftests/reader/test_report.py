# SPDX-License-Identifier: GPL-2.0
"""report and diff as text, and what every view does with bad options and outputs."""

import gzip
import json
import subprocess
import textwrap
from xml.etree import ElementTree

from view_formats import Page, Pprof, read_dump, read_table
from viewing import ENVIRONMENT, HOSTILE, SERVER, STACKWELL, ViewTest, hostile_recording

FORK = """
sample user=main;left;leaf count=6
sample user=main;right;leaf count=3
sample user=main;right count=1
"""
TWO_EVENTS = """
event cycles:u
event faults
sample user=hot weight=30
sample user=cold weight=10 count=3
sample user=toucher weight=1 detail=1
"""


class Report(ViewTest):
    def assert_graph(self, options, row, expected):
        """ROW is the end of the line that the graph stands under."""
        self.record(FORK)
        graph = self.text(f"report --sort symbol {options}").partition(f"{row}\n")[2]
        self.assertEqual(textwrap.dedent(graph.partition("\n\n")[0]).strip(),
                         textwrap.dedent(expected).strip())

    def test_the_header(self):
        self.record(SERVER)
        self.assertEqual(self.text("report --stdio").splitlines()[:3], [
            "# Samples: 100 of cpu-clock, 100.000 ms in all",
            "# Stacks:  94 whole (94.00%), 6 cut (6 truncated: max_stack), 3 lost (3 ring full)",
            "# Depth:   min 2, median 18, 90% 44, 99% 101, max 101"])
        self.assertRegex(self.text("report --header-only"),
                         r"(?s)command: +\./server --port 80\n.*aabbccdd +found +/lib/libc.so.6\n")

    def test_one_cut_stack_is_not_rounded_away(self):
        self.record("sample user=f count=30000\nsample user=f user_end=6")
        self.assertIn("whole (99.99%), 1 cut (1 broken: bad frame)", self.text("report"))

    def test_each_sort_key(self):
        self.record(SERVER)
        for options, rows in {
            "-s comm": {("app",): (90, 90), ("worker",): (10, 10)},
            "-s pid,tid": {("100", "100"): (90, 90), ("100", "101"): (10, 10)},
            "-s cpu": {("000",): (90, 90), ("001",): (10, 10)},
            "-s dso --percent-limit 20": {("app",): (100, 41), ("libc.so.6",): (59, 30),
                                          ("[kernel.kallsyms]",): (25, 25)},
            "-s sym --no-children --percent-limit 25 -n":
                {("number",): (30, 30), ("strcmp",): (30, 30), ("vfs_read",): (25, 25)},
            "-s sym -C 1 -c app": {("main",): (100, 0), ("sort",): (100, 0),
                                   ("strcmp",): (100, 100)},
        }.items():
            self.assertEqual(read_table(self.text(f"report -g none {options}")), rows, options)

    def test_rows_come_heaviest_first_and_line_up(self):
        self.record("thread 1 1 %e9%96%a2%e6%95%b0\nsample user=a\nthread 2 2 b\n"
                    "sample user=b count=3")
        self.assertEqual(self.text("report -g none -s comm,symbol").splitlines()[4:],
                         ["# Children      Self  Command  Symbol",
                          "    75.00%    75.00%  b        [.] b",
                          "    25.00%    25.00%  \u95a2\u6570     [.] a"])

    def test_the_tree(self):
        self.assert_graph("", "down to 0.5%", """
            `-100.00% main
                      |- 60.00% left
                      |         leaf
                      `- 40.00% right
                         30.00% leaf""")

    def test_the_first_screen_says_where_the_time_went(self):
        self.record(SERVER + "".join(f"sample user=main;f{n}\n" for n in range(100)))
        lines = [" ".join(line.split()) for line in self.text("report -s dso,sym").splitlines()]
        self.assertEqual(lines[4:9], [
            "# Hottest by Self, 52.00% together", "# Self Shared Object Symbol <- main callers",
            "15.00% app [.] number <- (expr > term) x7-20 <- parse <- serve",
            "15.00% libc.so.6 [.] strcmp <- (expr > term) x7-20 <- parse <- serve",
            "12.50% [kernel.kallsyms] [k] vfs_read <- entry <- read <- serve <- main"])
        self.assertRegex(lines[17], "^# Call tree")
        self.assertIn("0.50% 0.50% app [.] f99", lines)

    def test_callees_under_a_row(self):
        self.assert_graph("-g graph,35,caller", "[.] main", """
            `-100.00% main
                      |- 60.00% left
                      |         leaf
                      `- 40.00% right""")

    def test_callers_under_a_row(self):
        self.assert_graph("--no-children", "[.] leaf", """
            `- 90.00% leaf
                      |- 60.00% left
                      |         main
                      `- 30.00% right
                                main""")

    def test_fractal_shares_are_of_the_parent(self):
        self.assert_graph("-g fractal,0.5,callee --max-depth 2", "[.] leaf", """
            `-100.00% leaf
                      |- 66.67% left
                      `- 33.33% right""")

    def test_flat(self):
        self.assert_graph("-g flat,50,caller", "[.] leaf", """
            60.00%
                main
                left
                leaf""")

    def test_folded_with_counts(self):
        self.assert_graph("-g folded,0,caller,count", "[.] main", """
            6 main;left;leaf
            3 main;right;leaf
            1 main;right""")

    def test_the_print_limit(self):
        self.assert_graph("-g folded,0,1,callee,period", "[.] leaf", "6000000 leaf;left;main")

    def test_each_event_gets_a_table_weighted_by_period(self):
        self.record(TWO_EVENTS)
        cycles, faults = self.text("report -s sym -g none").split("\n\n")
        self.assertIn("4 of cycles:u, 60 events", cycles)
        self.assertEqual(read_table(cycles), {("hot",): (50, 50), ("cold",): (50, 50)})
        self.assertEqual(read_table(faults), {("toucher",): (100, 100)})

    def test_heat(self):
        self.record("sample user=hot count=989\nsample user=warm count=10\nsample user=cold")
        self.assertEqual(self.text("report --color always --no-children -s sym -g none")
                         .splitlines()[5:],
                         ["\033[31m    98.90%\033[m  [.] hot", "\033[32m     1.00%\033[m  [.] warm",
                          "     0.10%  [.] cold"])


class Diff(ViewTest):
    def setUp(self):
        super().setUp()
        self.record("sample user=main;f*3;same count=5\nsample user=main;shrinks count=4\n"
                    "sample user=main;goes", "stackwell.data.old")
        self.record("object app file /new/name\nsample user=main;f*8;same count=50\n"
                    "sample user=main;shrinks count=20\nsample user=main;comes count=30")

    def test_shares_are_compared_and_the_largest_change_comes_first(self):
        self.assertEqual([*read_table(self.text("diff")).items()],
                         [(("comes",), (0, 30, 30)), (("shrinks",), (40, 20, -20)),
                          (("goes",), (10, 0, -10)), (("same",), (50, 50, 0))])

    def test_children_filters_and_the_limit(self):
        self.assertEqual(read_table(self.text("diff --children --ignore comes|goes "
                                              "--percent-limit 1")),
                         {("f",): (55.56, 71.43, 15.87), ("same",): (55.56, 71.43, 15.87),
                          ("shrinks",): (44.44, 28.57, -15.87)})

    def test_the_flame_graph_has_both_sides_of_each_stack(self):
        page = Page(self.text("diff -f flamegraph stackwell.data.old stackwell.data"))
        before, after = (page.stacks(value, "folded") for value in (2, 1))
        self.assertEqual({stack[1]: (before[stack] / 1e6, after[stack] / 1e6) for stack in after},
                         {"f x3-8": (5, 50), "shrinks": (4, 20), "goes": (1, 0), "comes": (0, 30)})

    def test_what_cannot_be_compared(self):
        self.record(TWO_EVENTS, "cycles")
        self.assert_refused("diff cycles stackwell.data", "has no event 'cycles:u'", 1)
        self.assert_refused("diff a b c", "two recordings")


class Exports(ViewTest):
    def test_dump_has_the_layout_of_perf_script(self):
        self.record("object c file /lib/libc.so.6\nthread 7 8 cat\nsample user=?=4100;read@c=8192 "
                    "kernel=vfs_read=0xffffffff81000040 user_end=6 cpu=3 time=12345678999")
        self.assertEqual(self.text("script"),
                         "cat       7/8       [003]    12.345678:    1000000 cpu-clock: \n"
                         "\tffffffff81000040 vfs_read+0x0 ([kernel.kallsyms])\n"
                         "\t            2000 read+0x0 (/lib/libc.so.6)\n"
                         "\t            1004 app+0x1004 (/usr/bin/app)\n"
                         "\t               0 [broken: bad frame] ([unknown])\n\n")

    def test_one_gap_has_one_mark(self):
        self.record("sample kernel=f kernel_end=4 user_end=4\n"
                    "sample kernel=g kernel_end=6 user_end=4")
        self.assertEqual(self.text("export -f folded"),
                         "app;[truncated: budget];[broken: bad frame];g_[k] 1\n"
                         "app;[truncated: budget];f_[k] 1\n")

    def test_dump_has_all_events_and_an_export_says_which_it_took(self):
        self.record(TWO_EVENTS)
        self.assertEqual([sample.event for sample in read_dump(self.text("dump"))],
                         ["cycles:u"] * 4 + ["faults"])
        self.assertEqual(len(read_dump(self.text("dump -e cycles"))), 4)
        self.assertIn(b"--event faults chooses another", self.attempt("export -f folded").stderr)
        self.assertEqual(self.text("export -f folded --event faults"), "app;toucher 1\n")

    def test_pprof_has_mappings_and_labels(self):
        self.record(SERVER)
        pprof = Pprof(self.output("export -f pprof"))
        files = [(pprof.string(each, 5), pprof.string(each, 6)) for each in pprof.mappings.values()]
        self.assertEqual(pprof.types, [("samples", "count"), ("cpu", "nanoseconds")])
        self.assertEqual(files[0], ("/usr/bin/app", ""))
        self.assertIn(("/lib/libc.so.6", "aabbccdd"), files)
        self.assertEqual(pprof.labels(pprof.samples[-1]),
                         {"comm": "worker", "pid": 100, "tid": 101})

    def boxes(self, description, options=""):
        """From each box's title to its left edge, its row and its width, in percent."""
        self.record(description)
        picture = ElementTree.fromstring(self.text(f"export -f svg {options}"))
        bottom = int(picture.get("height")) - 10
        return {title.text: (round((float(box.get("x")) - 10) / 11.8),
                             (bottom - int(box.get("y"))) // 17,
                             round(float(box.get("width")) / 11.8))
                for title, box, *_ in picture.iter("{http://www.w3.org/2000/svg}g")}

    def test_svg(self):
        self.assertEqual(self.boxes(FORK), {
            "app (100.00%)": (0, 1, 100), "main (100.00%)": (0, 2, 100),
            "left (60.00%)": (0, 3, 60), "leaf (60.00%)": (0, 4, 60),
            "right (40.00%)": (60, 3, 40), "leaf (30.00%)": (60, 4, 30)})
        self.assertEqual({title.rpartition(" ")[0] for title in self.boxes(hostile_recording())},
                         {"main", *HOSTILE.values()})
        self.assertEqual(self.boxes("sample user=f*5000")["f x5000 (100.00%)"], (0, 2, 100))
        self.assertIn("[truncated: too deep to draw] (100.00%)",
                      self.boxes("sample user=f*5000", "--no-fold-recursion"))

    def test_top_prints_tables_without_a_terminal(self):
        self.record(FORK)
        self.assertEqual(read_table(self.text("top --stdio -i stackwell.data -s sym -E 2")),
                         {("leaf",): (90, 90), ("right",): (40, 10)})

    def test_firefox_has_a_timeline(self):
        self.record("thread 5 5 sh\nsample user=f\nthread 5 5 app\nsample user=f time=1002500000\n"
                    "sample kind=disk user=g weight=40000000")
        self.output("export -f firefox --show wall -o out.json.gz")
        profile = json.loads(gzip.decompress((self.folder / "out.json.gz").read_bytes()))
        app, shell = profile["threads"]
        self.assertEqual(profile["meta"]["startTime"], 1_700_000_000_000)
        self.assertEqual([app["processName"], shell["processName"]], ["app", "app"])
        self.assertNotEqual(app["tid"], shell["tid"])
        self.assertEqual(app["samples"]["time"], [2.5, 3.5])
        self.assertEqual(app["samples"]["threadCPUDelta"], [1_000_000, 0])
        self.assertEqual((app["stringArray"][app["markers"]["name"][0]],
                          app["markers"]["startTime"], app["markers"]["endTime"]),
                         ("[disk wait]", [3.5], [43.5]))


VIEWS = ["report", "dump", "diff stackwell.data",
         *(f"export -f {name}" for name in "folded flamegraph svg pprof otlp firefox".split())]


class Failures(ViewTest):
    def test_a_bad_option_gets_one_line(self):
        self.record(FORK)
        for words, cause in {
            "report --sort size": "'size'", "report -g graph,sideways": "'sideways'",
            "report --percent-limit 101": "'101'", "report --focus (": "not a regular expression",
            "report --time 2,1": "before the start", "report --time 90%-200%": "shares",
            "report --pid 1,x": "'1,x'", "report --show all": "'all'", "report x": "-i FILE",
            "report --kernel-only --user-only": "nothing to show", "export": "needs --format",
            "export -f png": "'png'", "dump -i stackwell.data -F 9": "--freq is for sampling",
            "top -i stackwell.data": "needs a terminal", "export -f perf": "needs -o FILE",
            "sched": "command of perf's.*record --off-cpu", "nosuch": "no command 'nosuch'",
        }.items():
            self.assert_refused(words, cause)
        self.assert_refused("report --event cycles", "no event 'cycles'; it has cpu-clock", 1)

    def test_an_empty_view_says_why(self):
        self.record(FORK)
        for view in set(VIEWS) - {"diff stackwell.data"}:
            result = self.attempt(f"{view} --comm nobody")
            self.assertEqual((result.returncode, result.stderr),
                             (0, b"stackwell: warning: the filters left out all 10 samples\n"))
        self.assertIn(b"record --off-cpu", self.attempt("report --show off-cpu").stderr)

    def test_a_full_disk_is_a_failure(self):
        self.record(FORK)
        for view in VIEWS:
            self.assert_refused(f"{view} -o /dev/full", "No space left", 1)

    def test_no_file_is_lost_to_a_slip(self):
        self.record(FORK)
        self.assert_refused("dump -o ./stackwell.data", "the recording itself", 1)
        for view in ("report", "dump", "export -f folded"):
            self.assert_refused(f"{view} -i missing -o stackwell.data", "No such file", 1)
        self.assertIn("main;left;leaf 6", self.text("export -f folded"))

    def test_a_closed_pipe_ends_a_view_quietly(self):
        self.record("random 5000 5000 8")
        for view in VIEWS:
            with subprocess.Popen([STACKWELL, *view.split()], cwd=self.folder, env=ENVIRONMENT,
                                  stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
                process.stdout.close()
                self.assertEqual((process.stderr.read(), process.wait()), (b"", 0), view)
