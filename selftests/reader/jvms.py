# SPDX-License-Identifier: GPL-2.0
"""Judges Java stacks by the JVM's own, and by the bytecode of each caller."""

import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from programs import SCRIPTS, fetch, watch

SHOWN = 3
DEBIANS = Path("/usr/lib/jvm/default-java")
QUIET = "agree", "no reference", "refused"
# From "pop rbp" to "ret" the JVM's walk takes the frame to be whole, and goes on from a stale word.
EPILOGUE = re.compile(r"^code.*( > (5d|c3)| 5d >| 5d (49 3b|4d 8b|85 05).* > )")
# The JVM calls these for a bytecode that does not name them.
CALLED_BY_JVM = re.compile(r"\.(<clinit>|loadClass|findNative|checkPackageAccess|addClass)$|"
                           r"^java\.lang\.invoke\.MethodHandleNatives\.|Finalizer\.register$|"
                           r"(Exception|Error)\.<init>$|Throwable\.initCause$")
# And these lead to whatever a handle holds.
THROUGH_HANDLE = re.compile(r"InvokeDynamic|java/lang/invoke/(Method|Var)Handle\.")


def jdk(version):
    if version is None:
        return DEBIANS
    return (fetch("conda", f"openjdk={version}") / "bin/java").resolve().parents[1]


def build(folder, home):
    """The agent, and the programs' classes."""
    subprocess.run(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{DEBIANS}/include",
                    f"-I{DEBIANS}/include/linux", "-o", f"{folder}/agent.so",
                    SCRIPTS / "java_agent.c"], check=True)
    subprocess.run([home / "bin/javac", "-d", folder, *SCRIPTS.glob("*.java")], check=True)


def java_frames(stack, *without):
    return [(name, line) for (name, _, line), mark in zip(stack.frames, stack.marks)
            if mark not in ("stub", *without)]


def calls_in(listing):
    """From javap's text: for each method and line, what is invoked there."""
    calls = defaultdict(set)
    for body in re.split(r"^}$", listing, flags=re.M):
        header = re.search(r"^\S.*?(?:class|interface) ([\w.$]+)|^(?:class|interface) ([\w.$]+)",
                           body, re.M)
        owner = header and (header[1] or header[2])
        for member in re.split(r"^(?=  \S)", body, flags=re.M)[1:]:
            name = re.match(r"[^(\n]*?([\w.$]+)\(|  static \{", member)
            starts = sorted((int(at), int(line))
                            for line, at in re.findall(r"^ +line (\d+): (\d+)$", member, re.M))
            if not name or not starts:
                continue
            method = "<init>" if name[1] == owner else name[1] or "<clinit>"
            for _, line in starts:
                calls[f"{owner}.{method}", line] |= set()
            for at, target in re.findall(r"^ +(\d+): invoke.*// (.*)", member, re.M):
                start = max(start for start, _ in starts if start <= int(at))
                for line in (line for each, line in starts if each == start):
                    calls[f"{owner}.{method}", line].add(target)
    return calls


class Bytecode:
    def __init__(self, home, class_path, stacks):
        classes = {name.rpartition(".")[0] for stack in stacks for name, _ in java_frames(stack)}
        self.calls = calls_in(subprocess.run(
            [home / "bin/javap", "-p", "-c", "-l", "-cp", class_path, *sorted(classes)],
            capture_output=True, text=True, errors="replace").stdout)
        self.methods = {method for method, _ in self.calls}
        self.nr_checked = 0

    def contradiction(self, stack):
        """A caller, its line and a callee that the line does not call; or None."""
        frames = java_frames(stack, "guessed")
        for (caller, line), (callee, _) in zip(frames, frames[1:]):
            targets = self.calls.get((caller, line), ())
            if not line or caller not in self.methods or CALLED_BY_JVM.search(callee):
                continue
            self.nr_checked += 1
            wanted = re.compile(rf'[ .]"?{re.escape(callee.rpartition(".")[2])}"?:')
            if not any(wanted.search(each) or THROUGH_HANDLE.search(each) for each in targets):
                return caller, line, callee
        return None


def plain(name):
    """Without the number or address that a JVM gives to a class that it has made."""
    return re.sub(r"([./+]0x[0-9a-f]+|[./]\d+)(?=[.;])", "", name)


def compare_with_own(stack):
    """
    The JVM's walk may leave out the newest physical frame, and it takes the line and the inlined
    methods of the one that it ends with from the next descriptor.
    """
    theirs = [(plain(name)[1:].replace("/", ".").replace(";", "."), int(line))
              for name, line in reversed(re.findall(r"^frame (\S+) (\d+)$", stack.theirs, re.M))]
    ours = [(plain(name), line) for name, line in java_frames(stack, "guessed")]
    if not theirs or theirs[0][0] != "Watched.main" or EPILOGUE.search(stack.theirs):
        return "no reference"
    marks = [mark for mark in stack.marks if mark in ("", "inlined")]
    physical = [i for i, mark in enumerate(marks) if not mark and i < len(theirs)]
    return "agree" if any(ours[:i] == theirs[:i] and ours[i][0] == theirs[i][0]
                          for i in physical[-2:]) else "differ"


def misplaced(stack):
    """A frame whose file is not directly in its package's folder; or None."""
    for (name, file, _), mark in zip(stack.frames, stack.marks):
        folder = "".join(part + "/" for part in name.split(".")[:-2])
        if mark != "stub" and file and not re.fullmatch(re.escape(folder) + r"[\w$.<> -]+", file):
            return name, file
    return None


def judge_java(stacks, bytecode, compare=compare_with_own):
    verdicts, shown = Counter(), Counter()
    for stack in stacks:
        wrong = bytecode.contradiction(stack) or misplaced(stack)
        if wrong:
            verdict = "contradicts its class"
        elif stack.end != "whole":
            verdict = "refused"
        elif any(name == "[unknown]" for name, _, _ in stack.frames):
            verdict = "unnamed"
        else:
            verdict = compare(stack)
        verdicts[verdict] += stack.count
        shown[verdict] += 1
        if verdict not in QUIET and shown[verdict] <= SHOWN:
            print("#", verdict, stack.end, wrong or "", len(stack.frames),
                  [f"{name}:{line}{mark[:1]}" for (name, _, line), mark
                   in zip(stack.frames, stack.marks)][:-5:-1],
                  " | ".join(stack.theirs.splitlines()[:5]))
    return verdicts


def watch_java(mode, home, folder, class_path, *words):
    return watch(mode, home / "bin/java", f"-agentpath:{folder}/agent.so", "-cp",
                 f"{folder}:{class_path}", *words, shows_code=mode != "step")[0]


def reaches_main(stack):
    return "agree" if [name for name, _ in java_frames(stack)[:1]] == ["Steps.main"] else "differ"


def assert_java_steps(test, version, rounds, *flags):
    """No collection or periodic safepoint is meant to come between the steps."""
    home, folder = jdk(version), test.enterContext(tempfile.TemporaryDirectory())
    build(folder, home)
    stacks = watch_java("step", home, folder, "", "-Xbatch", "-Xms512m", "-XX:CompileCommand=quiet",
                        "-XX:CompileCommand=exclude,Steps::slow*", "-XX:+UnlockDiagnosticVMOptions",
                        "-XX:GuaranteedSafepointInterval=0", *flags, "Steps", str(rounds))
    bytecode = Bytecode(home, folder, stacks)
    verdicts = judge_java(stacks, bytecode, reaches_main)
    print("#", version or "Debian", rounds, *flags, dict(verdicts))
    test.assertLessEqual(set(verdicts), {"agree", "refused"})
    test.assertGreater(verdicts["agree"], max(5000, 50 * verdicts["refused"]))
    test.assertGreater(bytecode.nr_checked, 100)
    test.assertLessEqual({"Steps.fromNative", "Steps.slowMany", "Steps$Circle.area"},
                         {name for stack in stacks for name, _ in java_frames(stack)})
    if rounds > 1:  # Compiled code calls a handle through methods that the JVM makes up.
        test.assertEqual({file for stack in stacks for name, file, _ in stack.frames
                          if name.startswith("java.lang.invoke.MethodHandle.")},
                         {"java/lang/invoke/MethodHandle.java"})
