// SPDX-License-Identifier: GPL-2.0
/*
 * Times the waits for the page cache. A call that may wait saves its file in a wait context.
 * When a thread with a wait context goes to sleep, its stack shows whether it is still in that
 * call. The sleep ends when the thread is woken.
 */
#include <linux/file.h>
#include <linux/ktime.h>

#include "count/counts.h"
#include "events/trace_filemap.h"
#include "hooks/sleeps.h"
#include "hooks/syscalls.h"

enum pct_wait pct_cause_of(enum pct_activity activity)
{
	switch (activity) {
	case PCT_IN_READ:
		return PCT_WAIT_READ;
	case PCT_IN_FAULT:
		return PCT_WAIT_FAULT;
	case PCT_IN_THROTTLE:
		return PCT_WAIT_THROTTLE;
	case PCT_IN_WRITEBACK:
		return PCT_WAIT_WRITEBACK;
	case PCT_IN_SYNC:
		return PCT_WAIT_SYNC;
	default:
		return PCT_WAIT_NONE;
	}
}

void pct_begin_sleep(struct task_struct *task, struct pct_call *call, enum pct_wait cause,
		     struct pct_wait_context *context)
{
	/* Work on a copy, because a full table may be reassigning @call to another thread. */
	struct pct_sleep sleep = {
		.since = ktime_get_mono_fast_ns(), .cause = cause, .first = true,
	};

	if (context) {
		sleep.file = context->file;
		sleep.ino_ambiguous = context->ino_ambiguous;
	}
	if (context && cause != PCT_WAIT_RECLAIM) {
		sleep.first = !context->waited;
		context->waited = true;
	}
	rcu_read_lock();
	sleep.thread = pct_key_of_task(task);
	call->sleep = sleep;
	pct_count_sleep(task, &sleep);
	rcu_read_unlock();
}

static void end_sleep(struct task_struct *task, struct pct_call *call)
{
	const struct pct_sleep sleep = call->sleep;
	const u64 now = ktime_get_mono_fast_ns();

	WRITE_ONCE(call->sleep.cause, PCT_WAIT_NONE);
	if (!sleep.cause)
		return;
	rcu_read_lock();
	pct_count_woken(task, &sleep, now);
	rcu_read_unlock();
	trace_wait_for_page_cache(task, upper_32_bits(sleep.file.dev_generation), sleep.file.ino,
				  sleep.cause, max(now, sleep.since) - sleep.since, sleep.first);
}

/* Saves most threads a stack scan, and keeps a new call from being charged to an old file. */
static unsigned int drop_stale_contexts(struct pct_call *call)
{
	if (pct_call_context(call, PCT_WAIT_READ)->serial != pct_read_serial())
		call->has_context &= ~BIT(PCT_WAIT_READ);
	if (pct_call_context(call, PCT_WAIT_FAULT)->serial != (u32)pct_fault_serial())
		call->has_context &= ~BIT(PCT_WAIT_FAULT);
	return call->has_context;
}

static unsigned long sync_caller(const struct pct_call *call)
{
	return call->has_context & BIT(PCT_WAIT_SYNC) ? call->sync_caller : 0;
}

static void begin_unseen_sleep(struct file *file, enum pct_wait cause)
{
	struct pct_call *call = pct_call_get();
	struct inode *inode = pct_cache_inode(file);
	struct pct_wait_context *context = pct_call_context(call, cause);

	pct_count_opened(current, inode, file);
	if (cause == PCT_WAIT_READ) {
		pct_expect_read(call, inode);
		context->early = true;
	} else {
		pct_call_expect(call, cause, inode, 0);
		call->sync_caller = 0;
	}
	pct_begin_sleep(current, call, cause, context);
}

/*
 * Takes the file from the system call's arguments. A FUSE or NFS read can wait for the server
 * before it reaches any hook, and any call may have begun before the hooks were attached.
 */
static void follow_syscall(enum pct_activity activity, bool like_direct_io)
{
	const struct pct_syscall syscall = pct_syscall_of(current);
	struct file *file;

	if (syscall.cause != PCT_WAIT_SYNC && (syscall.cause != PCT_WAIT_READ || like_direct_io))
		return;
	file = fget(syscall.fd);
	if (!file)
		return;
	if (pct_file_can_wait(file, syscall.cause)) {
		activity = activity ?: pct_current_activity(0);
		if (syscall.cause == (activity == PCT_IN_REVALIDATE ? PCT_WAIT_READ :
								      pct_cause_of(activity)))
			begin_unseen_sleep(file, syscall.cause);
	}
	/* Safe here: the last fput() defers its work until the return to user space. */
	fput(file);
}

/* @prev_state is not used, because it was read before a signal could cancel the sleep. */
void pct_on_switch(void *unused, bool preempt, struct task_struct *prev, struct task_struct *next,
		   unsigned int prev_state)
{
	const unsigned int state = READ_ONCE(prev->__state);
	enum pct_activity activity = PCT_IN_UNKNOWN;
	unsigned int possible = 0;
	struct pct_call *call;

	if (preempt || !pct_is_sleep(state))
		return;
	call = pct_call_find_of(prev);
	if (call && call->sleep.cause)
		return;
	if (call && call->has_context)
		possible = drop_stale_contexts(call);
	if (!prev->in_iowait || state != TASK_KILLABLE)
		possible &= ~BIT(PCT_WAIT_THROTTLE);
	if (possible) {
		enum pct_wait cause;

		activity = pct_current_activity(sync_caller(call));
		cause = pct_cause_of(activity);
		if (possible & BIT(cause)) {
			pct_begin_sleep(prev, call, cause, pct_call_context(call, cause));
			return;
		}
		if (activity == PCT_IN_OTHER)
			call->has_context &= BIT(PCT_WAIT_THROTTLE);
	}
	follow_syscall(activity, prev->in_iowait && state == TASK_UNINTERRUPTIBLE);
}

void pct_on_wakeup(void *unused, struct task_struct *task)
{
	struct pct_call *call = pct_call_find_asleep(task);

	if (call && call->sleep.cause != PCT_WAIT_RECLAIM)
		end_sleep(task, call);
}

/* The folio may be in the swap cache, or may have been truncated. */
void pct_on_writeback_wait(void *unused, struct folio *folio, struct address_space *mapping)
{
	struct pct_call *call = pct_call_get();

	call->has_context &= ~BIT(PCT_WAIT_WRITEBACK);
	if (!mapping || !mapping->host || folio_test_swapbacked(folio))
		return;
	pct_count(mapping->host, PCT_DIRTIED, 0);
	pct_call_expect(call, PCT_WAIT_WRITEBACK, mapping->host, 0);
}

/* The wait is charged to the file for which the thread needs the memory, if there is one. */
static void begin_reclaim(void)
{
	struct pct_call *call = pct_call_get();
	enum pct_wait cause = PCT_WAIT_NONE;

	if (call->sleep.cause)
		return;
	if (drop_stale_contexts(call)) {
		enum pct_activity activity = pct_current_activity(sync_caller(call));

		cause = activity == PCT_IN_WRITE ? PCT_WAIT_THROTTLE : pct_cause_of(activity);
	}
	pct_begin_sleep(current, call, PCT_WAIT_RECLAIM,
			call->has_context & BIT(cause) ? pct_call_context(call, cause) : NULL);
}

PCT_RECLAIM_BEGIN_PROBE(pct_on_reclaim_begin)
{
	begin_reclaim();
}

void pct_on_node_reclaim_begin(void *unused, int nid, int order, gfp_t gfp_flags)
{
	begin_reclaim();
}

PCT_RECLAIM_END_PROBE(pct_on_reclaim_end)
{
	struct pct_call *call = pct_call_find();

	if (call && call->sleep.cause == PCT_WAIT_RECLAIM)
		end_sleep(current, call);
}

/* The functions that do the work are tail calls, so only the caller remains on the stack. */
void pct_on_sync(struct file *file, unsigned long caller)
{
	struct pct_call *call = pct_call_get();
	struct inode *inode;

	call->has_context &= ~BIT(PCT_WAIT_SYNC);
	if (!pct_file_can_wait(file, PCT_WAIT_SYNC))
		return;
	inode = pct_cache_inode(file);
	pct_count_opened(current, inode, file);
	pct_call_expect(call, PCT_WAIT_SYNC, inode, 0);
	call->sync_caller = caller;
}

/* The compiler may have inlined vfs_fsync() here. follow_syscall() then finds the file. */
void pct_on_sync_syscall(void)
{
	struct pct_call *call = pct_call_find();

	if (call)
		call->has_context &= ~BIT(PCT_WAIT_SYNC);
}
