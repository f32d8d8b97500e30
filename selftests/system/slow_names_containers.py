# SPDX-License-Identifier: GPL-2.0
"""Perf maps, jitdumps and debug files across namespaces and users."""

import os
import re
import select
import subprocess
import time
from pathlib import Path

from named_runs import CHANGELING, UNNAMED, USER_ONLY, NamesCase, Recording, run, variant

GENERATED = rf"^jit_|{re.escape(UNNAMED)}"
CONTAINER = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-ec"]


class Namespaces(NamesCase):
    def setUp(self):
        variant(CHANGELING, "app", "alpha")

    def decoy(self, pid):
        """A map that claims every address."""
        path = Path(f"/tmp/perf-{pid}.map")
        path.write_text("1000 7fffffffffff0000 jit_decoy\n")
        self.addCleanup(path.unlink)
        return path

    def start_container(self, script):
        """Returns the outer pid of its first process, once that has run generated code."""
        container = self.enterContext(subprocess.Popen(
            [*CONTAINER, f"mount -t tmpfs none /tmp; {script}"], stdout=subprocess.PIPE))
        self.addCleanup(container.kill)
        self.assertIn(b"jit_", container.stdout.readline())
        pid = int(Path(f"/proc/{container.pid}/task/{container.pid}/children").read_text())
        self.addCleanup(self.end_container, container, os.pidfd_open(pid))
        return pid

    def end_container(self, container, first_process):
        """That process outlives unshare, and until it is gone its program cannot be rewritten."""
        container.kill()
        self.assertTrue(select.select([first_process], [], [], 60)[0])
        os.close(first_process)

    def test_a_running_container_has_its_map_under_its_inner_pid(self):
        pid = self.start_container("exec ./app" + " map jit_inner" * 2000)
        self.decoy(1)
        recording = Recording(*USER_ONLY, "-p", pid, "--duration", 1)
        self.assert_only(recording, "jit_inner", "jit_inner", GENERATED)

    def test_a_container_that_ends_during_the_recording(self):
        # Its /tmp goes with it, so it waits until a worker of the recorder has taken hold of that.
        wait = 'until ls -l /proc/*/fd 2>&1 | grep -q " /tmp$"; do sleep 0.1; done'
        recording = Recording(
            *USER_ONLY, *CONTAINER,
            f"mount -t tmpfs none /tmp; cd /tmp; exec {os.getcwd()}/app map jit_mapped "
            f"run 'timeout 60 sh -c \"$wait\"' pid 7 jitdump jit_dumped",
            under=["env", f"wait={wait}"])
        for name in "jit_mapped", "jit_dumped":
            self.assert_only(recording, name, name, GENERATED)

    def test_a_link_planted_in_a_container_is_not_followed(self):
        pid = self.start_container(f"ln -s {os.getcwd()}/secret /tmp/perf-1.map; exec ./app" +
                                   " map jit_secret" * 2000)
        recording = Recording(*USER_ONLY, "-p", pid, "--duration", 1)
        self.assert_only(recording, "jit_secret", UNNAMED, GENERATED)
        self.assertEqual(recording.messages.count("it is a symbolic link"), 1)

    def test_a_debug_file_that_only_the_container_has(self):
        variant(CHANGELING, "app", "inner")
        build_id = (b"inner" * 4).hex()
        os.makedirs(f"debug/.build-id/{build_id[:2]}")
        run("objcopy", "--only-keep-debug", "app",
            f"debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
        run("strip", "app")
        pid = self.start_container("mount --bind debug /usr/lib/debug; exec ./app map jit_ready" +
                                   " spin spinning" * 2000)
        recording = Recording(*USER_ONLY, "-p", pid, "--duration", 1)
        self.assert_only(recording, "spinning", "inner_spins", r"_spins$|^app\+")

    def test_the_recorder_in_a_pid_namespace_of_its_own(self):
        for proc in ["--mount-proc"], []:
            with self.subTest(proc=proc):
                name = f"jit_{len(proc)}"
                recording = Recording(*USER_ONLY, "./app", "pid", 500 + len(proc), "spin", "plain",
                                      "map", name, under=["unshare", "--pid", "--fork", *proc])
                self.assert_only(recording, "plain", "alpha_spins", "_spins$")
                self.assert_only(recording, name, name, GENERATED)

    def test_a_map_left_by_an_earlier_owner_of_the_pid(self):
        self.decoy(30001)
        time.sleep(0.1)
        recording = Recording(*USER_ONLY, "./app", "pid", 30001, "jitdump", "jit_own")
        self.assert_only(recording, "jit_own", "jit_own", GENERATED)
        self.assertIn("it is older than the process", recording.messages)

    def test_a_map_of_another_user(self):
        pid = self.start_container("exec ./app" + " jitdump jit_own" * 2000)
        os.chown(self.decoy(pid), 65534, 65534)
        recording = Recording(*USER_ONLY, "-p", pid, "--duration", 1)
        self.assert_only(recording, "jit_own", "jit_own", GENERATED)
        self.assertIn("it belongs to another user", recording.messages)
