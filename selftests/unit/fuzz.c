// SPDX-License-Identifier: GPL-2.0
/* The libFuzzer target. Every parser gets every input. */
#include "properties.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	hold_numbers(data, size);
	hold_records(data, size);
	hold_baseline(data, size);
	hold_catalog(data, size);
	hold_text(data, size);
	return 0;
}
