# SPDX-License-Identifier: GPL-2.0
# packages: check-all-views
"""The flame graph in Chromium and in Firefox, by mouse and keyboard."""

import tempfile
import time
from pathlib import Path

from browser import PATIENCE, Browser
from firefox import Firefox
from view_formats import read_folded
from viewing import HOSTILE, SERVER, ViewTest, hostile_recording

NAMES = """
object c file /bin/cc1plus
sample user=main;[io%200] count=1
sample user=main;?@c=0x815e count=2
sample user=main;map<T%2a>::find count=3
sample user=main;a_very_long_name_of_some_function_that_is_no_allocator_at_all count=4
"""
# Under each of 30 callers, 100 leaves that are far thinner than a pixel.
THIN = "sample user=main;wide count=20000\n" + "".join(
    f"sample user=main;thin;c{n // 100:02};leaf{n:04}\n" for n in range(3000))
# Ten seconds of a busy CPU, whose idle task gives way to a spike in the fifth and the sixth.
SPIKE = "".join(f"""thread 1 1 app
sample user=main;steady;walk*{2 + second} count=100
sample user=main;spike count={900 if second in (4, 5) else 0}
thread 0 0 swapper/0
sample kernel=idle count={0 if second in (4, 5) else 900}
""" for second in range(10))

# What was last painted, in the window's terms, with the colour that the canvas has there.
BOXES = """view.boxes.map(box => {
    const place = canvas.getBoundingClientRect(), x = box.x + box.width / 2;
    const y = rowTop(box.row) - graph.scrollTop;
    return { name: box.thin ? "thin" : profile.frames[box.frame].label,
             row: box.row, x: place.x + x,
             y: place.y + y + 8, share: Math.round(100 * box.width / place.width),
             colour: Array.from(canvas.getContext("2d").getImageData(x, y + 2, 1, 1).data) };
})"""


class InAnyBrowser:
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        cls.addClassCleanup(folder.cleanup)
        cls.browser = cls.start_browser(Path(folder.name))
        cls.addClassCleanup(cls.browser.close)

    def open(self, description, command="export -f flamegraph"):
        self.record(description)
        page = self.folder / "page.html"
        page.write_bytes(self.attempt(command).stdout)
        self.url = page.as_uri()
        self.browser.open(self.url)

    def text_of(self, element):
        return self.browser.evaluate(f"document.getElementById('{element}').textContent")

    def box(self, name):
        return max((box for box in self.browser.evaluate(BOXES) if box["name"] == name),
                   key=lambda box: box["share"])

    def row(self, row):
        return {box["name"]: box["share"] for box in self.browser.evaluate(BOXES)
                if box["row"] == row}

    def point_at(self, name, clicks=False):
        box = self.box(name)
        self.browser.point(box["x"], box["y"], clicks)

    def click(self, element):
        place = self.browser.evaluate(
            f"document.getElementById('{element}').getBoundingClientRect().toJSON()")
        self.browser.point(place["x"] + 5, place["y"] + 5, True)

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)

    def search(self, text):
        """Returns what the page says of it, and leaves the focus in the field."""
        self.browser.evaluate("graph.focus()")
        self.browser.press("/", *text)
        self.wait_until(lambda: self.text_of("matched") != "Searching")
        return self.text_of("matched")

    def go(self, steps):
        address = self.browser.evaluate("location.href")
        self.browser.evaluate(f"history.go({steps})")
        self.wait_until(lambda: self.browser.evaluate("location.href") != address)
        self.browser.settle()

    def zoomed(self):
        """Its name and its row, and whether it is painted."""
        return self.browser.evaluate("""[frameAt(view.zoom).label, view.zoom.row, view.boxes.some(
            box => box.column === view.zoom.column && box.row === view.zoom.row)]""")

    def state(self):
        return [self.zoomed(), self.text_of("matched"), self.browser.evaluate(
            "[search.value, ...[...document.querySelectorAll('button')].map(b=>b.ariaPressed)]")]

    def strongest_primary(self, name):
        colour = self.box(name)["colour"][:3]
        return "rgb"[colour.index(max(colour))]

    def test_widths_and_details(self):
        self.open(SERVER)
        self.assertEqual(self.text_of("title"), "./server --port 80")
        self.assertIn("94 whole (94.00%), 6 cut", self.text_of("description"))
        self.assertEqual(self.row(4), {"parse": 50, "read": 25, "strcmp": 10, "visit": 6,
                                       "script": 4})
        self.point_at("read")
        self.assertEqual(self.text_of("name"), "read")
        self.assertRegex(self.text_of("figures"), "^25.00%, 25 samples, 25.000 ms . Self 0.00%")
        self.assertIn("libc.so.6", self.text_of("figures"))
        self.point_at("serve")
        self.assertRegex(self.text_of("figures"), "^80.00%.* Self 5.00%")

    def test_kinds_of_frames_are_told_apart(self):
        self.open(SERVER)
        self.assertEqual([*map(self.strongest_primary, ("main", "vfs_read", "script"))], [*"rbg"])
        (_, green, blue, _), user = (self.box(name)["colour"]
                                     for name in ("[truncated: max_stack]", "main"))
        self.assertTrue(blue >= green and user[2] < user[1])
        self.assertEqual(self.text_of("legend"),
                         "userkernelJITframes missingtoo thin to draw"
                         "x3-70: recursion, 3 to 70 times over")

    def test_zooming(self):
        self.open(SERVER)
        self.point_at("parse", clicks=True)
        self.assertEqual((self.row(4), self.row(6)), ({"parse": 100}, {"number": 60, "strcmp": 40}))
        self.click("reset")
        self.assertEqual(self.row(1), {"app": 90, "worker": 10})

    def test_inverting(self):
        self.open(SERVER)
        self.click("invert")
        self.assertEqual(self.row(1), {"number": 30, "strcmp": 30, "vfs_read": 25, "visit": 6,
                                       "serve": 5, "script": 4})
        self.point_at("strcmp", clicks=True)
        self.assertEqual(self.row(2), {"(expr > term) x7-20": 67, "sort x12": 33})

    def test_unfolding_keeps_the_zoom(self):
        self.open(SERVER)
        self.point_at("parse", clicks=True)
        self.assertEqual(self.row(5), {"(expr > term) x7-20": 100})
        self.click("unfold")
        self.assertEqual((self.row(5), self.row(19)), ({"expr": 100}, {"expr": 60, "strcmp": 40}))

    def test_the_keyboard(self):
        self.open(SERVER)
        for keys, name in ((["ArrowUp"] * 3, "serve"), (["ArrowRight"], "sort x12"),
                           (["ArrowLeft", "End"], "number"), (["ArrowDown"] * 2, "parse"),
                           (["Enter", "End", "Home"], "parse")):
            self.browser.press(*keys)
            self.assertEqual(self.text_of("name"), name)
        self.assertEqual(self.row(4), {"parse": 100})
        self.browser.press("Escape")
        self.assertEqual(self.row(4)["parse"], 50)

    def test_names_stay_text(self):
        self.open(hostile_recording())
        self.assertEqual(set(self.row(3)), set(HOSTILE.values()))
        self.point_at("</script><b>")
        self.assertEqual(self.text_of("name"), "</script><b>")
        self.assertEqual(self.text_of("title"), "".join(HOSTILE.values()))
        self.assertEqual(self.browser.evaluate("document.querySelectorAll('b').length"), 1)

    def test_a_difference(self):
        self.record("sample user=main;goes\nsample user=main;stays", "before")
        self.open("sample user=main;comes count=5\nsample user=main;stays count=5",
                  "diff -f flamegraph before")
        self.assertEqual(self.row(2), {"comes": 25, "goes": 25, "stays": 50})
        self.assertEqual([*map(self.strongest_primary, ("comes", "goes"))], [*"rb"])
        self.point_at("goes")
        self.assertRegex(self.text_of("figures"), "^50.00% before, 0.00% after, -50.00%")

    def test_the_deepest_stack(self):
        self.open("sample user=main;a,b*327679;end")
        self.assertEqual(self.row(3), {"(a > b) x327679": 100})
        self.browser.press("u", "End")
        self.point_at("end")
        self.assertRegex(self.text_of("figures"), "row 655,361")
        self.browser.press("i", "End")
        self.assertEqual(self.row(655360), {"main": 100})

    def test_many_stacks_open_at_the_end_of_their_trunk(self):
        self.open("random 100000 100000 64")
        self.assertEqual(self.row(60), {f"branch_5_{n}": share
                                        for n, share in enumerate([33, 33, 33, 2])})
        self.browser.press("i", "r")
        self.assertEqual((self.search("_0_[01]"), len(self.row(1))), ("Matched 25.00%", 8))

    def test_an_empty_recording(self):
        self.open("")
        self.browser.press("End", "ArrowUp", "i", "u", "End", "/", "x")
        self.assertIn("Samples: 0 of", self.text_of("description"))

    def test_a_search_counts_each_sample_once(self):
        self.open(SERVER)
        plain = self.box("strcmp")["colour"]
        self.click("pattern")
        for text, matched in (("term|sort|expr", "Matched 60.00%"), ("^none", "Matched 0.00%"),
                              ("[truncated", "Not a pattern"), ("cmp", "Matched 30.00%")):
            self.assertEqual(self.search(text), matched)
        self.assertNotEqual(self.box("strcmp")["colour"], plain)
        self.browser.press("Escape")
        self.assertEqual((self.text_of("matched"), self.box("strcmp")["colour"]), ("", plain))

    def test_a_search_is_for_text_unless_a_pattern_is_asked_for(self):
        self.open(NAMES)
        for text, share in (("[io 0]", 10), ("cc1plus+0x815e", 20), ("map<T*", 30), ("MAP<t", 30)):
            self.assertEqual(self.search(text), f"Matched {share}.00%")
        self.click("pattern")
        self.assertIn(self.search(r"(\w+_?)+alloc$"), ("Pattern too slow", "Matched 0.00%"))
        self.assertEqual(self.search("^map|^cc1"), "Matched 50.00%")

    def test_stepping_through_small_and_distant_matches(self):
        self.open("sample user=main;wide count=50000\nsample user=main;x;needle count=2\n"
                  + "sample user=main;" + "".join(f"f{n};" for n in range(500)) + "needle")
        self.search("needle")
        for key, number, row in (("Enter", 1, 4), ("n", 2, 503), ("n", 1, 4), ("N", 2, 503)):
            self.browser.press(key)
            self.assertEqual((self.text_of("name"), self.box("needle")["row"]), ("needle", row))
            self.assertGreater(self.box("needle")["share"], 5)
            self.assertIn(f", {number} of 2", self.text_of("matched"))
        self.browser.press("Escape", "i")
        self.click("next")
        self.assertRegex(self.text_of("matched") + self.text_of("figures"), "1 of 1.*3 samples")

    def test_the_address_has_the_view_and_back_undoes_a_step(self):
        self.open(SERVER)
        states = [self.state()]
        self.point_at("parse", clicks=True)
        self.search("str&#")
        self.search("str")
        states.append(self.state())
        for button in ("invert", "unfold"):
            self.click(button)
            states.append(self.state())
        address = self.browser.evaluate("location.href")
        for state in states[-2::-1]:
            self.go(-1)
            self.assertEqual(self.state(), state)
        self.go(1)
        self.assertEqual(self.state(), states[1])
        self.browser.open(address)
        self.assertEqual(self.state(), states[-1])

    def test_a_bad_address_shows_the_whole(self):
        self.open(SERVER)
        for words in ("zoom=99999-3", "zoom=0-999", "zoom=x&widths=before&invert=%"):
            self.browser.open(f"{self.url}#{words}")
            self.assertEqual(self.row(1), {"app": 90, "worker": 10})

    def test_unfolding_and_inverting_keep_the_frame(self):
        self.open("sample user=main;a,b,c*33333;a;work;b*4;leaf count=3\nsample user=main;other")
        for name, rows in (("work", [100003, 6, 3, 5]), ("a", [100002, 7, 4, 4]),
                           ("leaf", [100008, 1, 1, 7])):
            self.browser.press("Escape")
            self.point_at(name, clicks=True)
            for key, row in zip("uiui", rows):
                self.browser.press(key)
                self.assertEqual(self.zoomed(), [name, row, True], key)

    def test_arrow_keys_reach_every_thin_frame(self):
        self.open(THIN)
        self.browser.press("/", *"c00", "Enter", "Escape", "ArrowUp", *["ArrowRight"] * 101)
        self.assertEqual((self.text_of("name"), self.zoomed()[1]), ("leaf0101", 0))
        self.browser.press(*["ArrowLeft"] * 2)
        self.assertEqual(self.text_of("name"), "leaf0099")

    def test_thin_frames_are_no_blank(self):
        self.open(THIN)
        self.browser.press("i")
        self.assertEqual(self.row(1), {"wide": 87, "thin": 13})
        self.assertEqual(self.box("thin")["colour"][3], 255)
        self.point_at("thin")
        self.assertEqual(self.text_of("name"), "3,000 too thin to draw")
        self.point_at("thin", clicks=True)
        self.assertEqual(self.row(1), {"leaf0000": 100})

    def test_a_difference_has_time_and_its_largest_change_is_the_reddest(self):
        self.record("sample user=main;big count=100\nsample user=main;small count=50", "before")
        self.open("sample user=main;big count=120\nsample user=main;small count=59\n"
                  "sample user=main;sliver", "diff -f flamegraph before")
        self.point_at("main")
        self.assertIn("150.000 ms \u2192 180.000 ms, +30.000 ms (+20.00%)", self.text_of("figures"))
        greens = [self.box(name)["colour"][1] for name in ("main", "big", "small", "sliver")]
        self.assertEqual(greens, sorted(set(greens)))
        self.browser.evaluate("element('colours').focus()")
        self.browser.press("ArrowDown")
        self.assertEqual(len(set(self.box("main")["colour"][:3])), 1)
        self.browser.press("ArrowUp", "ArrowUp")
        self.assertEqual(self.text_of("name"), "big")

    def drag(self, start, end):
        """These are shares of the timeline. The mouse strays from it on the way."""
        strip = self.browser.evaluate("element('strip').getBoundingClientRect().toJSON()")
        self.browser.drag(strip["x"] + start * strip["width"], strip["y"] + 9,
                          strip["x"] + end * strip["width"], strip["y"] + 200)

    def assert_shows_its_range(self, figure="count"):
        """The graph has what --time selects of the times that the page names."""
        folded = read_folded(self.text("export -f folded --time", self.text_of("range")))
        self.assertEqual(self.browser.evaluate(f"view.tree.total.{figure}"), folded.total())

    def test_a_dragged_range_filters_the_graph(self):
        self.open(SPIKE)
        whole = self.row(3)
        self.drag(0.5405, 0.4405)
        self.assertRegex(self.text_of("range"), r"^2023-11-14T22:13:24\.[34].0Z,.*:25\.4.0Z$")
        self.assertEqual((self.row(1), self.row(3)), ({"app": 100}, {"spike": 90, "steady": 10}))
        self.assert_shows_its_range()
        self.browser.press("u", "i")
        self.assertEqual(self.row(1), {"spike": 90, "walk": 10})
        self.browser.open(self.browser.evaluate("location.href"))
        self.assertEqual(self.row(1), {"spike": 90, "walk": 10})
        self.browser.press("u", "i")
        self.click("whole")
        self.assertEqual(self.row(3), whole)
        self.go(-1)
        self.assertEqual(self.row(3), {"spike": 90, "steady": 10})
        for words in ("time=5-2", "time=0-99999", "time=x"):
            self.browser.open(f"{self.url}#{words}")
            self.assertEqual(self.row(3), whole)

    def test_the_bars_leave_out_the_idle_task_and_show_matches(self):
        def colours():
            return self.browser.evaluate("""[0.25, 0.45].map(x => element("bars").getContext("2d")
                .getImageData(x * element("bars").width + 1, 9, 1, 1).data).map(c => [...c])""")

        self.open(SPIKE, "export -f flamegraph --sort cpu")
        (*_, idle), spike = colours()
        self.assertEqual((idle, spike[3]), (0, 255))
        self.search("spike")
        self.assertNotEqual(colours()[1], spike)

    def test_the_timeline_by_keyboard(self):
        self.open(SPIKE)
        self.search("spike")
        self.browser.press("Enter", "t", "ArrowRight", "ArrowRight")
        self.browser.press_with_shift("ArrowRight")
        self.assertRegex(self.text_of("range"), r"24\.110Z,.*24\.130Z")
        self.browser.press_with_shift("End")
        self.assertRegex(self.text_of("range"), r"24\.110Z,.*30\.000Z")
        self.assert_shows_its_range()
        self.browser.press("Home")
        self.assertRegex(self.text_of("range"), r"20\.000Z,.*25\.890Z")
        self.browser.press("Escape", "Enter", "ArrowUp")
        self.assertEqual(self.browser.evaluate("document.activeElement.id"), "graph")
        self.assertEqual(self.browser.evaluate("view.tree.total.count"), 10000)

    def test_waits_are_cut_to_the_range(self):
        self.open("purpose off-cpu\nsample kind=sleep user=long weight=9000000000\n"
                  "sample kind=disk user=short time=5000000000 weight=1234567000")
        self.drag(0.3, 0.5)
        self.assertEqual(set(self.row(2)), {"long", "short"})
        self.assert_shows_its_range("weight / 1000")

    def test_a_long_timeline_is_exact_and_of_bounded_size(self):
        self.open("random 4000000 20000 8")
        self.assertLess((self.folder / "page.html").stat().st_size, 4_000_000)
        self.assertEqual(self.browser.evaluate("[timeline.size < 100, timeline.busy.length > 800]"),
                         [True, True])
        self.drag(0.2, 0.7)
        self.assert_shows_its_range()

    def test_a_name_is_copied(self):
        self.open(SERVER)
        self.point_at("parse", clicks=True)
        self.browser.press_with_control("c")
        self.browser.press("/")
        self.browser.press_with_control("v")
        self.assertEqual(self.browser.evaluate("search.value"), "parse")

    def test_the_keys_work_after_a_button_and_the_focus_shows(self):
        self.open(SERVER)
        self.browser.evaluate("element('invert').focus()")
        self.browser.press(" ", "ArrowDown", "Enter")
        self.assertEqual(self.zoomed(), ["number", 1, True])
        self.click("reset")
        self.browser.press("ArrowRight")
        self.assertEqual(self.text_of("name"), "strcmp")
        self.assertEqual(self.browser.evaluate("getComputedStyle(graph).outlineStyle"), "solid")


class InFirefox(InAnyBrowser, ViewTest):
    start_browser = Firefox


class InChromium(InAnyBrowser, ViewTest):
    start_browser = Browser

    def tearDown(self):
        for kind in ("Runtime.exceptionThrown", "Page.javascriptDialogOpening"):
            self.assertEqual(self.browser.heard(kind), [])
        self.assertEqual([log for log in self.browser.heard("Log.entryAdded")
                          if log["entry"]["level"] == "error"], [])
        asked = [each["request"]["url"] for each in self.browser.heard("Network.requestWillBeSent")]
        self.assertEqual([url for url in asked if not url.startswith("blob:")], [self.url])

    def test_it_is_dark_where_the_system_is_and_by_choice(self):
        def is_dark():
            page = self.browser.evaluate("getComputedStyle(document.body).backgroundColor")
            return (int(page[4:].split(",")[0]) < 128, sum(self.box("app")["colour"][:3]) < 384)

        self.browser.call("Emulation.setEmulatedMedia",
                          features=[{"name": "prefers-color-scheme", "value": "dark"}])
        self.addCleanup(self.browser.call, "Emulation.setEmulatedMedia", features=[])
        self.open(SERVER)
        self.assertEqual(is_dark(), (True, True))
        self.browser.press("d")
        self.assertEqual(is_dark(), (False, False))

    def test_a_narrow_window_has_a_frames_name_and_figures(self):
        self.record(SERVER, "before")
        self.addCleanup(self.browser.resize, 1200, 700)
        for command in ("export -f flamegraph", "diff -f flamegraph before"):
            self.open(SERVER, command)
            self.browser.resize(400, 700)
            self.search("read")
            self.browser.press("Enter")
            self.assertLessEqual(self.browser.evaluate("document.documentElement.scrollWidth"), 400)
            self.point_at("parse")
            self.assertEqual(self.text_of("name"), "parse")
            self.assertEqual(self.browser.evaluate("""["name", "figures"].map(element).map(each =>
                each.scrollWidth <= each.clientWidth && each.scrollHeight <= each.clientHeight &&
                each.getBoundingClientRect().bottom <= innerHeight)"""), [True, True])
