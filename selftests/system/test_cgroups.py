# SPDX-License-Identifier: GPL-2.0
"""Samples have their cgroups, and -G finds those by the names that people know."""

from collections import Counter
from pathlib import Path

from support import STACKWELL, RecordTest, run

ROOT = Path("/sys/fs/cgroup")
GROUPS = ["/test.slice/shop.service", "/test.slice/cart.service", "/test.slice/cart.service/a,b"]
WRITES = "-e syscalls:sys_enter_write --filter count==7"


def write_in(group, count):
    return f"echo 0 >{ROOT}{group}/cgroup.procs; " + "printf 1234567 >/dev/null; " * count


class Cgroups(RecordTest):
    def setUp(self):
        super().setUp()
        for group in ("/test.slice", *GROUPS):
            Path(f"{ROOT}{group}").mkdir()
            self.addCleanup(Path(f"{ROOT}{group}").rmdir)

    def writes(self, options, script):
        self.record(f"{WRITES} {options}", "bash", "-ec", script)
        counts = Counter()
        for stack, count in self.folded("--sort", "cgroup"):
            counts[stack.partition(";")[0]] += count
        return counts

    def test_a_cgroup_that_is_gone_before_its_samples_are_read_has_its_name(self):
        script = (f"kill -STOP $PPID; mkdir {ROOT}/brief; {write_in('/brief', 2)}"
                  f"{write_in('', 3)} rmdir {ROOT}/brief; kill -CONT $PPID")
        self.assertEqual(self.writes("", script), {"/brief": 2, "/": 3})

    def test_a_list_of_bare_names_and_paths(self):
        script = "".join(write_in(group, 1 << i) for i, group in enumerate([*GROUPS, ""]))
        self.assertEqual(self.writes(f"-G shop,cart.service -G {ROOT}{GROUPS[0]}", script),
                         {GROUPS[0]: 1, GROUPS[1]: 2, GROUPS[2]: 4})
        self.assertEqual(self.writes(f"-G {GROUPS[2]}", script), {GROUPS[2]: 4})
        (ROOT / "cgroup.subtree_control").write_text("+memory")
        counted = run(STACKWELL, "stat", "-x,", *WRITES.split(), "-G", "shop,test,cart", "--",
                      "bash", "-ec", script).stdout
        self.assertRegex(counted, "^7,")

    def test_what_is_said_of_version_1(self):
        def refusal(script):
            return run("unshare", "--mount", "sh", "-ec", script, status=2).stderr

        (self.folder / "v1").mkdir()
        mount = f"mount -t cgroup -o none,name=test none {self.folder}/v1"
        self.assertIn("is a cgroup v1",
                      refusal(f"{mount}; {STACKWELL} record -G {self.folder}/v1"))
        said = refusal(f"{mount}; umount {ROOT}; {STACKWELL} record -G shop")
        self.assertIn("has only cgroup v1", said)
        self.assertNotIn("mount", said)
