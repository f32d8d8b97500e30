# SPDX-License-Identifier: GPL-2.0
"""Makes the headers of an x86-64 kernel again, from its source package and its image.

Backports drops a kernel's headers soon after the next series comes, but keeps those two."""

import struct
import subprocess
from pathlib import Path

from debian import JOBS, Archive, capture
from machines import BUILD_TOOLS, toolchain

KERNEL_TOOLS = (*BUILD_TOOLS, "bc", "bison", "flex", "libdw-dev", "libelf-dev", "libssl-dev",
                "perl", "pkgconf", "python3")
SECTOR = 512


def decompress(image: bytes) -> bytes:
    """The ELF file inside a bzImage. See the kernel's Documentation/arch/x86/boot.rst."""
    offset, length = struct.unpack_from("<II", image, 0x248)
    start = (image[0x1f1] + 1) * SECTOR + offset
    payload = image[start:start + length - 4]  # Its last word is the size once unpacked.
    return subprocess.run(["zstd", "-d"], input=payload, capture_output=True, check=True).stdout


def string_at(data: bytes, offset: int) -> str:
    return data[offset:data.index(0, offset)].decode()


def sections(elf: bytes) -> dict[str, tuple[int, bytes]]:
    """Each section's address and contents."""
    table, entry_size, count, names = struct.unpack_from("<Q10xHHH", elf, 0x28)
    rows = [struct.unpack_from("<I12xQQQ", elf, table + i * entry_size) for i in range(count)]
    return {string_at(elf, rows[names][2] + name): (address, elf[offset:offset + size])
            for name, address, offset, size in rows}


def exported_symbols(image: Path) -> str:
    """The text of Module.symvers, for a kernel without CONFIG_MODVERSIONS."""
    found = sections(decompress(image.read_bytes()))
    strings_address, strings = found["__ksymtab_strings"]
    lines = []
    for suffix in ("", "_gpl"):
        address, table = found[f"__ksymtab{suffix}"]
        for i, entry in enumerate(struct.iter_unpack("<3i", table)):
            # An entry's three fields are offsets from themselves.
            name, namespace = (
                string_at(strings, address + 12 * i + 4 * field + entry[field] - strings_address)
                for field in (1, 2))
            lines.append(f"0x0\t{name}\tvmlinux\tEXPORT_SYMBOL{suffix.upper()}\t{namespace}\n")
    return "".join(lines)


def rebuild(archive: Archive, release: str, root: Path) -> None:
    """Adds the headers to a folder in which the image's package is unpacked."""
    folder = root / f"usr/src/linux-headers-{release}"
    archive.unpack_source("linux", archive.field(f"linux-image-{release}", "Version"), folder)
    (folder / ".config").write_bytes((root / f"boot/config-{release}").read_bytes())
    capture(*toolchain("kernel-tools", KERNEL_TOOLS), "make", "-C", folder, f"-j{JOBS}",
            f"KERNELRELEASE={release}", "olddefconfig", "modules_prepare")
    (folder / "Module.symvers").write_text(exported_symbols(root / f"boot/vmlinuz-{release}"))
