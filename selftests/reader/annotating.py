# SPDX-License-Identifier: GPL-2.0
"""A program with a planted hot instruction, for the tests of annotate."""

import re
import subprocess
from pathlib import Path

SOURCE = """unsigned long crunch(unsigned long a, unsigned long b)
{
\tunsigned long sum = a ^ b;
\treturn sum / b; /* \033 planted */
}
void _start(void) { for (;;) ; }
"""


def build(folder: Path, compiler: str, build_id: str = "0123456789abcdef") -> None:
    (folder / "app.c").write_text(SOURCE)
    subprocess.run([*compiler.split(), "-O1", "-g", "-nostdlib", "-o", "app", "app.c",
                    f"-Wl,--build-id=0x{build_id}"], cwd=folder, check=True)


def planted_recording(folder: Path, objdump: str = "objdump") -> str:
    """Nine of ten samples in crunch are at its division, and the other at its start."""
    text = subprocess.run([objdump, "-dF", "--disassemble=crunch", folder / "app"], check=True,
                          text=True, stdout=subprocess.PIPE).stdout
    heading = re.search(r"(\w+) <crunch> \(File Offset: (\w+)\)", text)
    division = re.search(r"(\w+):\t.*\tu?div", text)
    assert heading and division, text
    start, offset = (int(number, 16) for number in heading.groups())
    distance = int(division[1], 16) - start
    return (f"object app file {folder}/app build_id=0123456789abcdef base={start - offset}\n"
            f"sample user=main;crunch={offset}\n"
            f"sample user=main;crunch+{distance}={offset + distance} count=9\n"
            "sample user=main kernel=entry count=5\n")
