# SPDX-License-Identifier: GPL-2.0
"""Against the real headers of a kernel that cannot have the module, the build says why."""

import tempfile
import unittest

import kernels
from debian import TOP, Archive, Failure, cached, capture


def headers(suite, architecture, pattern):
    def unpack(root):
        archive = Archive(suite, architecture)
        package = archive.kernel_packages(f"linux-headers-{pattern}")[0]
        needs = archive.dependencies(package)
        archive.unpack([package, *(name for name in needs if name.endswith("-common"))], root)
        Archive(suite, "amd64").unpack([name for name in needs if "kbuild" in name], root)
        kernels.relocate_headers(root, package.removeprefix("linux-headers-"))

    root = cached(f"headers-{suite}-{architecture}", unpack)
    return next(folder for folder in root.glob("usr/src/linux-headers-*")
                if not folder.name.endswith("-common"))


class UnsupportedTest(unittest.TestCase):
    def assert_refused(self, kdir, message, *variables):
        with tempfile.TemporaryDirectory() as build, self.assertRaisesRegex(Failure, message):
            capture("make", "-C", TOP, "module", f"KDIR={kdir}", f"BUILD={build}", "CC=gcc",
                    *variables)

    def test_an_architecture_without_a_port(self):
        self.assert_refused(headers("bookworm", "i386", r"6\.1\.0-\d+-686-pae"),
                            "no unwinder for this architecture")

    def test_a_kernel_before_5_10(self):
        """Debian has no such headers any more, so those of 5.10 give another number."""
        self.assert_refused(headers("bullseye", "amd64", r"5\.10\.0-\d+-amd64"),
                            r"Linux 5\.4 is too old; the module needs 5\.10", "PATCHLEVEL=4")
