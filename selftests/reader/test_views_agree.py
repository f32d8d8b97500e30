# SPDX-License-Identifier: GPL-2.0
"""Every view, under every filter, against samples that are worked out here."""

import random
import re
from collections import Counter
from dataclasses import dataclass, replace

from view_formats import Page, Pprof, read_dump, read_firefox, read_folded, read_table
from viewing import HOSTILE, ViewTest, hostile_recording

THREADS = [(10, 10, "app"), (10, 11, "worker"), (20, 20, "app"), (30, 31, "other")]
STATES = {"sleep": "[sleeping]", "disk": "[disk wait]", "runnable": "[waiting for a CPU]",
          "futex": "[sleeping]"}
SHOWN = {"cpu": ["event"], "off-cpu": [*STATES], "wall": ["event", *STATES],
         "lock": ["lock", "futex"]}
CUTS = {2: "[truncated: max_stack]", 4: "[truncated: budget]", 6: "[broken: bad frame]"}
KERNEL = ["entry", "vfs", "copy"]
MS = 1_000_000


@dataclass(frozen=True)
class Sample:
    thread: tuple
    cpu: int
    time: int
    weight: int
    kind: str
    user: tuple
    kernel: tuple
    user_end: int
    kernel_end: int

    def description(self):
        return ("thread {} {} {}\n".format(*self.thread)
                + f"sample user={';'.join(self.user)} kernel={';'.join(self.kernel)} "
                + " ".join(f"{key}={getattr(self, key)}" for key in
                           ("cpu", "time", "weight", "kind", "user_end", "kernel_end")) + "\n")

    def stack(self, show="cpu"):
        frames = [self.thread[2], CUTS.get(self.user_end), *self.user, CUTS.get(self.kernel_end),
                  *self.kernel, show != "lock" and STATES.get(self.kind)]
        return tuple(filter(None, frames))

    def limited(self, room):
        if len(self.kernel) > room:
            return replace(self, kernel=self.kernel[-room:], kernel_end=2, user=(), user_end=0)
        excess = len(self.user) + len(self.kernel) - room
        return replace(self, user=self.user[excess:], user_end=2) if excess > 0 else self


def make_samples(seed, count):
    generator = random.Random(seed)

    def part(names, chance):
        if generator.random() > chance:
            return (), 0
        frames = ()
        for _ in range(generator.randint(1, 4)):
            frames += (tuple(generator.choices(names, k=generator.randint(1, 3)))
                       * generator.choice([1, 1, 2, 9]))
        return frames, generator.choice([1] * 12 + [*CUTS])

    users = [part(["main", "eval", "call", "sort", "hash"], 0.9) for _ in range(25)]
    for n in range(count):
        user, user_end = generator.choice(users)
        kernel, kernel_end = part(KERNEL, 0.3 if user else 1)
        yield Sample(generator.choice(THREADS), generator.randrange(4), 1000 * MS + n * 10 * MS,
                     generator.randint(1, 5000) * 1000,
                     generator.choice(["event"] * 6 + [*STATES, "lock"]),
                     user, kernel, user_end, kernel_end)


SAMPLES = list(make_samples(1, 300))


def description(samples):
    return "".join(sample.description() + {13: "flush\n", 96: "epoch\n"}.get(n % 97, "")
                   for n, sample in enumerate(samples))


def own_function(stack):
    """The last, or for a wait the last of the user part, if there is one."""
    if stack[-1] not in STATES.values():
        return stack[-1]
    functions = [name for name in stack[1:] if not name.startswith("[")]
    return ([name for name in functions if name not in KERNEL] or functions)[-1]


class Agreement(ViewTest):
    def assert_table(self, options, counts, weights):
        total = weights.total()
        expected = {}
        for key in {(stack[0], name) for stack in counts for name in stack[1:]}:
            under = [stack for stack in counts if stack[0] == key[0] and key[1] in stack[1:]]
            own = [stack for stack in under if own_function(stack) == key[1]]
            expected[key] = (*(round(100 * sum(weights[stack] for stack in stacks) / total, 2)
                               for stacks in (under, own)), sum(counts[stack] for stack in own))
        report = self.text(f"report -n --sort comm,symbol {options}")
        self.assertEqual(read_table(report), expected)
        self.assertIn(f"# Samples: {counts.total():,} of", report)

    def assert_views(self, options, samples, show="cpu"):
        counts, weights, dumped = Counter(), Counter(), Counter()
        for sample in samples:
            if sample.kind in SHOWN[show]:
                counts[sample.stack(show)] += 1
                weights[sample.stack(show)] += sample.weight
        self.assertGreater(len(counts), 5)
        plain = counts if show == "cpu" else Counter({k: ns // 1000 for k, ns in weights.items()})
        self.assertEqual(read_folded(self.text(f"export -f folded {options}")), plain)
        self.assertEqual(read_firefox(self.text(f"export -f firefox {options}")), plain)
        for view in (Pprof(self.output(f"export -f pprof {options}")),
                     Page(self.text(f"export -f flamegraph {options}"))):
            self.assertEqual((view.stacks(0), view.stacks(1)), (counts, weights))
        for sample in read_dump(self.text(f"dump {options}")):
            dumped[sample.stack] += sample.weight
        self.assertEqual(dumped, weights)
        self.assert_table(options, counts, weights)

    def assert_filter(self, options, keeps):
        self.record(description(SAMPLES))
        self.assert_views(f"-i stackwell.data {options}", filter(keeps, SAMPLES))

    def test_each_kind_of_time(self):
        self.record(description(SAMPLES))
        for show in SHOWN:
            self.assert_views(f"--show {show}", SAMPLES, show)

    def test_the_default_is_what_the_recording_was_made_for(self):
        for purpose in ("cpu", "off-cpu", "lock"):
            self.record(f"purpose {purpose}\nevent cpu-clock ns\n{description(SAMPLES)}")
            self.assertEqual(self.text("export -f folded"),
                             self.text(f"export -f folded --show {purpose}"))

    def test_threads(self):
        self.assert_filter("--comm worker,other", lambda s: s.thread[2] != "app")
        self.assert_filter("--pid 10,25-35 --tid 11-31", lambda s: s.thread[1] in (11, 31))

    def test_cpus_and_times(self):
        self.assert_filter("--cpu 0,2-3 --time 1.5,3", lambda s: s.cpu != 1
                           and 1500 * MS <= s.time <= 3000 * MS)

    def test_focus_and_ignore(self):
        self.assert_filter("--focus ^(eval|vfs)$ --ignore sort --ignore truncated",
                           lambda s: {"eval", "vfs"} & {*s.stack()}
                           and not re.search("sort|truncated", " ".join(s.stack())))

    def test_one_part_of_each_stack(self):
        self.record(description(SAMPLES))
        self.assert_views("--kernel-only",
                          [replace(s, user=(), user_end=0) for s in SAMPLES if s.kernel])
        self.assert_views("--user-only",
                          [replace(s, kernel=(), kernel_end=0) for s in SAMPLES if s.user])

    def test_max_stack(self):
        self.record(description(SAMPLES))
        self.assert_views("--max-stack 6", [sample.limited(6) for sample in SAMPLES])

    def test_recordings_of_different_machines_merge(self):
        others = list(make_samples(2, 100))
        self.record(description(SAMPLES), "one")
        self.record("event task-clock ns\nobject app file /opt/app build_id=12\n"
                    "object kernel kernel [kernel.kallsyms] base=0xffff800008000000\n"
                    + description(others), "two")
        self.assert_views("-i one -i two", SAMPLES + others)

    def test_folding_keeps_the_totals(self):
        self.record(description(SAMPLES))
        folded = read_folded(self.text("export -f folded --fold-recursion"))
        self.assertEqual(folded.total(), sum(sample.kind == "event" for sample in SAMPLES))
        self.assertEqual(read_firefox(self.text("export -f firefox --fold-recursion")).total(),
                         folded.total())
        self.assertEqual(Pprof(self.output("export -f pprof --fold-recursion")).stacks(0).total(),
                         folded.total())
        self.assertEqual(Page(self.text("export -f flamegraph")).stacks(0, "folded"), folded)


class Times(ViewTest):
    def count(self, times):
        return read_folded(self.text("export -f folded --time", times)).total()

    def test_each_spelling(self):
        self.record("sample user=f count=1000")
        for times, count in (("1.1,1.2", 101), (",1.009", 10), ("1.9,", 100), ("+0.5,", 500),
                             ("+100ms,+199ms", 100), ("1,1.001 1.5,1.502", 5), ("10%", 100),
                             ("10%/10", 100), ("0%-25%,75%-100%", 500)):
            self.assertEqual(self.count(times), count, times)

    def test_a_time_that_dump_prints_selects_its_sample(self):
        self.record("sample user=f time=1000000789 count=3")
        time = read_dump(self.text("dump"))[1].time
        self.assertEqual(self.count(f"{time},{time}"), 1)

    def test_a_wait_is_cut_to_the_range(self):
        self.record(f"purpose off-cpu\nsample kind=sleep user=f weight={10_000 * MS}")
        self.assertEqual(self.count("+2,+5"), 3_000_000)
        self.assertEqual(self.count("50%-100%") + self.count("50%"), 10_000_000)

    def test_short_waits_add_up_to_whole_microseconds(self):
        self.record("purpose off-cpu\n"
                    + "".join(f"sample kind=sleep user=f{n} weight=400\n" for n in range(100)))
        self.assertEqual(self.count("+0,"), 40)


class HostileNames(ViewTest):
    def setUp(self):
        super().setUp()
        self.record(hostile_recording())

    def test_they_stay_whole_in_structured_formats(self):
        expected = Counter((name, "main", name) for name in HOSTILE.values())
        self.assertEqual(read_firefox(self.text("export -f firefox")), expected)
        self.assertEqual(Pprof(self.output("export -f pprof")).stacks(0), expected)
        page = Page(self.text("export -f flamegraph --title", "</title><b>\n"))
        self.assertEqual(page.stacks(0), expected)
        self.assertEqual(page.settings["title"], r"</title><b>\x0a")
        self.record("sample user=main count=2")
        self.assertEqual(page.tags, Page(self.text("export -f flamegraph")).tags)

    def test_each_is_one_frame_of_a_folded_line(self):
        names = [name.replace(";", ":").replace(" 12", "_12") for name in HOSTILE.values()]
        self.assertEqual(read_folded(self.text("export -f folded")),
                         Counter((name, "main", name) for name in names))

    def test_each_is_one_line_of_dump(self):
        self.assertEqual([sample.stack for sample in read_dump(self.text("dump"))],
                         [(name.replace("#pool ", "_pool_"), "main", name)
                          for name in HOSTILE.values()])

    def test_no_control_reaches_a_terminal(self):
        for view in ("report --header", "report -g flat", "report -g folded --no-children",
                     "diff --sort comm,dso,symbol stackwell.data", "dump"):
            text = self.text(view)
            self.assertTrue(re.sub("\n\t?", "", text).isprintable(), view)
            for name in HOSTILE.values():
                self.assertIn(name, text)

    def test_a_thread_is_chosen_by_its_real_name(self):
        self.assertEqual(self.text("export -f folded --comm", "line\nbreak\r"),
                         r"line\x0abreak\x0d;main;line\x0abreak\x0d 1" + "\n")
