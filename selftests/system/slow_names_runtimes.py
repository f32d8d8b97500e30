# SPDX-License-Identifier: GPL-2.0
# packages: check-all-record
# fetch: conda python=3.12
"""The names of Java, Groovy, JavaScript and Python functions, and the hints where they lack."""

import re
import subprocess
from pathlib import Path

from named_runs import UNNAMED, USER_ONLY, NamesCase, Recording, run

FETCH = Path(__file__).resolve().parents[1] / "guest" / "fetch"
FOREIGN = Path(__file__).resolve().parents[1] / "reader" / "programs" / "foreign.js"
WHOLE_STACKS = "-XX:+PreserveFramePointer"
MAP_AT_EXIT = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"]
# Each method is compiled once, soon, and apart from the others; main() would be, after its map.
QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:CompileCommand=quiet",
             "-XX:CompileCommand=dontinline,Work::*", "-XX:CompileCommand=exclude,Work::main"]

JAVA = """
public class Work {
    static int inner(int x) { for (int i = 0; i < 20000; i++) x = x * 3 + i; return x; }
    static int outer(int x) { return inner(x) + 1; }
    public static void main(String[] arguments) {
        for (int i = 0; i < Integer.parseInt(arguments[0]); i++)
            if (outer(i) == 42 || i == 5000)
                System.out.println("warm");
    }
}"""
GROOVY = """
@groovy.transform.CompileStatic
class Work {
    static int inner(int x) { for (int i = 0; i < 20000; i++) x = x * 3 + i; x }
    static int outer(int x) { inner(x) + 1 }
}
30000.times { Work.outer(it) }"""
JAVASCRIPT = """
function inner(x) { for (let i = 0; i < 20000; i++) x = (x << 1) ^ i; return x; }
function outer(x) { return inner(x) + 1; }
for (let i = 0; i < 10000; i++) outer(i);"""
PYTHON = """
def inner(x): return sum(range(x))
def outer(x): return inner(x) + 1
for i in range(300): outer(20000)"""


class RuntimeCase(NamesCase):
    def record(self, *arguments):
        return Recording(*USER_ONLY, *arguments, rate=99)

    def stacks(self, recording):
        return [";".join(stack) for stacks in recording.stacks.values() for stack in stacks]

    def assert_stack(self, recording, pattern):
        stacks = self.stacks(recording)
        self.assertTrue(any(re.search(pattern, stack) for stack in stacks),
                        "\n".join([*(stack[-200:] for stack in stacks[-30:]), recording.messages]))


class Jvm(RuntimeCase):
    CALLS = r"int Work\.outer\(int\);int Work\.inner\(int\)$"

    def record(self, *arguments):
        return super().record("--no-runtimes", *arguments)

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        Path("Work.java").write_text(JAVA)
        run("javac", "-J-XX:TieredStopAtLevel=1", "Work.java")

    def test_a_map_written_at_exit(self):
        recording = self.record("java", *QUICK_JVM, WHOLE_STACKS, *MAP_AT_EXIT, "Work", 20000)
        self.assert_stack(recording, r"JavaMain;.*;" + self.CALLS)
        self.assertNotRegex(recording.messages, "hint|warning")

    def test_one_that_was_already_running(self):
        java = self.enterContext(subprocess.Popen(
            ["java", *QUICK_JVM, WHOLE_STACKS, "Work", "2000000000"], stdout=subprocess.PIPE))
        self.addCleanup(java.kill)
        java.stdout.readline()
        recording = self.record("-p", java.pid, "--duration", 2)
        self.assert_stack(recording, re.escape(UNNAMED))
        self.assertIn(f"jcmd {java.pid} Compiler.perfmap", recording.messages)

        run("jcmd", java.pid, "Compiler.perfmap")
        recording = self.record("-p", java.pid, "--duration", 2)
        self.assert_stack(recording, self.CALLS)
        self.assertNotRegex(recording.messages, "hint|warning")

    def test_without_flags_both_are_hinted_at(self):
        messages = self.record("java", *QUICK_JVM, "Work", 20000).messages
        self.assertIn(" ".join(MAP_AT_EXIT), messages)
        self.assertIn(WHOLE_STACKS, messages)

    def test_groovy(self):
        Path("script.groovy").write_text(GROOVY)
        options = " ".join([*QUICK_JVM, WHOLE_STACKS, *MAP_AT_EXIT])
        self.assert_stack(self.record("env", f"JAVA_OPTS={options}", "groovy", "script.groovy"),
                          r"org\.codehaus\.groovy\..*;" + self.CALLS)


class Node(RuntimeCase):
    def node(self, *flags):
        Path("work.js").write_text(JAVASCRIPT)
        return self.record("--no-runtimes", "node", "--no-turbo-inlining", *flags, "work.js")

    def test_a_map_and_a_jitdump(self):
        for flag in "--perf-basic-prof", "--perf-prof":
            with self.subTest(flag):
                recording = self.node(flag, "--interpreted-frames-native-stack")
                self.assert_stack(recording, r"node::Start;.*\Wouter \S*work\.js:3[^;]*;"
                                             r"[^;]*\Winner \S*work\.js:2[^;]*$")
                self.assertNotRegex(recording.messages, "hint|warning")

    def test_without_flags_they_are_hinted_at(self):
        self.assertIn("start node with --perf-basic-prof", self.node().messages)

    def test_a_map_names_what_the_recipe_does_not(self):
        recording = self.record("node", "--perf-basic-prof", FOREIGN, 15)
        self.assert_stack(recording, r";inWasm( [^;]*)?;([^;]*;)*JS:wasm-function[^;]*$")
        self.assertNotRegex(recording.messages, "hint|warning")


class Python(RuntimeCase):
    def python(self, *flags):
        Path("work.py").write_text(PYTHON)
        prefix = run(FETCH, "conda", "python=3.12").stdout.strip()
        return self.record("--no-runtimes", f"{prefix}/bin/python", *flags, "work.py")

    def test_with_x_perf(self):
        recording = self.python("-X", "perf")
        self.assert_stack(recording, r"^_start;.*;py::<module>:\S*work\.py;.*;"
                                     r"py::outer:\S*work\.py;.*;py::inner:\S*work\.py;")
        self.assertNotRegex(recording.messages, "hint|warning")
