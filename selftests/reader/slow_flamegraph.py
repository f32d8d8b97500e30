# SPDX-License-Identifier: GPL-2.0
"""The flame graph in Chromium, by mouse and keyboard."""

import tempfile
from pathlib import Path

from browser import Browser
from viewing import HOSTILE, SERVER, ViewTest, hostile_recording

# What was last painted, in the window's terms, with the colour that the canvas has there.
BOXES = """view.boxes.map(box => {
    const place = canvas.getBoundingClientRect(), x = box.x + box.width / 2;
    const y = rowTop(box.row) - graph.scrollTop;
    return { name: profile.frames[box.frame].label, row: box.row, x: place.x + x,
             y: place.y + y + 8, share: Math.round(100 * box.width / place.width),
             colour: Array.from(canvas.getContext("2d").getImageData(x, y + 2, 1, 1).data) };
})"""


class Flamegraph(ViewTest):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        cls.addClassCleanup(folder.cleanup)
        cls.browser = Browser(Path(folder.name))
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self):
        for kind in ("Runtime.exceptionThrown", "Page.javascriptDialogOpening"):
            self.assertEqual(self.browser.heard(kind), [])
        self.assertEqual([log for log in self.browser.heard("Log.entryAdded")
                          if log["entry"]["level"] == "error"], [])
        self.assertEqual([request["request"]["url"] for request in
                          self.browser.heard("Network.requestWillBeSent")], [self.url])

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
        self.assertRegex(self.text_of("figures"), "^25.00%, 25 samples, 25.000 ms.*libc.so.6")

    def test_kinds_of_frames_are_told_apart(self):
        self.open(SERVER)
        self.assertEqual([*map(self.strongest_primary, ("main", "vfs_read", "script"))], [*"rbg"])
        (_, green, blue, _), user = (self.box(name)["colour"]
                                     for name in ("[truncated: max_stack]", "main"))
        self.assertTrue(blue >= green and user[2] < user[1])
        self.assertEqual(self.text_of("legend"), "userkernelJITframes missing")

    def test_zooming(self):
        self.open(SERVER)
        self.point_at("parse", clicks=True)
        self.assertEqual((self.row(4), self.row(6)), ({"parse": 100}, {"number": 60, "strcmp": 40}))
        self.click("reset")
        self.assertEqual(self.row(1), {"app": 90, "worker": 10})

    def test_a_search_counts_each_sample_once(self):
        self.open(SERVER)
        plain = self.box("strcmp")["colour"]
        for text, matched in (("term|sort|expr", "Matched 60.00%"), ("^none", "Matched 0.00%"),
                              ("[truncated", "Matched 6.00%"), ("cmp", "Matched 30.00%")):
            self.browser.press("/", *text, "Enter")
            self.assertEqual(self.text_of("matched"), matched)
        self.assertNotEqual(self.box("strcmp")["colour"], plain)
        self.browser.press("/", "Escape")
        self.assertEqual((self.text_of("matched"), self.box("strcmp")["colour"]), ("", plain))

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

    def test_it_follows_the_window(self):
        self.open(SERVER)
        self.addCleanup(self.browser.resize, 1200, 700)
        self.browser.resize(420, 600)
        self.browser.settle()
        self.assertLessEqual(self.browser.evaluate("document.documentElement.scrollWidth"), 420)
        self.point_at("read")
        self.assertEqual(self.text_of("name"), "read")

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
        self.browser.press("i", "/", *"_0_[01]", "Enter")
        self.assertEqual((len(self.row(1)), self.text_of("matched")), (8, "Matched 25.00%"))

    def test_an_empty_recording(self):
        self.open("")
        self.browser.press("End", "ArrowUp", "i", "u", "End", "/", "x")
        self.assertIn("Samples: 0 of", self.text_of("description"))
