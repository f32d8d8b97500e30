# SPDX-License-Identifier: GPL-2.0
"""The reader builds and works where servers have older libraries, or other headers."""

import shutil
import tempfile
import unittest
from pathlib import Path

from debian import CACHE, JOBS, TOP, capture, tree

RECORDING = TOP / "selftests/reader/data/version-1.data"
TOOLS = ["bash", "dash", "coreutils", "sed", "gawk"]


class OlderSystems(unittest.TestCase):
    def test_debian_11(self):
        packages = [line for line in (TOP / "scripts/packages/build.txt").read_text().splitlines()
                    if not line.startswith("#") and line != "pahole"]
        root = tree("builder", "bullseye", "amd64", TOOLS + packages)
        inside = [TOP / "selftests/guest/enter.sh", root, TOP, CACHE]
        built = TOP / "build/bullseye"
        capture(*inside, "make", f"-j{JOBS}", "-C", TOP, "reader", f"BUILD={built}", "CC=gcc",
                "CFLAGS=-O2 -Werror")
        report = ["report", "--children", "-i", RECORDING]
        self.assertEqual(capture(*inside, built / "reader/stackwell", *report),
                         capture(TOP / "build/reader/stackwell", *report))

    def test_dnf_is_told_its_own_names(self):
        with tempfile.TemporaryDirectory() as programs:
            for name in ("awk", "dirname", "sed", "uname"):
                Path(programs, name).symlink_to(shutil.which(name))
            Path(programs, "dnf").symlink_to(shutil.which("false"))
            said = capture("sh", "-c", f"PATH={programs} {TOP}/scripts/install-packages.sh "
                           "--kernel-headers /nowhere build install 2>&1")
        self.assertRegex(said, r"sudo dnf install gcc make glibc-devel .* dkms kmod kernel-devel-")
        self.assertNotRegex(said, r"-dev\b")

    def test_red_hats_place_for_libibertys_headers(self):
        with tempfile.TemporaryDirectory() as headers:
            shutil.copytree("/usr/include/libiberty", headers, dirs_exist_ok=True)
            capture("unshare", "--map-root-user", "--mount", "sh", "-ec", f"""
                mount -t tmpfs none /usr/include/libiberty
                make -C {TOP} -f userspace/Makefile O={headers} CPPFLAGS='-isystem {headers}' \\
                    {headers}/symbols/demangle.o""")
            self.assertTrue(Path(headers, "symbols/demangle.o").exists())
