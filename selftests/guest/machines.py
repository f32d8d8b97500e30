# SPDX-License-Identifier: GPL-2.0
"""The architectures that guests can have: their emulators, compilers and root folders."""

import compileall
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from debian import CACHE, TOP, cached, tree

# QEMU 7.2 crashes a guest that patches its own text while its CPUs run in parallel, and
# recent kernels need a recent compiler, so both come from this suite on any host.
TOOLS_SUITE = "trixie"
BUILD_TOOLS = ("bash", "dash", "coreutils", "diffutils", "findutils", "grep", "sed", "gawk",
               "make", "gcc", "libc6-dev", "libelf1t64", "libdw1t64", "libssl3t64", "pahole")
FOREIGN_ROOT = ("busybox-static", "bash", "dash", "coreutils", "grep", "sed", "kmod", "python3",
                "util-linux", "mount", "xz-utils", "libc6-dbg", "libc6-dev", "libdw-dev",
                "libelf-dev", "libzstd-dev", "liblzma-dev", "zlib1g-dev", "libiberty-dev",
                "libncurses-dev", "libdeflate-dev", "libtraceevent-dev", "libcurl4-openssl-dev")


def toolchain(name: str, packages: Sequence[str]) -> list[str]:
    """A prefix that runs a command among these packages."""
    root = tree(name, TOOLS_SUITE, "amd64", packages)
    return [str(TOP / "selftests/guest/enter.sh"), str(root), str(TOP), str(CACHE)]


def compile_python_library(root: Path) -> None:
    """If it is of this Python's version. A slow guest would take minutes over its imports."""
    for library in root.glob(f"usr/lib/python3.{sys.version_info.minor}"):
        compileall.compile_dir(library, stripdir=str(root), prependdir="/", quiet=2)


@dataclass(frozen=True)
class Machine:
    name: str
    debian: str
    kbuild: str
    triplet: str
    qemu_package: str
    qemu: str
    board: str
    cpu: str
    console: str
    bus: str = "pci"
    root_suite: str = TOOLS_SUITE
    # On one host thread, a CPU that spins for another's answer keeps its whole turn of 100 ms.
    needs_parallel_cpus: bool = False
    has_one_cpu: bool = False
    kernel_arguments: tuple[str, ...] = ()
    only_kernel: str = ""  # For an architecture that Debian 13 has no kernel for.

    @property
    def foreign(self) -> bool:
        return self.name != "x86_64"

    @property
    def flavour(self) -> str:
        """How the names of its Debian kernels end."""
        flavours = {"ppc64le": "powerpc64le", "arm": "armmp", "mips64el": "5kc-malta"}
        return flavours.get(self.name, self.debian)

    def emulator(self) -> list[str]:
        """The start of a QEMU command line, run through its own tree's loader."""
        root = tree(self.qemu_package, TOOLS_SUITE, "amd64", [self.qemu_package])
        libraries = root / "usr/lib/x86_64-linux-gnu"
        return [f"{libraries}/ld-linux-x86-64.so.2", "--library-path", str(libraries),
                f"{root}/usr/bin/qemu-system-{self.qemu}",
                "-L", f"{root}/usr/share/qemu", "-L", f"{root}/usr/share/seabios",
                "-machine", self.board, "-cpu", self.cpu]

    def root(self) -> Path:
        """The folder that the guest sees as its root."""
        if not self.foreign:
            return Path("/")
        runtimes = ["ruby", "default-jre-headless"] if self.name == "arm64" else []
        root = tree("root", self.root_suite, self.debian, [*FOREIGN_ROOT, *runtimes])
        cached(f"bytecode-{root.name}", lambda _: compile_python_library(root),
               version=str((root / ".complete").stat().st_mtime))
        return root

    def toolchain(self) -> list[str]:
        """A prefix that runs a command among this architecture's compilers."""
        cross = [f"gcc-{self.triplet}"] if self.foreign else []
        if self.name == "arm64":
            cross += ["gcc-arm-linux-gnueabihf", "libc6-dev-armhf-cross"]
        return toolchain(f"gcc-{self.name}", [*BUILD_TOOLS, *cross])


MACHINES = {machine.name: machine for machine in (
    # A kernel that knows of its hypervisor takes spinlocks without the contention tracepoints.
    Machine("x86_64", "amd64", "x86", "x86_64-linux-gnu", "qemu-system-x86", "x86_64",
            "pc", "max,-hypervisor,-la57", "ttyS0"),
    Machine("arm64", "arm64", "arm64", "aarch64-linux-gnu", "qemu-system-arm", "aarch64",
            "virt,gic-version=3", "max,pauth-impdef=on,sve=off", "ttyAMA0"),
    # Without LPAE, the kernel cannot reach devices above 4 GiB.
    Machine("arm", "armhf", "arm", "arm-linux-gnueabihf", "qemu-system-arm", "arm",
            "virt,highmem=off", "cortex-a15", "ttyAMA0", needs_parallel_cpus=True),
    Machine("riscv64", "riscv64", "riscv", "riscv64-linux-gnu", "qemu-system-riscv", "riscv64",
            "virt", "rv64", "ttyS0", needs_parallel_cpus=True),
    Machine("ppc64le", "ppc64el", "powerpc", "powerpc64le-linux-gnu", "qemu-system-ppc", "ppc64",
            "pseries,x-vof=on,cap-cfpc=broken,cap-sbbc=broken,cap-ibs=broken,cap-ccf-assist=off",
            "power9", "hvc0", root_suite="bookworm"),
    Machine("s390x", "s390x", "s390", "s390x-linux-gnu", "qemu-system-s390x", "s390x",
            "s390-ccw-virtio", "max", "ttysclp0", bus="ccw", root_suite="bookworm"),
    # No board of QEMU's starts a second CPU under one of Debian's kernels for mips64el.
    # Asking 9p for a file's capabilities would fail each exec; init.sh says why.
    Machine("mips64el", "mips64el", "mips", "mips64el-linux-gnuabi64", "qemu-system-mips",
            "mips64el", "malta", "5KEf", "ttyS0", root_suite="bookworm",
            has_one_cpu=True, only_kernel="6.1", kernel_arguments=("no_file_caps",)),
)}
