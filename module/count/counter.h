/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_COUNTER_H
#define _PCT_COUNTER_H

#include <linux/wait.h>

#include "protocol.h"

struct pct_counter;
struct pct_interval;

/* Called for an interval that no hook uses any more, after its records are written. */
typedef int (*pct_flush_fn)(void *arg, const struct pct_interval *old,
			    struct pct_flush_request *request);

/* The caller serializes these for each counter, except pct_counter_half_full(). */
struct pct_counter *pct_counter_create(const struct pct_start_request *request,
				       wait_queue_head_t *waiters);
void pct_counter_start(struct pct_counter *counter);
int pct_counter_flush(struct pct_counter *counter, struct pct_flush_request *request,
		      pct_flush_fn fn, void *arg);
/* Returns once no hook uses the counter. */
void pct_counter_stop(struct pct_counter *counter);
void pct_counter_destroy(struct pct_counter *counter);
bool pct_counter_half_full(const struct pct_counter *counter);

#endif /* _PCT_COUNTER_H */
