# SPDX-License-Identifier: GPL-2.0
"""A fixed amount of work that is nearly all in the standard library's Python code."""

import ast
import difflib
import sys
import textwrap

text = open(textwrap.__file__).read()
for _ in range(int(sys.argv[1])):
    again = ast.unparse(ast.parse(text))
    list(difflib.ndiff(text.splitlines()[:60], again.splitlines()[:60]))
    textwrap.fill(text)
