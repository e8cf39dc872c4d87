/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_CALLS_H
#define _PCT_CALLS_H

#include <linux/percpu.h>
#include <linux/sched.h>

#include "count/waits.h"

struct address_space;
struct file;
struct folio;

#define PCT_NO_LIMIT	(-1)

/* The file of a call that may come to wait. */
struct pct_wait_context {
	struct pct_file_key file;
	/* Of the read, write or fault. It changes when that is over. */
	u32 serial;
	bool ino_ambiguous;
	bool waited;
	/* It was taken from the system call, before any hook saw the file. */
	bool early;
};

/*
 * What a thread was last seen doing. The hooks fire when a function is entered,
 * never when it returns, so this is how one tells the next.
 *
 * It goes by the thread, which may be preempted or moved between two hooks, and
 * lasts for one attachment. Only that thread touches it, and never from an
 * interrupt, but while it sleeps. No reference is held: the pointers are compared,
 * never followed.
 */
struct pct_call {
	const struct task_struct *task;
	u64 start_time;
	unsigned long last_used;

	/* Pages that it asked for and found absent, and is about to read in. */
	struct {
		const struct address_space *mapping;
		pgoff_t first, last;
		/* The read cannot wait, so they are not counted until they come. */
		bool uncounted;
	} missed;

	/* Set when it prefetches from this mapping, and cleared when it reads ahead there. */
	const struct address_space *prefetching;

	/* Pages that its write found absent, where they may never be made dirty. */
	struct {
		const struct address_space *mapping;
		pgoff_t first, last;
	} writing;

	/* Its last read that could not wait, and the pages that it may have got. */
	struct {
		const struct file *file;
		loff_t prev_pos;
		pgoff_t first, end;
	} nowait;

	/* File plus position of a page that its last splice may not have got. */
	u64 overhang;

	/* Its last page fault, which can pass the hooks many times. */
	struct {
		const struct address_space *mapping;
		pgoff_t index;
		unsigned long serial;
	} fault;

	/* Set by a truncation, and cleared by an invalidation. */
	const struct address_space *truncating;

	/* The folio that reclaim has announced, and is about to remove. */
	struct {
		const struct folio *folio;
		/* The depth of the cgroup at its limit, or PCT_NO_LIMIT. */
		int limit_level;
	} reclaim;

	/* The wait that it is in, unless the cause is PCT_WAIT_NONE. */
	struct pct_sleep sleep;
	/* A bit for each cause whose note is of a call that may not be over. */
	unsigned int has_context;
	/* Where its last sync returns to, or 0 if that tells nothing. */
	unsigned long sync_caller;
	/* See pct_call_context(). */
	struct pct_wait_context contexts[PCT_WAIT_SYNC];
};

static __always_inline struct pct_wait_context *pct_call_context(struct pct_call *call,
								 enum pct_wait cause)
{
	return &call->contexts[cause - PCT_WAIT_READ];
}

/* A new call begins, in which a sleep for @cause would be for @inode. */
static __always_inline void pct_call_expect(struct pct_call *call, enum pct_wait cause,
					    const struct inode *inode, u32 serial)
{
	*pct_call_context(call, cause) = (struct pct_wait_context){
		.file = pct_key_of_file(inode),
		.serial = serial,
		.ino_ambiguous = pct_ino_ambiguous(inode),
	};
	call->has_context |= BIT(cause);
}

/* The kernel counts a fault when it is over, however often it was tried. */
static inline unsigned long pct_fault_serial(void)
{
	return current->min_flt + current->maj_flt;
}

static inline bool pct_call_is_faulting(const struct pct_call *call,
					const struct address_space *mapping)
{
	return call && call->fault.mapping == mapping && call->fault.serial == pct_fault_serial();
}

DECLARE_PER_CPU(struct pct_call *, pct_last_call);

/* The current thread's entry if it was the last that this CPU found. Not for an interrupt. */
static __always_inline struct pct_call *pct_call_cached(void)
{
	struct pct_call *call = this_cpu_read(pct_last_call);

	return call->task == current && call->start_time == current->start_time ? call : NULL;
}

int pct_calls_create(void);
void pct_calls_destroy(void);
struct pct_call *pct_call_find(void);
struct pct_call *pct_call_get(void);
/* The same, in any context, for a @task that cannot run. */
struct pct_call *pct_call_find_of(const struct task_struct *task);
struct pct_call *pct_call_get_of(struct task_struct *task);
/* The entry of any @task if that is in a wait, and else NULL. It changes nothing. */
struct pct_call *pct_call_find_asleep(const struct task_struct *task);

#endif /* _PCT_CALLS_H */
