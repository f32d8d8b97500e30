# SPDX-License-Identifier: GPL-2.0
"""The archive that a guest starts from: busybox, the init scripts and kernel modules."""

import lzma
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from debian import capture, tree
from kernels import Kernel
from machines import TOOLS_SUITE, Machine

HERE = Path(__file__).parent
BOOT_MODULES = ("virtio_pci", "virtio_ccw", "9pnet_virtio", "9p", "overlay")
# ext4 asks for its checksum by name when it mounts, so modules.dep does not list that.
TEST_MODULES = ("brd", "loop", "fuse", "ext4", "crc32c_generic")


def copy_modules(kernel: Kernel, names: Sequence[str], stage: Path) -> list[str]:
    """Copies those of the modules that are not built in. Returns their paths in loading order."""
    home = Path("lib/modules") / kernel.release
    paths: dict[str, None] = {}
    table = {}
    for line in (kernel.root / home / "modules.dep").read_text().splitlines():
        module, *needs = line.replace(":", "").split()
        table[Path(module).name.partition(".")[0]] = [*reversed(needs), module]
    for module in (module for name in names for module in table.get(name, ())):
        data = (kernel.root / home / module).read_bytes()
        path = home / module.removesuffix(".xz")
        (stage / path).parent.mkdir(parents=True, exist_ok=True)
        (stage / path).write_bytes(lzma.decompress(data) if module.endswith(".xz") else data)
        paths[f"/{path}"] = None
    return list(paths)


def write(archive: Path, machine: Machine, kernel: Kernel, modules: Sequence[Path],
          settings: dict[str, str]) -> None:
    """Packs an initramfs in which modprobe finds `modules`, with `settings` exported."""
    stage = archive.with_suffix(".stage")
    home = stage / "lib/modules" / kernel.release
    (home / "extra").mkdir(parents=True)
    (stage / "bin").mkdir()
    suite = machine.root_suite if machine.only_kernel else TOOLS_SUITE
    busybox = tree("busybox", suite, machine.debian, ["busybox-static"]) / "bin/busybox"
    shutil.copy(busybox, stage / "bin")
    shutil.copy(HERE / "init.sh", stage / "init")
    shutil.copy(HERE / "main.sh", stage)

    boot_modules = copy_modules(kernel, BOOT_MODULES, stage)
    copy_modules(kernel, TEST_MODULES, stage)
    for module in modules:
        shutil.copy(module, home / "extra")
    if modules and not machine.foreign:  # Tests load it often, and it is mostly debug information.
        capture("strip", "--strip-debug", home / "extra/stackwell.ko")
    for name in ("modules.order", "modules.builtin", "modules.builtin.modinfo"):
        shutil.copy(kernel.root / "lib/modules" / kernel.release / name, home)
    capture("depmod", "-b", stage, kernel.release)

    (stage / "settings").write_text("".join(
        f"export {name}={shlex.quote(value)}\n"
        for name, value in (settings | {"BOOT_MODULES": " ".join(boot_modules)}).items()))
    capture("sh", "-c", 'find . | "$0" cpio -o -H newc -R 0:0 >"$1"',
            tree("busybox", TOOLS_SUITE, "amd64", ["busybox-static"]) / "bin/busybox", archive,
            cwd=stage)
