# SPDX-License-Identifier: GPL-2.0
"""Recursion folding."""

import random
import re

from view_formats import Pprof, read_dump, read_folded, read_table
from viewing import ViewTest


def pattern_of(folded):
    """A regular expression for the stacks that a folded one stands for."""
    text = re.sub(r"f\d+", r"(?:\g<0>,)", "".join(folded[1:]).replace(" > ", ""))
    text = re.sub(r" x(\d+)-(\d+)", r"{\1,\2}", text)
    return re.compile(re.sub(r" x(\d+)", r"{\1}", text))


class Recursion(ViewTest):
    def fold(self, *stacks):
        self.record("".join(f"sample user={stack}\n" for stack in stacks))
        return [line.removeprefix("app;")
                for line in self.text("export -f folded --fold-recursion").splitlines()]

    def test_a_function_that_calls_itself(self):
        self.assertEqual(self.fold("main;f*5;g"), ["main;f x5;g 1"])

    def test_a_cycle_with_part_of_a_turn(self):
        self.assertEqual(self.fold("main;a,b,c*33333;a;work"),
                         ["main;(a > b > c) x33333;a;work 1"])

    def test_stacks_that_differ_in_counts_become_a_range(self):
        self.assertEqual(self.fold("a,b*3;x", "a,b*70;x", "a,b*9;x"), ["(a > b) x3-70;x 3"])
        self.assertEqual(self.fold("f;x", "f*4;x"), ["f x1-4;x 2"])

    def test_cycles_nest(self):
        self.assertEqual(self.fold("eval;call*2;eval;call*5;eval;call;end"),
                         ["(eval > call x1-5) x3;end 1"])
        self.assertEqual(self.fold("run;a,b*2;run;a,b*3;end"), ["(run > (a > b) x2-3) x2;end 1"])

    def test_any_period(self):
        for period in (2, 7, 100, 5000):
            names = [f"f{n}" for n in range(period)]
            self.assertEqual(self.fold(f"main;{','.join(names)}*3;end"),
                             [f"main;({' > '.join(names)}) x3;end 1"])

    def test_an_interpreter_whose_loop_has_one_function_many_times(self):
        names = [name for n in range(50) for name in ("eval", f"op{n}")]
        self.assertEqual(self.fold(f"{','.join(names)}*4"), [f"({' > '.join(names)}) x4 1"])

    def test_what_does_not_repeat_is_left(self):
        self.assertEqual(self.fold("a;b;a;c;a;b;d"), ["a;b;a;c;a;b;d 1"])

    def test_a_folded_stack_stands_for_its_own_samples(self):
        generator = random.Random(1)

        def calls(levels):
            if not levels:
                return [f"f{generator.randrange(6)}"]
            return [name for _ in range(generator.randint(1, 2))
                    for name in calls(levels - 1) * generator.choice([1, 1, 2, 3])]

        # Each leaf tells which sample it is, while the callers share nodes.
        stacks = [calls(3) + [f"f{100 + n}"] for n in range(300)]
        self.record("".join(f"sample user={';'.join(stack)}\n" for stack in stacks))
        folded = read_folded(self.text("export -f folded --fold-recursion"))
        self.assertEqual(len(folded), len(stacks))
        self.assertLess(sum(map(len, folded)), sum(map(len, stacks)) / 4)
        for stack in folded:
            original = stacks[int(stack[-1][1:]) - 100]
            self.assertTrue(pattern_of(stack).fullmatch(",".join(original) + ","),
                            (stack, original))

    def test_calls_from_different_places_in_a_function_are_one_recursion(self):
        self.record("sample user=main;fib+8;fib+32;fib+32;fib+8;fib+32;fib+8;fib+8;add")
        expected = ("app", "main", "fib x7", "add")
        self.assertEqual(read_dump(self.text("dump --fold-recursion"))[0].stack, expected)
        self.assertEqual([*Pprof(self.output("export -f pprof --fold-recursion")).stacks(0)],
                         [expected])

    def test_dump_has_the_count_of_each_sample(self):
        self.record("sample user=a,b*3;x\nsample user=a,b*70;x\nsample user=a,b*3;x\nepoch\n"
                    "sample user=c,d*3;x\nsample user=c,d*3;x user_end=2")
        self.assertEqual([sample.stack[1:-1] for sample in
                          read_dump(self.text("dump --fold-recursion"))],
                         [("{a > b} x3",), ("{a > b} x70",), ("{a > b} x3",), ("{c > d} x3",),
                          ("[truncated: max_stack]", "{c > d} x3")])

    def test_the_ladder_at_depth_100000_reads_in_one_screen(self):
        self.record("ladder 2000 100000")
        report = self.text("report")
        self.assertIn("(rung_a > rung_b > rung_c) x33333\n", report)
        self.assertLessEqual(len(report.splitlines()), 40)
        self.assertLessEqual(max(map(len, report.splitlines())), 80)

    def test_it_can_be_turned_off(self):
        self.record("sample user=main;a,b*50;end")
        report = self.text("report --no-fold-recursion")
        self.assertEqual(len(re.findall(r"^ +a\n +b$", report, re.M)), 50)
        self.assertEqual(read_table(report), read_table(self.text("report")))
