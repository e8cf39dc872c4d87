/* SPDX-License-Identifier: GPL-2.0 */
/* uthash, ending the tool as an x function does if memory runs out. */
#ifndef PAGECACHETOP_HASH_H
#define PAGECACHETOP_HASH_H

#include "lib/message.h"

#define uthash_fatal(message)	fail("%s", message)
#include <uthash.h>

/* For the _BYHASHVALUE macros: uthash's own function costs ten times as much. */
static inline unsigned int hash_number(uint64_t number)
{
	return number * 0x9e3779b97f4a7c15ULL >> 32;
}

/* Goes on from @hash. With 64 bits, two are as good as never the same by chance. */
static inline uint64_t fingerprint(uint64_t hash, uint64_t number)
{
	hash = ((hash + 1) * 0xd6e8feb86659fd93ULL ^ number) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

/* @text may be NULL. */
static inline uint64_t fingerprint_text(uint64_t hash, const char *text)
{
	for (const char *at = text; at && *at; at++)
		hash = fingerprint(hash, (unsigned char)*at);
	return fingerprint(hash, text ? 0x100 : 0x200);
}

#endif
