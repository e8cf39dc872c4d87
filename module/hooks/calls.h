/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_CALLS_H
#define _PCT_CALLS_H

#include <linux/percpu.h>
#include <linux/sched.h>

#include "count/waits.h"

struct address_space;
struct file;
struct folio;
struct pct_queue;

#define PCT_NO_LIMIT	(-1)

/* The file that a call would be waiting for if it slept. */
struct pct_wait_context {
	struct pct_file_key file;
	/* The serial number of the read, write or fault. It changes when that call ends. */
	u32 serial;
	bool ino_ambiguous;
	bool waited;
	/* The file was taken from the system call's arguments, before any hook saw it. */
	bool early;
	/* The fault is a read that has missed, so any I/O in it is for that page. */
	bool missed;
};

/*
 * What a thread was last seen doing. Hooks run when a function is entered, never when it
 * returns, so this is how one hook passes state to the next.
 *
 * The state is per thread, because a thread may be preempted or migrated between two hooks. It
 * is freed when the hooks are detached. Only the thread itself accesses it, never from an
 * interrupt, except that others may do so while the thread sleeps. No reference is held, so the
 * objects that it points to may be gone.
 */
struct pct_call {
	const struct task_struct *task;
	u64 start_time;
	unsigned long last_used;

	/* Pages that the thread looked up and found absent, and is about to read in. */
	struct {
		const struct address_space *mapping;
		pgoff_t first, last;
		/*
		 * This is a nowait read, so the misses are counted only when the pages are
		 * added.
		 */
		bool uncounted;
	} missed;

	/* Set when the thread prefetches from a mapping, and cleared when it reads ahead there. */
	const struct address_space *prefetching;

	/* Pages that the thread's write found absent, on a filesystem that may never dirty them. */
	struct {
		const struct address_space *mapping;
		pgoff_t first, last;
	} writing;

	/* The thread's last nowait read, and the pages that it may or may not have got. */
	struct {
		const struct file *file;
		loff_t prev_pos;
		pgoff_t first, end;
	} nowait;

	/* The file's address plus the position of a page that the last splice may not have got. */
	u64 overhang;

	/* The thread's last page fault, which can enter the hooks several times. */
	struct {
		const struct address_space *mapping;
		pgoff_t index;
		unsigned long serial;
	} fault;

	/* Set by a truncation, and cleared by an invalidation. */
	const struct address_space *truncating;

	/* The folio that reclaim is about to remove, as seen by workingset_eviction(). */
	struct {
		const struct folio *folio;
		/* The depth of the cgroup at its limit, or PCT_NO_LIMIT. */
		int limit_level;
	} reclaim;

	/* What the system call with this digest works on after its lookup; see dentries.c. */
	struct {
		const struct dentry *dentry;
		const struct super_block *sb;
		u64 digest;
		bool in_overlay;
	} operand;

	/* Identifies the queue of the thread's asynchronous I/O, or NULL; see queues.c. */
	const void *queue_owner;
	/* The queue that counts the current sleep, or NULL. */
	struct pct_queue *queue;

	/* The thread's current sleep, unless the cause is PCT_WAIT_NONE. */
	struct pct_sleep sleep;
	/*
	 * A bit for each cause that a call which may still be running has made possible. Those up
	 * to PCT_WAIT_SYNC have a wait context.
	 */
	unsigned int has_context;
	/* The return address of the thread's last sync, or 0 if that cannot identify a sync. */
	unsigned long sync_caller;
	/* See pct_call_context(). */
	struct pct_wait_context contexts[PCT_WAIT_SYNC];
};

static __always_inline struct pct_wait_context *pct_call_context(struct pct_call *call,
								 enum pct_wait cause)
{
	return &call->contexts[cause - PCT_WAIT_READ];
}

/* Sets the wait context for a new call: a sleep for @cause would be a wait for @inode. */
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

/* The kernel counts a fault once, when it completes, however often it was retried. */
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

/* The current thread's entry if it is the last one that this CPU used. Needs task context. */
static __always_inline struct pct_call *pct_call_cached(void)
{
	struct pct_call *call = this_cpu_read(pct_last_call);

	return call->task == current && call->start_time == current->start_time ? call : NULL;
}

int pct_calls_create(void);
void pct_calls_destroy(void);
struct pct_call *pct_call_find(void);
struct pct_call *pct_call_get(void);
/* The same for a @task that cannot run, from any context. */
struct pct_call *pct_call_find_of(const struct task_struct *task);
struct pct_call *pct_call_get_of(struct task_struct *task);
/* The entry of any @task if it is in a wait, or else NULL. Changes nothing. */
struct pct_call *pct_call_find_asleep(const struct task_struct *task);

#endif /* _PCT_CALLS_H */
