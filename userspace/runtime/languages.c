// SPDX-License-Identifier: GPL-2.0
#include "runtime/languages.h"

#include "runtime/hotspot.h"
#include "runtime/python.h"
#include "runtime/ruby.h"
#include "runtime/v8.h"

const struct language_support languages[LANGUAGE_COUNT] = {
	[LANGUAGE_PYTHON] = { "python", "PyEval_EvalCode", python_recipe, python_function, NULL },
	[LANGUAGE_RUBY] = { "ruby", "ruby_init_stack", ruby_recipe, ruby_function, NULL },
	[LANGUAGE_JAVA] = { "jvm", "gHotSpotVMStructs", hotspot_recipe, java_function, NULL },
	[LANGUAGE_JAVASCRIPT] = { "node", "v8dbg_SmiTag", v8_recipe, v8_function, v8_finish },
};
