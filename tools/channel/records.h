/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the module's answers in place. */
#ifndef PAGECACHETOP_RECORDS_H
#define PAGECACHETOP_RECORDS_H

#include "../module/protocol.h"
#include "base/util.h"

struct records {
	const char *at, *end;
};

/* @buffer is aligned to 8. */
static inline struct records records_in(const void *buffer, size_t size)
{
	return (struct records){ buffer, (const char *)buffer + size };
}

/*
 * The next record, or NULL at the end or at a damaged one: then @at is short of
 * @end. A record that is returned holds all of its type's struct, its strings
 * end inside it, and a cause is an enum pct_cause.
 */
const struct pct_record *records_try_next(struct records *records);

/* The same, but a damaged record ends the tool. */
const struct pct_record *records_next(struct records *records);

#endif
