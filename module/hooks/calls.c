// SPDX-License-Identifier: GPL-2.0
/*
 * The table of struct pct_call. Nothing is ever freed from it: a new thread
 * takes the entry in its set that has been idle for longest.
 */
#include <linux/hash.h>
#include <linux/jiffies.h>
#include <linux/log2.h>
#include <linux/sched.h>

#include "count/rows.h"
#include "hooks/calls.h"
#include "lib/alloc.h"
#include "limits.h"

#define WAYS		8
#define SET_BITS	ilog2(PCT_CALLS_MAX / WAYS)

/* The owners share a cache line that is only read, once they have settled. */
struct call_set {
	struct task_struct *owners[WAYS];
	struct {
		struct pct_call call;
	} ____cacheline_aligned ways[WAYS];
};

#define TABLE_BYTES	(sizeof(struct call_set) << SET_BITS)

static struct call_set *sets __read_mostly;

int pct_calls_create(void)
{
	sets = pct_zalloc(TABLE_BYTES, PCT_MEM_CALLS);
	return sets ? 0 : -ENOMEM;
}

void pct_calls_destroy(void)
{
	pct_free(sets, TABLE_BYTES, PCT_MEM_CALLS);
	sets = NULL;
}

static struct call_set *current_set(void)
{
	return &sets[hash_ptr(current, SET_BITS)];
}

static void reset(struct pct_call *call)
{
	*call = (struct pct_call){ .start_time = current->start_time };
}

/* The current thread's entry, or NULL if it has none or this is an interrupt. */
struct pct_call *pct_call_find(void)
{
	struct call_set *set = current_set();
	unsigned int i;

	if (!in_task())
		return NULL;
	for (i = 0; i < WAYS; i++) {
		const struct task_struct *owner = READ_ONCE(set->owners[i]);
		struct pct_call *call = &set->ways[i].call;

		/* A set fills from its start, and never empties. */
		if (!owner)
			break;
		if (owner != current)
			continue;
		/* An earlier thread had the same task_struct. */
		if (unlikely(call->start_time != current->start_time))
			reset(call);
		return call;
	}
	return NULL;
}

static unsigned int idlest(const struct call_set *set)
{
	unsigned int i, best = 0;

	for (i = 0; i < WAYS; i++) {
		if (!READ_ONCE(set->owners[i]))
			return i;
		if (time_before(set->ways[i].call.last_used, set->ways[best].call.last_used))
			best = i;
	}
	return best;
}

/*
 * The current thread's entry, made if need be. If a full set takes one from a
 * thread that is using it, counts can be off, but no memory is harmed.
 */
struct pct_call *pct_call_get(void)
{
	struct call_set *set = current_set();
	struct pct_call *call = pct_call_find();

	while (!call) {
		unsigned int i = idlest(set);
		struct task_struct *owner = READ_ONCE(set->owners[i]);

		if (cmpxchg(&set->owners[i], owner, current) != owner)
			continue;
		call = &set->ways[i].call;
		if (call->reclaim.folio ||
		    (call->awaited.mapping && time_before(jiffies, call->last_used + HZ)))
			atomic_long_inc(&pct_doubtful);
		reset(call);
	}
	call->last_used = jiffies;
	return call;
}
