# SPDX-License-Identifier: GPL-2.0
"""The kernels that guests boot: Debian's, and two built from Debian's source."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import headers
from debian import JOBS, TOP, Archive, Failure, cached, capture, digest, say
from machines import TOOLS_SUITE, Machine

SOURCE_PACKAGE = "linux-source-6.12"
DEBUG_CONFIG = TOP / "selftests/guest/debug.config"
# The debug kernel's own checkers run at every lock and allocation. Checking their accesses too
# would take most of a guest's time.
UNCHECKED = ("lockdep", "unwind_orc", "stacktrace", "extable", "kmemleak", "debugobjects",
             "smp_processor_id", "trace_preemptirq")
# The fp kernel is the debug kernel without its checkers, and with Ubuntu's unwinder and prologues.
AS_UBUNTU = """CONFIG_UNWINDER_FRAME_POINTER=y
CONFIG_DEBUG_FS=y
CONFIG_FUNCTION_TRACER=y
CONFIG_DYNAMIC_FTRACE=y
CONFIG_CPU_MITIGATIONS=y
CONFIG_MITIGATION_RETPOLINE=y
CONFIG_MITIGATION_RETHUNK=y"""

# Name: suite, and a pattern for the release less its architecture.
DEBIAN_KERNELS = {
    "5.10": ("bullseye", r"5\.10\.0-\d+"),
    "6.1": ("bookworm", r"6\.1\.0-\d+"),
    "6.12": ("bookworm", r"6\.12\.\d+\+deb\d+"),
    "6.18": ("trixie-backports", r"6\.18\.\d+\+deb\d+"),
    "newest": ("trixie-backports", r"\d+\.\d+(\.\d+)?\+deb\d+"),
    "rt": ("bookworm", r"6\.12\.\d+\+deb\d+-rt"),
}
BUILT = ["debug", "fp"]
OF_X86 = [*DEBIAN_KERNELS, *BUILT]
# arm's 6.12 with its other kind of page tables.
DEBIAN_KERNELS["lpae"] = (TOOLS_SUITE, DEBIAN_KERNELS["6.12"][1])
NAMES = [*OF_X86, "lpae"]


@dataclass(frozen=True)
class Kernel:
    name: str
    release: str
    image: Path
    headers: Path
    root: Path  # Holds lib/modules/RELEASE.
    needs_toolchain: bool  # The host's compiler is too old, or for another architecture.


def index_modules(root: Path, release: str) -> None:
    """Drops the drivers that no guest has a device for: depmod would decompress thousands."""
    modules = root / "lib/modules" / release / "kernel"
    for folder in (*modules.glob("sound/"), *modules.glob("drivers/*/")):
        if folder.name not in ("block", "s390", "virtio"):
            shutil.rmtree(folder)
    capture("depmod", "-b", root, release)


def relocate_headers(root: Path, release: str) -> None:
    makefile = root / f"usr/src/linux-headers-{release}/Makefile"
    makefile.write_text(re.sub(r"(?<=[ =])/usr/src/", f"{root}/usr/src/", makefile.read_text()))


def unpack_release(suite: str, release: str, machine: Machine, root: Path) -> None:
    archive = Archive(suite, machine.debian)
    packages = set(archive.kernel_packages(f"linux-(image|headers)-{re.escape(release)}"))
    # Which packages make up a kernel changes between releases; all have a version in their name.
    for package in list(packages):
        packages.update(name for name in archive.dependencies(package)
                        if re.match(r"linux-[a-z]+-\d", name))
    if f"linux-headers-{release}" in packages:
        tools = sorted(name for name in packages if name.startswith("linux-kbuild"))
        archive.unpack(sorted(packages.difference(tools)), root)
        Archive(suite, "amd64").unpack(tools, root)
        relocate_headers(root, release)
    else:
        archive.unpack([f"linux-image-{release}"], root)
        headers.rebuild(archive, release, root)
    index_modules(root, release)


def unpack_kernel(suite: str, pattern: str, machine: Machine, root: Path) -> None:
    """Unpacks the newest match that the mirror has: its index can be ahead of its files."""
    archive = Archive(suite, machine.debian)
    for image in archive.kernel_packages(f"linux-image-{pattern}")[:3]:
        try:
            return unpack_release(suite, image.removeprefix("linux-image-"), machine, root)
        except Failure as failure:
            if "404  Not Found" not in str(failure):
                raise
            say(f"the mirror lists {image}, but lacks a file of it")
    raise Failure(f"{suite} has no kernel like {pattern}")


def debian_kernel(name: str, machine: Machine) -> Kernel:
    suite, pattern = DEBIAN_KERNELS[name]
    if machine.foreign and name == "6.12":
        suite = TOOLS_SUITE
    pattern += f"-{machine.flavour}" + "-lpae" * (name == "lpae")
    root = cached(f"linux-{name}-{machine.name}",
                  lambda folder: unpack_kernel(suite, pattern, machine, folder))
    release = next((root / "lib/modules").iterdir()).name
    images = [*root.glob("boot/vmlinu[xz]-*"), *root.glob("lib/modules/*/vmlinu[xz]*")]
    return Kernel(name, release, images[0], root / f"usr/src/linux-headers-{release}", root,
                  needs_toolchain=machine.foreign or suite not in ("bullseye", "bookworm"))


def source_tarball() -> Path:
    root = cached(SOURCE_PACKAGE,
                  lambda folder: Archive("bookworm", "amd64").unpack([SOURCE_PACKAGE], folder))
    return root / f"usr/src/{SOURCE_PACKAGE}.tar.xz"


def kselftest_headers() -> Path:
    """A folder with kselftest_harness.h, which Debian ships only in the kernel's source."""
    def extract(folder: Path) -> None:
        capture("tar", "-C", folder, "-xf", source_tarball(), "--use-compress-program=xz -T0",
                "--strip-components=4", *(f"{SOURCE_PACKAGE}/tools/testing/selftests/{name}"
                                          for name in ("kselftest.h", "kselftest_harness.h")))
    return cached("kselftest", extract)


def build_kernel(name: str, config: str, root: Path) -> None:
    """Builds in a source folder that is kept, so a changed or interrupted build carries on."""
    say(f"building the {name} kernel, once; this takes up to 25 minutes on two cores")
    source = source_of(name)
    make = ["make", "-s", "-C", str(source), f"-j{JOBS}",
            *(f"{tool}_SANITIZE_{file}.o=n" for tool in ("KASAN", "UBSAN") for file in UNCHECKED)]
    (source / "wanted.config").write_text(config)
    capture(*make, "KCONFIG_ALLCONFIG=wanted.config", "allnoconfig")
    wanted = {line for line in config.splitlines() if line.startswith("CONFIG")}
    if missing := wanted.difference((source / ".config").read_text().splitlines()):
        raise Failure(f"the {name} kernel's configuration lacks {', '.join(sorted(missing))}")
    capture(*make, "bzImage", "modules")
    capture(*make, f"INSTALL_MOD_PATH={root}", "modules_install")


def source_of(name: str) -> Path:
    def extract(folder: Path) -> None:
        capture("tar", "-C", folder, "-xf", source_tarball(), "--strip-components=1")
    return cached(f"linux-{name}-source", extract)


def built_kernel(name: str, machine: Machine) -> Kernel:
    if machine.foreign:
        raise Failure(f"the {name} kernel is built for x86_64 only")
    config = DEBUG_CONFIG.read_text()
    if name == "fp":
        config = config.partition("# What catches bugs")[0].replace("CONFIG_UNWINDER_ORC=y",
                                                                    AS_UBUNTU)
    root = cached(f"linux-{name}", lambda folder: build_kernel(name, config, folder),
                  version=digest(config + " ".join(UNCHECKED)))
    source = source_of(name)
    release = next((root / "lib/modules").iterdir()).name
    return Kernel(name, release, source / "arch/x86/boot/bzImage", source, root,
                  needs_toolchain=False)


def find(name: str, machine: Machine) -> Kernel:
    return (debian_kernel if name in DEBIAN_KERNELS else built_kernel)(name, machine)
