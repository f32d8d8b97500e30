# SPDX-License-Identifier: GPL-2.0
"""Small libraries with stubs, aliases and mangled names."""

import subprocess
import sys

SOURCE = """
int imported(int);
int _ZN1a1bIiE1cEv(int n) { return imported(n) + 1; }
int alias(int) __attribute__((weak, alias("_ZN1a1bIiE1cEv")));
int _RNvNtCs1234_3app6shapes4area(int n) { return alias(n) * 2; }
int _RNvNtC07_316sapp6shapes4area(void) { return 0; } /* has an empty part */
"""

for number, flags in enumerate([[], ["-s"], ["-m32"]]):
    subprocess.run(["gcc", "-O2", "-shared", "-fPIC", "-nostdlib", *flags,
                    "-Wl,-z,noseparate-code,-z,norelro", "-o", f"{sys.argv[1]}/{number}.so",
                    "-xc", "-"], input=SOURCE, text=True, check=True)
