# SPDX-License-Identifier: GPL-2.0
"""Files of other architectures and other compilers, named on this machine."""

import re
import sys
import tempfile
from pathlib import Path

from naming import (AT_MARK, C_PROGRAM, FETCH, GO_FUNCTIONS, GO_PROGRAM, NamingCase, Program, dump,
                    run)

sys.path.insert(0, str(FETCH.parent))
from debian import CACHE  # noqa: E402
from machines import MACHINES  # noqa: E402

FREESTANDING = C_PROGRAM.replace("#include <stdio.h>", "int puts(const char *);").replace(
    "noipa", "noinline").replace("mark: nop", "mark: nop; .long 0")


class Toolchains(NamingCase):
    def check(self, app, stub=None):
        """The label stands before data, which on Arm has a mapping symbol of its own."""
        self.record(app, [app["mark"], app["mark"] + 5, app["main"] & ~1, *[stub] * bool(stub)])
        result = dump(self.recording, "--inline", "--lines")
        self.assertEqual(result.places(), AT_MARK)
        self.assertEqual(result.names,
                         ["private_work", "private_work", "main", *["puts@plt"] * bool(stub)])
        self.assertEqual(self.messages + result.messages, [])

    def test_gcc_for_every_architecture(self):
        # The cross compilers see the cache, but not /tmp.
        self.dir = Path(self.enterContext(tempfile.TemporaryDirectory(dir=CACHE)))
        hardened = ["-mbranch-protection=standard", "-Wl,-z,force-bti,-z,pac-plt"]
        for name, flags in (("arm64", []), ("arm64", hardened), ("riscv64", []), ("ppc64le", []),
                            ("s390x", [])):
            with self.subTest(name, flags=flags):
                machine, path = MACHINES[name], self.dir / "app"
                source = FREESTANDING.replace("nop;", "nopr %%r0;") if name == "s390x" else None
                run(*machine.toolchain(), f"{machine.triplet}-gcc", "-O2", "-g", "-shared", "-fPIC",
                    "-nostdlib", "-fasynchronous-unwind-tables", *flags, "-o", path,
                    self.write("app.c", source or FREESTANDING))
                code = run(*machine.toolchain(), f"{machine.triplet}-objdump", "-d", path)
                stub = re.search(r"(\w+) <(?:puts@plt|\w+\.plt_call\.puts)>:", code)[1]
                app = Program(path)
                self.check(app, int(stub, 16) + 8)
                run(*machine.toolchain(), f"{machine.triplet}-strip", path)
                self.assertEqual(self.names(app, [app["mark"]]), [f"app+{app['private_work']:#x}"])

    def test_clang_and_lld(self):
        for target in "x86_64-linux-gnu", "aarch64-linux-gnu", "armv7-linux-gnueabihf", \
                "thumbv7-linux-gnueabihf":
            with self.subTest(target):
                app = self.build(f"--target={target}", "-fuse-ld=lld", "-shared", "-nostdlib",
                                 "-fPIC", "-fvisibility=protected", compiler="clang",
                                 source=FREESTANDING.replace("int puts(", '__attribute__(('
                                                             'visibility("default"))) int puts('))
                # The only stub is the last 16 bytes of its section.
                offset, size = app.section(".plt")
                first_offset, first_address, _ = app.segments[0]
                self.check(app, offset + size - 12 - first_offset + first_address)

    def test_go_old_and_new_with_other_linkers(self):
        newest = Path(run(FETCH, "conda", "go").strip(), "bin", "go")
        with_c = GO_PROGRAM.replace('import "os"', 'import "C"\nimport "os"')
        external = "-linkmode=external"
        for go, source, mode, linking, architecture in (
                ("go", with_c, "exe", external, "amd64"), ("go", GO_PROGRAM, "exe", "", "s390x"),
                (newest, GO_PROGRAM, "exe", "", "amd64"),
                (newest, with_c, "pie", f"{external} -extldflags=-fuse-ld=lld", "amd64")):
            with self.subTest(go=go, mode=mode, linking=linking, architecture=architecture):
                for name, strip in ("whole", ""), ("app", "-s"):
                    run(go, "build", f"-buildmode={mode}", f"-ldflags={strip} {linking}",
                        "-o", self.dir / name, self.write("app.go", source),
                        GOARCH=architecture, CGO_ENABLED=f"{source == with_c:d}", CC="gcc")
                whole, app = Program(self.dir / "whole"), Program(self.dir / "app")
                self.assertNotIn("main.main", app.symbols)
                addresses = [*map(whole.__getitem__, GO_FUNCTIONS),
                             *(whole.end(name) - 1 for name in GO_FUNCTIONS)]
                self.assertEqual(self.names(app, addresses), GO_FUNCTIONS * 2)
