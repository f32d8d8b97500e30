# SPDX-License-Identifier: GPL-2.0
"""The frames of Java and JavaScript programs, inlined and approximate ones too, in every view."""

import json
from collections import Counter

from view_formats import Page, Pprof, read_firefox, read_folded, read_table, varints
from viewing import HOSTILE, ViewTest, quoted

OBJECTS = """
object vm file /lib/libjvm.so interpreter=1
object stub file [generated]
object shop file com/example/Shop.java language=Java
object cart file com/example/Cart.java language=Java
object in file com/example/Cart.java language=Java inlined=1
object near file com/example/Cart.java language=Java inlined=1 guessed=1
object js file /srv/shop.js language=JavaScript
object js_in file /srv/shop.js language=JavaScript inlined=1
object js_near file /srv/shop.js language=JavaScript inlined=1 guessed=1
"""
EXACT = OBJECTS + """
sample user=call@vm;Shop.checkout@shop+12;Cart.total@cart+7 count=10
sample user=call@vm;Shop.checkout@shop+12;Cart.total@in+8;arraycopy@stub count=20
"""
JAVA = EXACT + "epoch\nsample user=call@vm;Shop.checkout@shop;Cart.total@near+9 count=70\n"
FLAGS = "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints"


class ProgramViews(ViewTest):
    def folded(self, options=""):
        stacks = read_folded(self.text("export --format folded " + options))
        return {";".join(stack[1:]): count for stack, count in stacks.items()}

    def page(self, options=""):
        self.attempt("export --format flamegraph -o page.html " + options)
        return Page((self.folder / "page.html").read_text())

    def test_guesses_are_left_out_unless_asked_for(self):
        self.record(JAVA)
        exact = {"call;Shop.checkout;Cart.total": 10, "call;Shop.checkout;Cart.total;arraycopy": 20}
        self.assertEqual(self.folded(), {**exact, "call;Shop.checkout": 70})
        self.assertEqual(self.folded("--inline"),
                         {**exact, "call;Shop.checkout;Cart.total (approximate)": 70})
        self.assertEqual(self.folded("--focus total"), exact)
        self.assertEqual(sum(self.folded("--focus total --inline").values()), 100)

    def test_a_method_has_one_row_however_it_was_compiled(self):
        self.record(JAVA)
        self.assertEqual(read_table(self.text("report --sort dso,symbol")),
                         {("Shop.java", "Shop.checkout"): (100, 70),
                          ("Cart.java", "Cart.total"): (30, 10),
                          ("[generated]", "arraycopy"): (20, 20)})
        self.assertEqual(read_table(self.text("report --sort symbol --inline")),
                         {("Shop.checkout",): (100, 0), ("Cart.total (approximate)",): (100, 80),
                          ("arraycopy",): (20, 20)})

    def test_frames_chooses_between_program_and_runtime(self):
        self.record(EXACT)
        self.assertEqual(self.folded("--frames native"), {"call": 10, "call;arraycopy": 20})
        self.assertIn("Shop.checkout;Cart.total", self.folded("--frames program"))

    def test_lines(self):
        self.record(JAVA + "sample user=main@js+3;add@js_in+5;sum@js_near\n")
        self.assertEqual(set(self.folded("--lines --inline --frames program")), {
            "Shop.checkout (Shop.java:12);Cart.total (Cart.java:7)",
            "Shop.checkout (Shop.java:12);Cart.total (Cart.java:8);arraycopy",
            "Shop.checkout (Shop.java);Cart.total (Cart.java:9) (approximate)",
            "main (shop.js:3);add (shop.js:5);sum (shop.js) (approximate)"})
        self.assertIn("main (shop.js);add (shop.js)", self.folded())

    def test_summary_names_the_flags_only_for_guesses_in_java(self):
        for description, has_flags, has_remark in (
                (JAVA, True, True), (EXACT, False, False),
                (OBJECTS + "sample user=main@js;sum@js_near\n", False, True)):
            self.record(description)
            report = self.text("report")
            self.assertEqual((FLAGS in report, "--inline" in report), (has_flags, has_remark))

    def test_marks_in_graphs_and_dump(self):
        self.record(JAVA + "sample user=main@js;add@js_in\n")
        for view in self.text("report --inline"), str(self.page("--inline").stacks(0)):
            for label in "Cart.total (inlined)", "Cart.total (inlined, approximate)":
                self.assertIn(label, view)
        dump = self.text("dump --inline")
        for line, count in (("Cart.total (com/example/Cart.java)", 10),
                            ("Cart.total (inlined)", 20), ("Cart.total (inlined,approximate)", 70),
                            ("main (/srv/shop.js)", 1), ("add (shop.js) (inlined)", 1)):
            self.assertEqual(dump.count(f" {line}\n"), count, line)

    def test_recursion_folds_however_it_was_inlined(self):
        self.record(OBJECTS + "".join(
            f"sample user=Shop.run@shop;{turns};Cart.total@in\n"
            for turns in ("Cart.add@cart*5;Cart.add@cart,Cart.add@in*9", "Cart.add@cart*7")))
        self.assertEqual(self.page().stacks(0, "folded"),
                         {("app", "Shop.run", "Cart.add x7-23", "Cart.total (inlined)"): 2})

    def test_pprof_puts_inlined_methods_in_their_callers_location(self):
        self.record(EXACT)
        pprof = Pprof(self.output("export --format pprof --lines -o -"))
        sample = max(pprof.samples, key=lambda each: varints(each[2][0]))
        self.assertEqual(pprof.lines(varints(sample[1][0])[1]),
                         [("Cart.total", "com/example/Cart.java", 8),
                          ("Shop.checkout", "com/example/Shop.java", 12)])
        self.assertEqual(len(pprof.functions), 4)

    def test_each_language_has_its_category(self):
        self.record(JAVA + "sample user=main@js\n")
        profile = json.loads(self.text("export --format firefox --inline"))
        thread, = profile["threads"]
        frames, found = thread["frameTable"], set()
        for function, kind, part in zip(frames["func"], frames["category"], frames["subcategory"]):
            category = profile["meta"]["categories"][kind]
            found.add((thread["stringArray"][thread["funcTable"]["name"][function]],
                       category["name"], category["subcategories"][part]))
        self.assertEqual(found, {
            ("Shop.checkout", "Java", "Other"), ("Cart.total", "Java", "Other"),
            ("Cart.total", "Java", "Inlined"), ("Cart.total", "Java", "Inlined, approximate"),
            ("arraycopy", "User", "Other"), ("main (shop.js)", "JavaScript", "Other")})
        self.assertEqual(thread["funcTable"]["length"], 4)
        page = self.page()
        kinds = json.loads(page.texts[None].split("const KINDS = ")[1].split(";")[0])
        self.assertLessEqual({("Shop.checkout", "java"), ("main (shop.js)", "javascript"),
                              ("app", "group")},
                             {(frame[0], kinds[frame[2]]) for frame in page.settings["frames"]})

    def test_hostile_names_stay_text(self):
        self.record("".join(f"object o{n} file {name} language=Java inlined=1\n"
                            f"sample user=main;{name}@o{n}+1\n"
                            for n, name in enumerate(map(quoted, HOSTILE))))
        self.assertEqual(read_firefox(self.text("export --format firefox")),
                         Counter(("app", "main", shown) for shown in HOSTILE.values()))
        self.assertNotRegex(self.text("report --lines"), "[\0-\t\v-\x1f\x9b\u202e]")


class ThreadNames(ViewTest):
    def setUp(self):
        super().setUp()
        self.record("""
            thread 1 1 java
            sample user=main
            thread 1 2 pool-1-thread-1 pool-1-thread-1
            sample user=main count=2
            thread 1 3 pool-1-thread-1 pool-1-thread-10
            sample user=main count=3
            epoch
            sample user=main
            thread 1 3 pool-1-thread-1 renamed%0a%1b
            sample user=main count=3
            """)

    def shares(self, options):
        return {key: row[0] for key, row in read_table(self.text("report " + options)).items()}

    def test_tables(self):
        comm, renamed = "pool-1-thread-1", r"renamed\x0a\x1b"
        self.assertEqual(self.shares("--sort comm"), {("java",): 10, (comm,): 90})
        self.assertEqual(self.shares("--sort thread"),
                         {("java",): 10, (comm,): 20, (comm + "0",): 40, (renamed,): 30})
        self.assertEqual(set(self.shares("--sort comm,tid")), {
            ("java", "1"), (comm, "2"), (f"{comm} ({comm}0)", "3"), (f"{comm} ({renamed})", "3")})
        self.assertIn((comm, renamed), self.shares("--sort comm,thread"))

    def test_comm_selects_by_either_name(self):
        for name, count in ("pool-1-thread-1", 9), ("pool-1-thread-10", 4), ("java", 1):
            self.assertEqual(read_folded(self.text("export --format folded --comm", name)).total(),
                             count)

    def test_exports(self):
        names = {"pool-1-thread-1", "pool-1-thread-10", r"renamed\x0a\x1b"}
        pprof = Pprof(self.output("export --format pprof -o -"))
        self.assertEqual({pprof.labels(sample).get("thread") for sample in pprof.samples},
                         names | {None})
        self.assertEqual({stack[0] for stack in read_firefox(self.text("export --format firefox"))},
                         names | {"java"})
        self.assertEqual([line for line in self.text("dump").split("\n") if "#" in line],
                         ["# thread 1/2: pool-1-thread-1", "# thread 1/3: pool-1-thread-10",
                          r"# thread 1/3: renamed\x0a\x1b"])
