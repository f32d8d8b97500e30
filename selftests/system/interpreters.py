# SPDX-License-Identifier: GPL-2.0
"""What holds for every version of Python and of Ruby. A test class names one in COMMAND."""

import ctypes
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

from support import IS_DEBUG_KERNEL, SOURCES, STACKWELL, RecordTest, run, summary_count

FETCH = Path(__file__).resolve().parents[1] / "guest" / "fetch"
PR_SET_THP_DISABLE = 41
SAMPLING = "-e cpu-clock:u -F 199"
SECONDS = 3 if IS_DEBUG_KERNEL else 0.5
PROGRAM_FRAME = re.compile(r".*\.(py|rb)(:\d+)?\)|[A-Z][\w:]*[#.][^.+]+|.* \((<string>|\(eval.*)\)")


def conda(*specs):
    return Path(run(FETCH, "conda", *specs).stdout.strip())


def own_frames(stack):
    """The program's frames, without their files."""
    return ";".join(frame.partition(" (")[0] for frame in stack.split(";")
                    if PROGRAM_FRAME.fullmatch(frame))


def cycle(items, count):
    return ";".join((items * (count // len(items) + 1))[:count])


def keep_small_pages():
    """While the kernel gathers pages into a huge one they cannot be read, and a stack says so."""
    assert ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0


class InterpreterTest(RecordTest):
    COMMAND = []
    SUFFIX = ""

    def script(self, name):
        return [*self.COMMAND, SOURCES / f"{name}{self.SUFFIX}"]

    def attach(self, options, *command):
        program = self.start(*command, stdout=subprocess.PIPE, preexec_fn=keep_small_pages,
                             env=os.environ | {"RUBY_THREAD_VM_STACK_SIZE": str(4 << 20)})
        self.assertEqual(program.stdout.readline(), "ready\n")
        summary = self.record(f"{options} -p {program.pid}")
        program.kill()
        return summary

    def assert_chain(self, depth, expected):
        """`expected` is what a view for people shows, as a pattern with RUNGS in it."""
        self.set_parameter("max_stack", min(max(8 * depth, 8192), 655360))
        if depth > 1000:
            self.lift_brake()
        self.attach(f"-e cpu-clock:u -F {3 if depth > 1000 else 49} --duration {4 * SECONDS}",
                    *self.script("chain"), depth)
        stacks = [stack for stack, _ in self.folded("--frames", "program", "--lines")
                  if "spin (" in stack or "[" in stack.replace("[YJIT", "")]
        self.assertTrue(stacks)
        for stack in stacks:
            self.assertRegex(stack.replace(self.rungs(depth), "RUNGS", 1)[:2000], expected)

    def moves(self, *names, options=SAMPLING, under=(), least_whole=0.95, unknown=""):
        """Each stack's own frames, and how often it was seen. Only `unknown` may lack a name."""
        done = run(STACKWELL, "record", "-o", self.file, *options.split(), "--", *under,
                   *self.script("moves"), SECONDS, *names)
        self.output, self.summary = done.stdout, done.stderr
        stacks = Counter()
        for stack, count in self.folded():
            if "[broken" not in stack and "[truncated" not in stack:
                stacks[own_frames(stack)] += count
        self.assertGreaterEqual(stacks.total() + summary_count(self.summary, "broken: runtime not"),
                                least_whole * summary_count(self.summary, "samples"), self.summary)
        self.assertEqual([stack for stack, _ in self.folded()
                          if "[unknown]" in re.sub(unknown, "", stack)], [])
        return stacks

    def assert_only(self, stacks, marker, pattern):
        """Some stacks match `marker`, and those all match `pattern`."""
        found = [stack for stack in stacks if re.search(marker, stack)]
        self.assertTrue(found, (marker, stacks))
        for stack in found:
            self.assertRegex(stack, f"^{pattern}$")

    def assert_made_functions_keep_their_names(self, stacks):
        for name in "one", "two":
            self.assert_only(stacks, f"made_{name}$", f".*call_{name};.*")

    def waits(self):
        self.attach(f"--off-cpu --duration {2 * SECONDS}", *self.script("moves"), 1000, "waits")
        stacks = [stack for stack, _ in self.folded("--show", "off-cpu")]
        self.assertTrue(any(re.search(r"nap \(.*;schedule_\[k]", stack) for stack in stacks),
                        stacks)
        return [own_frames(stack) for stack in stacks]


class PythonTest(InterpreterTest):
    SUFFIX = ".py"
    # Before 3.11 a code object does not know its class.
    QUALIFIES = True

    def name(self, qualified):
        return qualified if self.QUALIFIES else qualified.rpartition(".")[2]

    def rungs(self, depth):
        return cycle([f"{self.name(f'Ladder.rung_{letter}')} (chain.py:{line})"
                      for letter, line in zip("abc", (26, 29, 32))], depth)

    def assert_exact(self, depth):
        self.assert_chain(depth, r"^python[^;]*;(_start;)?__libc_start_main[^;]*;[^;]+;"
                                 r"<module> \(chain.py:38\);RUNGS;through_c \(chain.py:21\);"
                                 r"([^;]+;)*(ffi_call|libffi)[^;]*;"
                                 r"([^;]+;)*[_a-zA-Z]*qsort[^;]*;([^;]+;)+"
                                 r"compare \(chain.py:17\);spin \(chain.py:1[012]\)(;.*)?$")

    def assert_moves(self):
        # Free-threaded 3.13 frees no code once a second thread has begun.
        stacks = self.moves("remade", "without_gil", "generators", "coroutines", "forked",
                            "foreign_names")
        local = r"(\w+\.<locals>\.)?"
        self.assert_only(stacks, "compress", rf"(Thread\.)?_bootstrap;.*run;repeat;{local}compress")
        self.assert_only(stacks, "generators;.*spin",
                         f"<module>;generators;repeat;{local}outer;{local}inner;spin")
        self.assert_only(stacks, "coroutines;.*spin", f"<module>;coroutines;repeat;{local}<lambda>;"
                                                      f"{local}outer;{local}inner;spin")
        self.assert_only(stacks, "in_child.*spin", f"<module>;forked;{local}in_child;repeat;spin")
        self.assert_made_functions_keep_their_names(stacks)
        self.assertGreater(int(self.output), 0)
        self.assert_only(stacks, "foreign_names.*spin",
                         "<module>;foreign_names;repeat;größe;計算;𠮷;spin")
        self.assertIn("𠮷 (файл.py);", "".join(stack for stack, _ in self.folded()))

    def assert_waits(self):
        stacks = self.waits()
        self.assert_only(stacks, "nap", r"<module>;waits;repeat;(waits.<locals>.)?nap")
        self.assert_only(stacks, "for_good", r"(Thread\.)?_bootstrap;.*run;.*blocked_for_good")


class RubyTest(InterpreterTest):
    SUFFIX = ".rb"

    def rungs(self, depth):
        return cycle([f"Ladder#rung_{letter} (chain.rb:{line})"
                      for letter, line in zip("abc", (18, 19, 20))], depth)

    def assert_exact(self, depth):
        self.assert_chain(depth, r"^ruby[^;]*;_start[^;]*;__libc_start_main[^;]*;([^;]+;){2}"
                                 r"<main> \(chain.rb:27\);RUNGS;Work#through_c \(chain.rb:11\);"
                                 r"StringIO#each_line;(stringio.so\+\w+|strio_each[^;]*);"
                                 r"block in Work#through_c \(chain.rb:11\);"
                                 r"Work.spin \(chain.rb(:7)?\)(;.*)?$")

    def assert_moves(self):
        stacks = self.moves("without_gil", "fibers", "forked", "remade", "foreign_names")
        start = "<main>;Array#each;block in <main>"
        self.assert_only(stacks, "Deflate", "block in Object#without_gil;Object#repeat;block;"
                                            r"Zlib::Deflate\.deflate")
        self.assert_only(stacks, "in_fiber.*spin",
                         "block in Object#fibers;Object#in_fiber;Object#spin")
        self.assert_only(stacks, "in_child.*spin",
                         f"{start};Object#forked;Kernel#fork;block in Object#forked;"
                         "Object#in_child;Object#repeat;block in Object#in_child;Object#spin")
        self.assert_made_functions_keep_their_names(stacks)
        self.assertRegex("".join(stack for stack, _ in self.folded()),
                         r"Maker#made_one \(\(eval( at /\S+/moves.rb:\d+)?\)\)")
        self.assert_only(stacks, "foreign_names.*spin", f"{start};.*;Größe#計算;Object#spin")
        # Compaction takes away the right to read the pages that it works on. GC.compact may be
        # first seen just then.
        self.assert_made_functions_keep_their_names(self.moves(
            "compacted", least_whole=0.5, unknown=r"block in Object#compacted \S+;\[unknown]"))

    def assert_moved_functions_have_names(self):
        """Ruby calls the probed function while it mends its pointers to what has moved."""
        library = run(*self.COMMAND, "-e", r'print File.read("/proc/self/maps")[/\S*libruby\S*/]')
        self.lift_brake()
        stacks = self.moves("moved", options=f"-e uprobe:{library.stdout}:rb_gc_location -c 100",
                            least_whole=1)
        self.assertEqual(set(stacks), {
            "<main>;Array#each;block in <main>;Object#moved;block in Late#outer;Late#inner;"
            "GC.verify_compaction_references"})

    def assert_waits(self):
        stacks = self.waits()
        self.assert_only(stacks, "nap;", "<main>;.*;block in Object#waits;Object#nap;Kernel#sleep")
        self.assert_only(stacks, "for_good",
                         "block in Object#waits;Object#blocked_for_good(;Thread::Queue#pop)?")
