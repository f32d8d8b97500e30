/* SPDX-License-Identifier: GPL-2.0 */
/* Gives V8's compiled code its places, from its description. */
#ifndef RUNTIME_V8_CODE_H
#define RUNTIME_V8_CODE_H

#include "runtime/v8.h"

void v8_optimized_code(struct program_function *code,
		       const struct function_description *description,
		       const struct interpreter *interpreter);
void v8_baseline_code(struct program_function *code, const struct function_description *description,
		      const struct interpreter *interpreter);

#endif
