# SPDX-License-Identifier: GPL-2.0
"""Builds the project for a guest, under build/."""

import shutil
from pathlib import Path

from debian import JOBS, TOP, capture, locked
from kernels import Kernel, kselftest_headers
from machines import Machine

BUILD = TOP / "build"


def make(prefix: list[str], *arguments: str, folder: Path = BUILD) -> None:
    """Builds that write to different folders do not wait for each other."""
    with locked(folder / "lock", f"another build in {folder}"):
        capture(*prefix, "make", "-s", f"-j{JOBS}", "-C", TOP, *arguments, warnings=True)


def modules(machine: Machine, kernel: Kernel, variables: list[str]) -> list[Path]:
    """Builds stackwell.ko with its switches for tests, and the tests' own module."""
    folder = BUILD / f"module-{machine.name}-{kernel.name}"
    # BTF needs the kernel's vmlinux, which no package of headers has.
    variables = ["CONFIG_DEBUG_INFO_BTF_MODULES=", "STACKWELL_TESTING=1", *variables]
    if kernel.name == "5.10":  # Its headers ask for gcc 10.
        variables = ["CC=gcc", *variables]
    if machine.foreign:
        variables = [f"ARCH={machine.kbuild}", f"CROSS_COMPILE={machine.triplet}-",
                     f"CC={machine.triplet}-gcc", *variables]
    make(machine.toolchain() if kernel.needs_toolchain else [], "module", "test-module",
         f"KDIR={kernel.headers}", f"MODULE_BUILD={folder}", *variables, folder=folder)
    return [*folder.glob("*.ko"), *folder.glob("selftests/module/*.ko")]


def programs_folder(machine: Machine) -> Path:
    return BUILD / machine.name if machine.foreign else BUILD


def programs(machine: Machine) -> None:
    """Builds the reader, the kselftests and the workloads."""
    variables = [f"BUILD={programs_folder(machine)}", f"KSELFTEST_DIR={kselftest_headers()}"]
    if machine.foreign:
        variables += [f"CC={machine.triplet}-gcc --sysroot={machine.root()}",
                      f"AR={machine.triplet}-ar"]
    if machine.has_one_cpu:
        variables.append("ONE_CPU=1")
    make(machine.toolchain() if machine.foreign else [], "reader", "selftests", *variables,
         folder=programs_folder(machine))


def released_reader(commit: str) -> None:
    """Builds the reader of an earlier commit, once, as build/release-COMMIT/stackwell."""
    folder = BUILD / f"release-{commit}"
    with locked(BUILD / "lock", f"another build in {BUILD}"):
        if (folder / "stackwell").exists():
            return
        shutil.rmtree(folder, ignore_errors=True)
        source, archive = folder / "source", folder / "source.tar"
        source.mkdir(parents=True)
        capture("git", "-C", TOP, "archive", "-o", archive, commit, "VERSION", "include",
                "userspace")
        capture("tar", "-C", source, "-xf", archive)
        # It builds in half the time of the usual -O2 -g.
        capture("make", "-s", f"-j{JOBS}", "-C", source, "-f", "userspace/Makefile", f"O={folder}",
                "CFLAGS=-Og")
