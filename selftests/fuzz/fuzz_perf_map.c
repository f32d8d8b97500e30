// SPDX-License-Identifier: GPL-2.0
#include "jit_entries.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return check_entries(perf_map_read, data, size);
}
