# SPDX-License-Identifier: GPL-2.0
# packages: check-all-views
# fetch: npm speedscope@1.25.0 @firefox-devtools/profiler-cli@0.10.0
"""Other people's programs read what the views write."""

import base64
import functools
import html
import json
import os
import re
import subprocess
import time
from collections import Counter
from pathlib import Path

from annotating import build, planted_recording
from browser import Browser
from view_formats import read_folded
from viewing import HOSTILE, SERVER, ViewTest, hostile_recording, quoted

FETCH = Path(__file__).parents[1] / "guest/fetch"
FLAMEGRAPH_PL = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
SELF = {"number": 30, "strcmp": 30, "vfs_read": 25, "visit": 6, "serve": 5, "script": 4}


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == 0, result
    return result


@functools.cache
def npm_folder():
    words = re.search("^# fetch: (.*)", Path(__file__).read_text(), re.M)[1]
    return Path(run(FETCH, *words.split()).stdout.strip())


class GoPprof(ViewTest):
    def pprof(self, options, export=""):
        self.output(f"export -f pprof -o out.pb.gz {export}")
        result = run("go", "tool", "pprof", *options.split(), "out.pb.gz", cwd=self.folder)
        self.assertRegex(result.stderr, r"\A(tagfocus:Interpreted .* as range.*\n)?\Z")
        return result.stdout

    def top(self, options="", export=""):
        """Each function's flat and cumulative samples."""
        text = self.pprof(f"-top -nodefraction=0 -sample_index=samples {options}", export)
        rows = re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+%  (.*)", text, re.M)
        return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}

    def test_functions(self):
        self.record(SERVER)
        top = self.top()
        self.assertEqual({name: flat for name, (flat, _) in top.items() if flat}, SELF)
        self.assertEqual((top["expr"], top["[truncated: max_stack]"]), ((0, 50), (0, 6)))
        self.assertEqual(self.top(export="--fold-recursion")["(expr > term) x7-20"], (0, 50))
        self.assertRegex(self.pprof("-top"), r"(?s)File: app\n.*Type: cpu\n.*of 100ms total")

    def test_names_in_angle_brackets_stay_apart(self):
        names = ("py::<lambda>:/a.py", "py::<listcomp>:/a.py")
        self.record("".join(f"sample user={quoted(name.encode())}\n" for name in names))
        self.assertEqual(self.top(), dict.fromkeys(names, (1, 1)))

    def test_labels_and_mappings(self):
        self.record(SERVER)
        for option in ("-tagfocus=comm=worker", "-tagfocus=tid=101"):
            self.assertEqual(sum(flat for flat, _ in self.top(option).values()), 10)
        self.assertRegex(self.pprof("-raw"), r"/lib/libc.so.6 aabbccdd \[FN]")

    def test_the_idle_task_has_its_labels(self):
        self.record("sample user=f\nthread 0 0 swapper\nsample kernel=idle")
        self.assertEqual(self.top("-tagfocus=pid=0"), {"idle": (1, 1)})

    def test_a_stripped_program_is_named_by_its_own_file(self):
        build(self.folder, "gcc")
        self.record(re.sub(r"main;crunch(\+\d+)?", "?", planted_recording(self.folder))
                    .replace("user=main ", ""))
        self.assertEqual(self.top("app")["crunch"], (10, 10))

    def test_lines_and_inlined_functions(self):
        (self.folder / "app.c").write_text(
            "volatile int sink;\nstatic inline void inner(void) { sink = 1; }\n"
            "void outer(void)\n{ inner(); }\nint main(void) { return 0; }\n")
        run("gcc", "-O2", "-g", "-fcf-protection=none", "-Wl,--build-id=0x0123456789abcdef", "-o",
            "app", "app.c", cwd=self.folder)
        address = re.search(r"(\w+) T outer", run("nm", self.folder / "app").stdout)[1]
        self.record(f"object app file {self.folder}/app build_id=0123456789abcdef\n"
                    f"sample user=outer=0x{address}")
        self.assertEqual(self.top("-lines", "--inline"),
                         {f"inner {self.folder}/app.c:2 (inline)": (1, 1),
                          f"outer {self.folder}/app.c:4": (0, 1)})

    def test_hostile_names(self):
        self.record(hostile_recording())
        self.assertEqual(set(self.top()), {"main", *HOSTILE.values()})

    def test_the_deepest_stack(self):
        self.record("sample user=main;a,b*327679;end")
        self.assertEqual(self.top(), {"end": (1, 1), "a": (0, 1), "b": (0, 1), "main": (0, 1)})


class FlamegraphPl(ViewTest):
    def boxes(self, description):
        self.record(description)
        result = run("perl", FLAMEGRAPH_PL, input=self.text("export -f folded --fold-recursion"))
        self.assertEqual(result.stderr, "")
        return {(html.unescape(name), int(count)) for name, count in
                re.findall(r"<title>(.*?) \((\d+) samples", result.stdout)}

    def test_folded(self):
        self.assertLessEqual({("all", 100), ("serve", 80), ("sort x12", 10),
                              ("[truncated: max_stack]", 6)}, self.boxes(SERVER))

    def test_hostile_names(self):
        boxes = self.boxes(hostile_recording())
        self.assertIn(("all", len(HOSTILE)), boxes)
        self.assertEqual(len(boxes), len(HOSTILE) + 2)


class Speedscope(ViewTest):
    def setUp(self):
        super().setUp()
        self.browser = Browser(self.folder / "browser")
        self.addCleanup(self.browser.close)
        self.browser.resize(200, 200)  # WebGL is drawn in software here.

    def load(self, text):
        """Returns the stacks of the file that speedscope saves after reading TEXT."""
        script = self.folder / "profile.js"
        script.write_text("speedscope.loadFileFromBase64('profile.txt', "
                          f"'{base64.b64encode(text).decode()}')")
        page = npm_folder() / "node_modules/speedscope/dist/release/index.html"
        self.browser.open(f"{page.as_uri()}#localProfilePath={script}")
        self.browser.wait_for("document.title.startsWith('profile.txt')")
        self.browser.call("Page.setDownloadBehavior", behavior="deny")
        saved = json.loads(self.browser.evaluate("""new Promise(done => {
            const create = URL.createObjectURL;
            URL.createObjectURL = blob => (done(blob.text()), create(blob));
            dispatchEvent(new KeyboardEvent("keydown", { key: "s", ctrlKey: true }));
        })"""))
        stacks = Counter()
        for profile in saved["profiles"]:
            stack, time_before = [], 0
            for event in profile["events"]:
                stacks[tuple(stack)] += event["at"] - time_before
                time_before = event["at"]
                name = saved["shared"]["frames"][event["frame"]]["name"].removesuffix("_[k]")
                stack = stack + [name] if event["type"] == "O" else stack[:-1]
        return Counter({stack: weight for stack, weight in stacks.items() if stack and weight})

    def test_folded(self):
        for description in (SERVER, hostile_recording()):
            self.record(description)
            folded = self.output("export -f folded")
            self.assertEqual(self.load(folded), read_folded(folded.decode()))

    def test_a_dump_keeps_its_cycles_with_source_lines_too(self):
        # The page is named after the file only if that has several threads.
        self.record("".join(f"thread 1 {n} app\nsample user=main;x,y*50;leaf count=3\n"
                            for n in (1, 2)))
        for options in ("", "--lines"):
            self.assertEqual(set(self.load(self.output(f"dump --fold-recursion {options}"))),
                             {("main", "{x > y} x50", "leaf")})

    def test_dump(self):
        """It weighs samples by the times between them, so only the stacks are compared."""
        self.record(SERVER.replace("101 worker", "101 worker worker%207%201.5:%20x:"))
        self.assertEqual(set(self.load(self.output("dump"))),
                         {stack[1:] for stack in read_folded(self.text("export -f folded"))})
        self.record(hostile_recording().replace("sample", "sample count=2"))
        self.assertEqual(set(self.load(self.output("dump"))),
                         {("main", name) for name in HOSTILE.values()})


class FirefoxProfiler(ViewTest):
    """Its command line has the web application's code for loading and summing a profile."""

    def load(self, description, options="", view="export -f firefox"):
        self.record(description)
        self.output(f"{view} -o out.json.gz {options}")
        self.command = [npm_folder() / "bin/node",
                        npm_folder() / "node_modules/.bin/profiler-cli"]
        self.environment = os.environ | {"PROFILER_CLI_SESSION_DIR": str(self.folder / "sessions"),
                                         "PROFILER_CLI_NO_SYMBOLICATE": "1"}
        # It gives its own daemon half a second to start, and leaves it running if that is short.
        self.attempt_query("load", self.folder / "out.json.gz")
        self.addCleanup(self.attempt_query, "stop")
        deadline = time.monotonic() + 120
        while (status := self.attempt_query("profile", "info")).returncode:
            self.assertLess(time.monotonic(), deadline, status)

    def attempt_query(self, *words):
        return subprocess.run([*self.command, *words, "--session", "test"], env=self.environment,
                              capture_output=True, text=True, timeout=120)

    def query(self, words):
        return json.loads(self.attempt_query(*words.split(), "--json").stdout)

    def self_times(self):
        times = Counter()
        for thread in self.query("thread list")["threads"]:
            for function in self.query(f"thread functions --include-idle --thread "
                                       f"{thread['threadHandle']}")["functions"]:
                times[function["name"]] += function["selfSamples"]
        return +times

    def test_threads_and_functions(self):
        self.load(SERVER)
        self.assertEqual([(thread["processName"], thread["name"], thread["tid"])
                          for thread in self.query("thread list")["threads"]],
                         [("app", "app", "100"), ("app", "worker", "101")])
        self.assertEqual(self.self_times(), SELF)

    def test_a_dump_keeps_its_cycles_with_source_lines_too(self):
        self.load("sample user=main;x,y*50;leaf count=3", "--fold-recursion --lines", "dump")
        functions = self.query("thread functions --thread t-0")["functions"]
        self.assertEqual({function["name"]: function["totalSamples"] for function in functions},
                         {"main": 3, "{x > y} x50": 3, "leaf": 3})

    def test_the_timeline_has_samples_and_waits(self):
        self.load("sample user=early count=10\nsample kind=disk user=read weight=40000000\n"
                  "sample user=late time=1050000000 count=20", "--show wall")
        self.assertEqual(self.self_times(), {"early": 10, "[disk wait]": 40, "late": 20})
        self.assertIn("[disk wait]", json.dumps(self.query("thread markers")))
        self.attempt_query("zoom", "push", "0.0495,1")
        self.assertEqual(self.self_times(), {"late": 20})

    def test_hostile_names(self):
        self.load(re.sub(r"thread .*\n|@o\d+", "", hostile_recording()))
        functions = self.query("thread functions --thread t-0")["functions"]
        self.assertCountEqual([function["nameWithLibrary"] for function in functions],
                              [f"app!{name}" for name in ("main", *HOSTILE.values())])
