# SPDX-License-Identifier: GPL-2.0
"""The main job, from the module to folded stacks, on every kernel."""

import re

from support import BUILT, LIBC_START, STACKWELL, RecordTest, rungs, run, summary_count

DD = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=300", "status=none"]


class Record(RecordTest):
    def test_the_ladder_is_exact_by_frame_pointer(self):
        for depth in (1, 127, 128, 8200):
            with self.subTest(depth=depth):
                self.record("--call-graph fp -e cpu-clock:u -F 199", BUILT / "ladder-bare", depth,
                            "200ms")
                self.assert_ladder("_start", depth)

    def test_only_a_chain_past_the_limit_is_marked(self):
        # Besides its rungs, a chain has _start, main, work, spin and from 1 to 8 twigs.
        limit = 200 + 4 + 7
        summary = self.record(f"--max-stack {limit} -e cpu-clock:u", BUILT / "ladder-bare", 200,
                              "600ms")
        lengths = set()
        for stack in self.spinning():
            cut = stack.count("twig") == 8
            root = "[truncated: max_stack]" if cut else "_start"
            self.assertTrue(stack.startswith(f"{root};main;{rungs(200)}work;twig"), stack)
            lengths.add(stack.count(";") + 1)
        self.assertLessEqual({limit - 1, limit, limit + 1}, lengths)
        self.assertRegex(summary, r"truncated: max_stack; raise --max-stack")
        self.assertIn(f"deepest stack {limit};", summary)

    def test_a_limit_of_zero_leaves_the_sampled_address(self):
        self.record("--max-stack 0 -e cpu-clock:u -F 199", BUILT / "ladder", 10, "300ms")
        self.assertEqual(set(self.spinning()), {"[truncated: max_stack];spin"})

    def test_frame_pointers_alone_do_not_pass_for_whole_in_libc(self):
        self.record("--call-graph fp -e cpu-clock:u -F 199", BUILT / "ladder-fp", 3, "300ms")
        for stack in self.spinning():
            self.assertRegex(stack, rf"^\[broken: [a-z ]+\];__libc_start_call_main;main;{rungs(3)}")

    def test_a_system_call_shows_its_path_and_nothing_of_the_profiler(self):
        summary = self.record("-F 199", *DD)
        stacks = self.folded()
        reading = [stack for stack, _ in stacks if ";read_zero_[k]" in stack]
        self.assertTrue(reading)
        for stack in reading:
            self.assertRegex(stack, r"^dd;.*;read;entry_SYSCALL_64\w*\[k\];do_syscall_64_\[k\];"
                                    r".*ksys_read_\[k\];vfs_read_\[k\];read_zero_\[k\]")
        for stack, _ in stacks:
            self.assertNotRegex(stack, "perf_swevent_hrtimer|on_overflow")
        self.assertEqual(sum(count for _, count in stacks), summary_count(summary, "samples"))

    def test_dump_prints_stacks_while_the_command_runs(self):
        # The ladder's own output would land in the middle of a line.
        result = run(STACKWELL, "dump", "-e", "cpu-clock:u", "-F", 99, "--", "sh", "-c",
                     f"exec {BUILT}/ladder 300 400ms >/dev/null")
        samples = [sample.splitlines() for sample in result.stdout.split("\n\n")]
        spinning = [lines for lines in samples if len(lines) > 2 and " spin+" in lines[1]]
        self.assertTrue(spinning, result.stdout[:2000] + result.stderr)
        for lines in spinning:
            self.assertRegex(lines[0], r"^ladder +\d+/\d+ .* \d+\.\d{6}: +\d+ +cpu-clock:u:")
            names = [re.fullmatch(r"\t *[0-9a-f]+ (\w+)\+0x[0-9a-f]+ \(/.*\)", line).group(1)
                     for line in lines[1:]]
            self.assertIn(f"{LIBC_START};main;{rungs(300)}work;", ";".join(reversed(names)))
        self.assertIn(" whole, 0 lost", result.stderr)
