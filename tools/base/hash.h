/* SPDX-License-Identifier: GPL-2.0 */
/* uthash, ending the tool as an x function does if memory runs out. */
#ifndef PAGECACHETOP_HASH_H
#define PAGECACHETOP_HASH_H

#include "base/message.h"

#define uthash_fatal(message)	fail("%s", message)
#include <uthash.h>

/* For the _BYHASHVALUE macros: uthash's own function costs ten times as much. */
static inline unsigned int hash_number(uint64_t number)
{
	return number * 0x9e3779b97f4a7c15ULL >> 32;
}

#endif
