# SPDX-License-Identifier: GPL-2.0
"""The share of real programs' stacks that reach the root, judged by its name."""

import re
import shutil
import subprocess
import unittest

import builds
from debian import TOP
from guest import Guest

SOURCES = TOP / "selftests/workloads"
SHARE = builds.BUILD / "coverage"
# A stripped program's entry point has no name, but only it calls __libc_start_main.
ROOTED = re.compile(
    r"[^;]*;((_start|_dl_start_user|_*clone3?)(;| \d+$)|[^;[]*;__libc_start_main\b)")
JAVA = "-XX:+PreserveFramePointer"

# The share and the depth to reach, and what follows `stackwell record`.
PROGRAMS = {
    # Its depth sweeps to 5,000 and back, so only the last tenth is sure of a sample.
    "python3": (0.99, 4500, f"/usr/bin/python3 {SOURCES}/nested_lists.py"),
    "ruby": (0.99, 5000, f"ruby {SOURCES}/blocks.rb"),
    "g++": (0.99, 10000, f"g++ -ftemplate-depth=3000 -c {SOURCES}/templates.cc"),
    "xz": (0.99, 5, "xz -k -T2 input"),
    "node": (0.98, 5000, f"node {SOURCES}/recurse.js"),
    "java": (0.99, 1500, f"java {JAVA} -cp {SHARE} Recurse"),
    "groovy": (0.99, 1024, f"-F 29 env JAVA_OPTS={JAVA} groovy {SOURCES}/recurse.groovy"),
    "openssl": (0.99, 5, "openssl speed -seconds 1 -bytes 4096 sha256 sha512 aes-128-cbc rsa2048"),
    "short processes": (0.98, 5, "sh -c 'for i in $(seq 200); do /bin/echo; done'"),
    "make": (0.99, 20, f"-a make -j2 -f /dev/null VPATH={SOURCES} CFLAGS='-O2 -D_GNU_SOURCE' "
                       "ladder turns"),
}


class Coverage(unittest.TestCase):
    def test_compilers(self):
        self.check("g++", "make")

    def test_other_programs(self):
        self.check(*(name for name in PROGRAMS if name not in ("g++", "make")))

    def check(self, *names):
        programs = {name: PROGRAMS[name] for name in names}
        shutil.rmtree(SHARE, ignore_errors=True)
        subprocess.run(["javac", "-d", SHARE, SOURCES / "Recurse.java"], check=True)
        guest = Guest(memory="3G", share=SHARE, timeout=1800)
        script = ("modprobe stackwell max_stack=131072 max_cpu_percent=100; cd /tmp\n"
                  "head -c 1500000 /usr/bin/python3 >input\n")
        for name, (_, _, command) in programs.items():
            script += f"stackwell record -F 99 -o '/share/{name}' {command} >/dev/null\n"
        self.assertEqual(guest.run(["bash", "-ec", script]), 0)
        for name, (share, depth, _) in programs.items():
            with self.subTest(name):
                total, rooted, deepest = self.count(guest, SHARE / name)
                print(f"# {name}: {rooted} of {total} ({rooted / total:.2%}), deepest {deepest}")
                self.assertGreaterEqual(rooted / total, share)
                self.assertGreater(deepest, depth)

    def count(self, guest, file):
        total = rooted = deepest = 0
        with subprocess.Popen([builds.programs_folder(guest.machine) / "reader/stackwell", "export",
                               "--format", "folded", "--user-only", "-i", file], text=True,
                              stdout=subprocess.PIPE) as export:
            for line in export.stdout:
                count = int(line.rpartition(" ")[2])
                total += count
                if ROOTED.match(line):
                    rooted += count
                    deepest = max(deepest, line.count(";"))
        self.assertEqual(export.returncode, 0)
        return total, rooted, deepest
