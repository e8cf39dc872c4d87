/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_RECORDS_H
#define _PCT_RECORDS_H

#include "protocol.h"

/*
 * The buffer of the task that made a request. Writing to it can fault and sleep,
 * so no lock that another task needs may be held. Once it is full, @used goes on
 * counting, to tell how much would have been enough.
 */
struct pct_answer {
	char __user *buffer;
	u64 size;
	u64 used;
};

int pct_answer_put(struct pct_answer *answer, enum pct_record_type type,
		   struct pct_record *record, size_t fixed_size,
		   const char *name, size_t name_len);
int pct_answer_walk(struct pct_walk_request *request);

#endif /* _PCT_RECORDS_H */
