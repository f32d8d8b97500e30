# SPDX-License-Identifier: GPL-2.0
"""Runs tools/program_frames on a program, and compares with what that says of itself."""

import os
import re
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
SCRIPTS = HERE / "programs"
TOOL = Path(os.environ["STACKWELL_TOOLS"], "program_frames")


@dataclass
class Stack:
    count: int
    end: str
    frames: list  # from the root, each a name, a file and a line
    theirs: str  # what the program printed at the same instant
    marks: list  # of each frame: "", "inlined", "guessed" or "stub"


def fetch(*words):
    return Path(subprocess.check_output([HERE.parent / "guest/fetch", *words], text=True).strip())


def watch(mode, *command, preload="", shows_code=False):
    """The stacks, and what the program printed before the first."""
    with tempfile.TemporaryFile("a+", errors="replace") as output:
        done = subprocess.run([TOOL, str(mode), "env", f"LD_PRELOAD={preload}", *command],
                              stdout=output, stderr=output, stdin=subprocess.DEVNULL, timeout=1800,
                              env=os.environ | {"ASAN_OPTIONS": "detect_leaks=0"} |
                              ({"SHOW_CODE": "1"} if shows_code else {}))
        output.seek(0)
        text = output.read()
    assert done.returncode == 0, text[-2000:]
    before, *parts = re.split(r"^= (?=\d+ )", text, flags=re.M)
    stacks = []
    for part in parts:
        count, end, frames, theirs = re.match(r"(\d+) ([^\n]*)\n((?:[^\t\n]*\t.*\n)*)((?s:.*))",
                                              part).groups()
        fields = [(line + "\t").split("\t") for line in frames.splitlines()]
        assert all(f[2].isdigit() for f in fields), frames
        stacks.append(Stack(int(count), end, [(f[0], f[1], int(f[2])) for f in fields], theirs,
                            [f[3] for f in fields]))
    return stacks, before


def bare(name):
    """Without its class, and for a block that of its method."""
    return re.sub(r".* in |.*[#.](?=[^#.]+$)", "", name)


def step_through(*command):
    """
    The script prints each stack that tracing its work gave, and then does the same work untraced.
    Returns how many instructions had a right stack, were refused, or had a wrong one.
    """
    stacks, before = watch("step", *command)
    traced = before.splitlines()
    verdicts, place = Counter(), 0
    for stack in stacks:
        names = ";".join(bare(name) for name, _, _ in stack.frames)
        if stack.end != "whole":
            verdicts["refused"] += stack.count
        elif names in traced[place:]:
            place = traced.index(names, place)
            verdicts["right"] += stack.count
        else:
            verdicts[f"wrong: {names} after {traced[place]}"] += stack.count
    return verdicts


def assert_steps(test, *command):
    verdicts = step_through(*command)
    print("#", command[0], dict(verdicts))
    test.assertLessEqual(set(verdicts), {"right", "refused"})
    test.assertGreater(verdicts["right"], max(10000, 99 * verdicts["refused"]))


def python_agrees(stack):
    """None where faulthandler has failed. It gives the 100 newest frames, in ASCII."""
    theirs = re.findall(r'^  File "(.*)", line (\S+) in (.*)', stack.theirs, re.M)
    if not theirs or "<invalid frame>" in stack.theirs or any(
            "???" in file + name for file, _, name in theirs):
        return None
    # It also shows the interpreter's own frames.
    theirs = [(file, line.replace("???", "0"), name) for file, line, name in theirs
              if file not in ("<shim>", "__init__")]
    ours = [(file, str(line), name.rpartition(".")[2])
            for name, file, line in reversed(stack.frames)]
    return theirs == ours[:len(theirs)] and (len(theirs) == len(ours) or "..." in stack.theirs)


def ruby_frames_agree(ours, theirs, in_eval):
    """rb_profile_frames() names a block, and code from eval(), for the method around it."""
    (name, file, line), (label, path, their_line) = ours, theirs
    is_inside_method = " in " in name or name.startswith("<") or (in_eval and file)
    is_same = (bare(name), file) == (bare(label), path)
    return line == int(their_line) and (is_inside_method or is_same)


def ruby_agrees(stack):
    """
    It also has what Ruby's backtraces leave out: frames that run no code, at the root and while an
    extension is loaded, and blocks that are written in C, named for the method that passed them.
    """
    if "done" not in stack.theirs:
        return None
    ours, methods, last = stack.frames[::-1], set(), ""
    for line in reversed(re.findall(r"^frame (.*)", stack.theirs, re.M)):
        frame = label, path, number = line.rsplit("|", 2)
        if ours and ruby_frames_agree(ours[-1], frame, last.endswith("eval")):
            ours.pop()
            methods.add(last := label)
        elif number != "0" or not (label in ("<main>", path) or (not path and label in methods)):
            return False
    return not ours


def judge(stacks, agrees):
    verdicts = Counter()
    for stack in stacks:
        verdict = agrees(stack) if stack.end == "whole" else stack.end
        verdicts[{True: "agree", False: "differ", None: "no reference"}.get(verdict, verdict)] += 1
        if verdict is False and verdicts["differ"] <= 3:
            print("#", stack.frames[::-1][:6], stack.theirs[:700].replace("\n", "\n# "))
    return verdicts
