# SPDX-License-Identifier: GPL-2.0
"""stat and list, against perf."""

import csv
import os
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

STAT = [os.environ["STACKWELL"], "stat"]
WRITES = "syscalls:sys_enter_write"


def copy_bytes(count):
    return f"dd if=/dev/zero of=/dev/null bs=1 count={count} status=none"


def run(*command, status=0, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert result.returncode == status, result
    return result


def table(text):
    return {row[2]: row for row in csv.reader(text.splitlines()) if len(row) > 2}


def stat(*arguments, **options):
    return table(run(*STAT, "-x,", *arguments, **options).stdout)


class Stat(unittest.TestCase):
    def start_counting(self, *arguments):
        """Returns once it sleeps in ppoll(), which is after its counters have started."""
        counting = subprocess.Popen([*STAT, "-x,", "-e", WRITES, *arguments], text=True,
                                    stdout=subprocess.PIPE)
        while "poll" not in Path(f"/proc/{counting.pid}/stack").read_text():
            self.assertIsNone(counting.poll())
            time.sleep(0.02)
        return counting

    def test_counts_agree_with_perf_on_the_same_run(self):
        # perf also counts the reader, whose share a run of nothing shows.
        events = ["-e", "syscalls:sys_enter_lseek,syscalls:sys_enter_dup2,task-clock,page-faults"]
        script = f"{copy_bytes(30000)}; dd if=/dev/zero of=/dev/null bs=32M count=1 status=none"
        result = run("perf", "stat", "-x,", *events, *STAT, "-x,", *events, "sh", "-c", script)
        alone = run("perf", "stat", "-x,", *events, *STAT, "-x,", *events, "true")
        for event in events[1].split(","):
            ours, perfs = (float(table(getattr(result, stream))[event][0])
                           - float(table(getattr(alone, stream))[event][0])
                           for stream in ("stdout", "stderr"))
            self.assertGreater(ours, 0, event)
            if ":" in event:
                self.assertEqual(ours, perfs, event)
            else:
                self.assertAlmostEqual(ours / perfs, 1, delta=0.25 if "clock" in event else 0.05)

    def test_a_command_is_counted_with_its_descendants(self):
        counts = stat("-e", "syscalls:sys_enter_writ*", "sh", "-c",
                      f"{copy_bytes(70)}; {copy_bytes(30)}; exit 3", status=3)
        self.assertEqual({event: row[0] for event, row in counts.items()},
                         {WRITES: "100", f"{WRITES}v": "0"})

    def test_a_running_process_is_counted_until_it_exits(self):
        with subprocess.Popen(["sh", "-c", f"read go; {copy_bytes(50)}"],
                              stdin=subprocess.PIPE) as target:
            counting = self.start_counting("-p", str(target.pid))
        self.assertEqual(table(counting.communicate(timeout=60)[0])[WRITES][0], "50")

    def test_a_cgroup_is_counted_until_an_interrupt(self):
        # Until some controller is enabled, a new cgroup lacks the implicit perf_event one too.
        Path("/sys/fs/cgroup/cgroup.subtree_control").write_text("+memory")
        group = tempfile.mkdtemp(dir="/sys/fs/cgroup")
        self.addCleanup(os.rmdir, group)
        counting = self.start_counting("-G", Path(group).name)
        run("sh", "-c", f"{copy_bytes(500)}; echo 0 >{group}/cgroup.procs; {copy_bytes(40)}")
        counting.send_signal(signal.SIGINT)
        self.assertEqual(table(counting.communicate(timeout=60)[0])[WRITES][0], "40")
        self.assertEqual(counting.returncode, 0)

    def test_cpus_have_cpu_clock_and_tasks_task_clock(self):
        for target, cpus in (("-a", os.cpu_count()), ("-C0", 1)):
            clock = stat(target, "--duration", "0.5")["cpu-clock"]
            self.assertEqual(clock[6], "CPUs utilized")
            self.assertAlmostEqual(float(clock[5]) / cpus, 1, delta=0.3)
        counts = stat("true")
        self.assertEqual(counts["task-clock"][1], "msec")
        self.assertEqual(counts["cycles"][0], "<not supported>")

    def test_a_command_is_ended_with_the_duration(self):
        self.assertIn("task-clock", stat("--duration", "100ms", "sleep", "600"))

    def test_user(self):
        ids = run(*STAT, "-o", "/dev/null", "--user", "nobody", "sh", "-c", "id; echo $USER").stdout
        self.assertEqual(ids.split(), ["uid=65534(nobody)", "gid=65534(nogroup)",
                                       "groups=65534(nogroup)", "nobody"])

    def test_without_privilege_it_counts_user_code_or_says_why_not(self):
        paranoid = Path("/proc/sys/kernel/perf_event_paranoid")
        self.addCleanup(paranoid.write_text, paranoid.read_text())
        paranoid.write_text("2")
        self.assertGreater(int(stat("-e", "faults", "true", user="nobody")["faults:u"][0]), 0)
        self.assertIn("with sudo", run(*STAT, "-a", "true", user="nobody", status=1).stderr)

    def test_a_pmus_terms_and_aliases(self):
        """The PMU is made up, and has the type of the software events."""
        script = f"""mount -t tmpfs none /sys/bus/event_source/devices
            cd /sys/bus/event_source/devices
            mkdir -p made/format made/events
            echo 1 >made/type
            echo config:1,3-4 >made/format/event
            echo event=1 >made/events/halves
            echo 0.5 >made/events/halves.scale
            echo pairs >made/events/halves.unit
            {STAT[0]} stat -x, -e faults,made/event=1/,halves,made/config=1,event=0/ true
            ! {STAT[0]} stat -e made/event=8/ true"""
        result = run("unshare", "-m", "sh", "-ec", script)
        counts = table(result.stdout)
        self.assertEqual(counts["made/event=1/"][0], counts["faults"][0])
        self.assertEqual(counts["halves"][:2], [f"{int(counts['faults'][0]) / 2:.2f}", "pairs"])
        self.assertIn("made/config=1,event=0/", counts)
        self.assertIn("'event' is at most 0x7", result.stderr)

    def test_list_has_the_kernels_tracepoints(self):
        listed = run(STAT[0], "list", "--raw-dump", "sched:*", "sw").stdout.split()
        available = Path("/sys/kernel/tracing/available_events").read_text().split()
        self.assertCountEqual([name for name in listed if ":" in name],
                              [name for name in available if name.startswith("sched:")])
        self.assertIn("cpu-clock", listed)
