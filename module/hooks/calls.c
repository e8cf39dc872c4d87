// SPDX-License-Identifier: GPL-2.0
/*
 * A set-associative table of struct pct_call. Entries are never freed: a new thread takes over
 * the least recently used entry of its set, preferring one whose thread is not waiting.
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

/* The owners share a cache line, which is read-only in the steady state. */
struct call_set {
	struct task_struct *owners[WAYS];
	struct {
		struct pct_call call;
	} ____cacheline_aligned ways[WAYS];
};

#define TABLE_BYTES	(sizeof(struct call_set) << SET_BITS)

static struct call_set *sets __read_mostly;
DEFINE_PER_CPU(struct pct_call *, pct_last_call);

int pct_calls_create(void)
{
	unsigned int cpu;

	sets = pct_zalloc(TABLE_BYTES, PCT_MEM_CALLS);
	if (!sets)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		per_cpu(pct_last_call, cpu) = &sets->ways[0].call;
	return 0;
}

void pct_calls_destroy(void)
{
	pct_free(sets, TABLE_BYTES, PCT_MEM_CALLS);
	sets = NULL;
}

static __always_inline struct call_set *set_of(const struct task_struct *task)
{
	return &sets[hash_ptr(task, SET_BITS)];
}

static noinline void reset(struct pct_call *call, const struct task_struct *task)
{
	*call = (struct pct_call){ .task = task, .start_time = task->start_time };
}

/* The entry may belong to an earlier thread that had the same task_struct address. */
static __always_inline struct pct_call *find_address(const struct task_struct *task)
{
	struct call_set *set = set_of(task);
	unsigned int i;

	for (i = 0; i < WAYS; i++) {
		const struct task_struct *owner = READ_ONCE(set->owners[i]);

		if (owner == task)
			return &set->ways[i].call;
		/* A set fills from its start, and never empties. */
		if (!owner)
			break;
	}
	return NULL;
}

static __always_inline struct pct_call *find(const struct task_struct *task)
{
	struct pct_call *call = find_address(task);

	if (call && unlikely(call->start_time != task->start_time))
		reset(call, task);
	return call;
}

/* No thread exits during a wait, so the entry of an earlier thread never matches. */
struct pct_call *pct_call_find_asleep(const struct task_struct *task)
{
	struct pct_call *call = find_address(task);

	return call && READ_ONCE(call->sleep.cause) ? call : NULL;
}

/* The current thread's entry, or NULL if it has none or this is an interrupt. */
struct pct_call *pct_call_find(void)
{
	struct pct_call *call = in_task() ? find(current) : NULL;

	if (call)
		this_cpu_write(pct_last_call, call);
	return call;
}

struct pct_call *pct_call_find_of(const struct task_struct *task)
{
	return find(task);
}

static bool is_better_victim(const struct pct_call *call, const struct pct_call *other)
{
	if (!READ_ONCE(call->sleep.cause) != !READ_ONCE(other->sleep.cause))
		return READ_ONCE(other->sleep.cause);
	return time_before(call->last_used, other->last_used);
}

static unsigned int pick_victim(const struct call_set *set)
{
	unsigned int i, best = 0;

	for (i = 0; i < WAYS; i++) {
		if (!READ_ONCE(set->owners[i]))
			return i;
		if (is_better_victim(&set->ways[i].call, &set->ways[best].call))
			best = i;
	}
	return best;
}

/* Evicting an entry that is in use can make counts wrong, but cannot corrupt memory. */
static noinline struct pct_call *take(struct task_struct *task)
{
	struct call_set *set = set_of(task);
	struct task_struct *owner;
	struct pct_call *call;
	unsigned int i;

	do {
		i = pick_victim(set);
		owner = READ_ONCE(set->owners[i]);
	} while (cmpxchg(&set->owners[i], owner, task) != owner);
	call = &set->ways[i].call;
	if (call->reclaim.folio ||
	    (call->missed.mapping && time_before(jiffies, call->last_used + HZ)))
		atomic_long_inc(&pct_doubtful);
	if (call->sleep.cause)
		atomic_long_inc(&pct_lost_sleeps);
	reset(call, task);
	return call;
}

static __always_inline struct pct_call *get(struct task_struct *task)
{
	struct pct_call *call = find(task) ?: take(task);

	call->last_used = jiffies;
	return call;
}

/* The current thread's entry, created if necessary. Needs task context. */
struct pct_call *pct_call_get(void)
{
	struct pct_call *call = get(current);

	this_cpu_write(pct_last_call, call);
	return call;
}

struct pct_call *pct_call_get_of(struct task_struct *task)
{
	return get(task);
}
