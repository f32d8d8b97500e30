# SPDX-License-Identifier: GPL-2.0
"""Small libraries with stubs, aliases and mangled names, and some that pass for interpreters."""

import subprocess
import sys

SOURCE = """
int imported(int);
int _ZN1a1bIiE1cEv(int n) { return imported(n) + 1; }
int alias(int) __attribute__((weak, alias("_ZN1a1bIiE1cEv")));
int _RNvNtCs1234_3app6shapes4area(int n) { return alias(n) * 2; }
int _RNvNtC07_316sapp6shapes4area(void) { return 0; } /* has an empty part */
"""
PYTHON = """
const unsigned long Py_Version = 0x030c00f0;
__thread void *state;
void *PyEval_EvalCode(void) { return state; }
void _PyEval_EvalFrameDefault(void) {}
"""
RUBY = """
const int ruby_api_version[] = { 3, 3, 0 };
long symbols[4] = { 241 };
__thread void *context;
const char *ruby_init_stack(void) { return "<main>"; }
static __attribute__((noinline)) void *loop(void) { return context; }
void *rb_iseq_eval(void) { __asm__(".fill 200, 1, 0x90"); return loop(); }
"""
JVM = """
struct entry { const char *type, *field, *declaration; long is_static, offset; void *address; };
static void *heaps;
static struct entry entries[] = { { "CodeCache", "_heaps", "", 1, 0, &heaps },
                                  { "nmethod", "_compile_id" }, { 0 } };
struct entry *gHotSpotVMStructs = entries;
const char banner[] = "OpenJDK 64-Bit Server VM (17.0.1)";
static __attribute__((constructor)) void first(void) { heaps = entries; }
static __attribute__((constructor)) void fill(void) { *(volatile long *)&entries[1].offset = 304; }
"""

for number, (source, *flags) in enumerate([[SOURCE], [SOURCE, "-s"], [SOURCE, "-m32"], [PYTHON],
                                           [RUBY, "-s"], [JVM, "-s"]]):
    subprocess.run(["gcc", "-O2", "-shared", "-fPIC", "-nostdlib", *flags,
                    "-Wl,-z,noseparate-code,-z,norelro", "-o", f"{sys.argv[1]}/{number}.so",
                    "-xc", "-"], input=source, text=True, check=True)
