// SPDX-License-Identifier: GPL-2.0
/*
 * Times the sleeps for storage and memory, from the context switch to the wakeup. The file of a
 * sleep is that of its system call, or the one that a hook has saved in a wait context.
 */
#include <linux/file.h>
#include <linux/ktime.h>

#include "count/counts.h"
#include "hooks/dentries.h"
#include "hooks/queues.h"
#include "hooks/sleeps.h"
#include "hooks/wait_event.h"

/* @sleep is a copy, because a full table may be reassigning @call to another thread. */
static void count_sleep(struct task_struct *task, struct pct_call *call, struct pct_sleep *sleep,
			bool in_queue)
{
	struct pct_queue *queue = NULL;

	sleep->since = ktime_get_mono_fast_ns();
	pct_pin_cpu();
	sleep->thread = pct_key_of_task(task);
	if (in_queue)
		queue = pct_queue_join(call->queue_owner, task, sleep);
	call->queue = queue;
	call->sleep = *sleep;
	if (!queue)
		pct_count_sleep(task, sleep);
	pct_unpin_cpu();
}

/* @context may be NULL. */
static void begin_sleep(struct task_struct *task, struct pct_call *call, enum pct_wait cause,
			struct pct_wait_context *context)
{
	struct pct_sleep sleep = { .cause = cause, .first = true };

	if (context) {
		sleep.file = context->file;
		sleep.ino_ambiguous = context->ino_ambiguous;
	}
	if (context && cause != PCT_WAIT_RECLAIM) {
		sleep.first = !context->waited;
		context->waited = true;
	}
	/* A thread can sleep in the submission, while the ring's workers sleep too. */
	count_sleep(task, call, &sleep,
		    call->queue_owner && cause != PCT_WAIT_RECLAIM &&
		    (task->flags & PF_IO_WORKER || pct_syscall_of(task).kind == PCT_SYS_EVENTS));
}

static void end_sleep(struct task_struct *task, struct pct_call *call)
{
	const struct pct_sleep sleep = call->sleep;
	struct pct_queue *queue = READ_ONCE(call->queue);

	WRITE_ONCE(call->sleep.cause, PCT_WAIT_NONE);
	if (!sleep.cause)
		return;
	pct_pin_cpu();
	if (queue) {
		pct_queue_leave(queue, task);
	} else {
		const u64 now = ktime_get_mono_fast_ns();

		pct_count_woken(task, &sleep, now);
		pct_trace_sleep(task, &sleep, now);
	}
	pct_unpin_cpu();
}

/* The inode that the system call is about, or NULL. */
static struct inode *inode_of(const struct pct_sleeper *sleeper)
{
	if (!sleeper->expected || sleeper->expected == PCT_WAIT_DIRECT_IO)
		return NULL;
	if (sleeper->dentry)
		return d_inode_rcu(sleeper->dentry);
	return sleeper->file ? pct_cache_inode(sleeper->file) : NULL;
}

struct inode *pct_report_name(const struct pct_sleeper *sleeper)
{
	struct inode *inode = inode_of(sleeper);

	if (inode && sleeper->dentry)
		pct_count_name(inode, sleeper->dentry, false);
	else if (inode)
		pct_count_opened(sleeper->task, inode, sleeper->file);
	return inode;
}

void pct_begin_sleep(const struct pct_sleeper *sleeper, struct pct_call *call, enum pct_wait cause)
{
	const bool has_file = cause != PCT_WAIT_FAULT && cause < PCT_WAIT_MEMORY_HIGH;
	const struct inode *inode = has_file ? pct_report_name(sleeper) : NULL;
	struct pct_wait_context context = {};

	if (inode) {
		context.file = pct_key_of_file(inode);
		context.ino_ambiguous = pct_ino_ambiguous(inode);
	}
	begin_sleep(sleeper->task, call, cause, &context);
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
	return call && call->has_context & BIT(PCT_WAIT_SYNC) ? call->sync_caller : 0;
}

/*
 * Reading the stack takes some 7,000 instructions. This returns the cause of the common sleeps,
 * which need none of that: those where no hook has seen anything but the expected call.
 */
static enum pct_wait obvious_cause(const struct pct_sleeper *sleeper, struct pct_call *call,
				   unsigned int contexts)
{
	const enum pct_wait expected = sleeper->expected;
	const bool iowait = current->in_iowait;

	if (sleeper->syscall.kind == PCT_SYS_SYNC || sleeper->syscall.kind == PCT_SYS_SYNCFS)
		return expected;
	contexts &= ~BIT(PCT_WAIT_THROTTLE);
	if (contexts == BIT(PCT_WAIT_FAULT) && iowait &&
	    pct_call_context(call, PCT_WAIT_FAULT)->missed)
		return PCT_WAIT_FAULT;
	if (sleeper->syscall.kind == PCT_SYS_COPY)
		return PCT_WAIT_NONE;
	if (expected == PCT_WAIT_READ)
		return contexts == BIT(PCT_WAIT_READ) && iowait ? expected : PCT_WAIT_NONE;
	if (contexts || sleeper->state != TASK_UNINTERRUPTIBLE)
		return PCT_WAIT_NONE;
	return expected == PCT_WAIT_WRITE && iowait ? PCT_WAIT_NONE : expected;
}

/* A read or a sync is one wait however often it sleeps, also if no hook has seen it. */
static struct pct_wait_context *context_of_syscall(const struct pct_sleeper *sleeper,
						   struct pct_call *call, struct inode *inode)
{
	const enum pct_wait cause = sleeper->expected;
	struct pct_wait_context *context = pct_call_context(call, cause);

	if (call->has_context & BIT(cause) &&
	    (cause == PCT_WAIT_READ || context->file.inode == (unsigned long)inode))
		return context;
	pct_report_name(sleeper);
	if (cause == PCT_WAIT_READ) {
		pct_expect_read(call, inode);
		context->early = true;
	} else {
		pct_call_expect(call, cause, inode, 0);
		call->sync_caller = 0;
	}
	return context;
}

/* Chooses the file. If it is unknown, the sleep can be in no row, and is unexplained. */
static void begin_current_sleep(const struct pct_sleeper *sleeper, enum pct_wait cause,
				enum pct_activity activity)
{
	const bool in_write = activity == PCT_IN_WRITE || activity == PCT_IN_JOURNAL;
	struct inode *inode = cause == PCT_WAIT_FAULT ? NULL : inode_of(sleeper);
	struct pct_call *call = pct_call_get_of(current);
	struct pct_wait_context written;

	if (inode && cause == sleeper->expected && cause <= PCT_WAIT_SYNC && !in_write) {
		begin_sleep(current, call, cause, context_of_syscall(sleeper, call, inode));
	} else if (cause <= PCT_WAIT_SYNC && call->has_context & BIT(cause) && !in_write) {
		begin_sleep(current, call, cause, pct_call_context(call, cause));
	} else if ((in_write || cause == PCT_WAIT_THROTTLE) && cause < PCT_WAIT_MEMORY_HIGH &&
		   sleeper->expected != PCT_WAIT_WRITE) {
		written = *pct_call_context(call, PCT_WAIT_THROTTLE);
		written.waited = false;
		begin_sleep(current, call, cause, &written);
	} else if (inode || cause >= PCT_WAIT_MEMORY_HIGH || sleeper->expected == PCT_WAIT_SYNC) {
		pct_begin_sleep(sleeper, call, cause);
	} else if (!(current->flags & PF_KTHREAD)) {
		begin_sleep(current, call, PCT_WAIT_UNEXPLAINED, NULL);
	}
}

/* A sleep in an event loop, or in a read of an eventfd, is a wait while I/O is in flight. */
static void begin_queue_sleep(const struct pct_sleeper *sleeper, struct pct_call *call)
{
	struct pct_sleep sleep = { .first = true };

	if (sleeper->syscall.kind != PCT_SYS_EVENTS &&
	    !(sleeper->file && file_inode(sleeper->file)->i_sb->s_magic == ANON_INODE_FS_MAGIC))
		return;
	/* Direct I/O may have been submitted before the thread's ring was known. */
	if (pct_queue_find_request(call->queue_owner, &sleep) ||
	    pct_queue_find_request(current, &sleep))
		count_sleep(current, call, &sleep, true);
}

static __always_inline void examine(struct pct_sleeper *sleeper, struct pct_call *call)
{
	unsigned int contexts = call && call->has_context ? drop_stale_contexts(call) : 0;
	enum pct_activity activity = PCT_IN_UNKNOWN;
	enum pct_wait cause;

	pct_expect_cause(sleeper);
	/* Such a sleep, as for a pipe or a futex, can be for a file only if it is in a fault. */
	if (!sleeper->expected && !(sleeper->state & TASK_UNINTERRUPTIBLE) &&
	    sleeper->syscall.kind != PCT_SYS_UNKNOWN) {
		contexts &= BIT(PCT_WAIT_FAULT);
		if (!contexts && call && call->queue_owner)
			begin_queue_sleep(sleeper, call);
	}
	if (!sleeper->expected && !contexts && !pct_is_stalled(sleeper))
		return;
	cause = obvious_cause(sleeper, call, contexts);
	if (!cause) {
		activity = pct_current_activity(sync_caller(call));
		cause = pct_find_cause(sleeper, activity);
		/* These activities never nest in another call, so all other calls have ended. */
		if (call && activity > PCT_IN_OTHER_FAULT)
			call->has_context &= BIT(cause);
	}
	if (cause)
		begin_current_sleep(sleeper, cause, activity);
}

/* @prev_state is not used, because it was read before a signal could cancel the sleep. */
void pct_on_switch(void *unused, bool preempt, struct task_struct *prev, struct task_struct *next,
		   unsigned int prev_state)
{
	const unsigned int state = READ_ONCE(prev->__state);
	struct pct_sleeper sleeper;
	struct pct_call *call;

	if (preempt || !pct_is_sleep(state))
		return;
	call = pct_call_find_of(prev);
	if (call && call->sleep.cause)
		return;
	sleeper = (struct pct_sleeper){ prev, state, pct_syscall_of(prev) };
	pct_pin_cpu();
	if (pct_syscall_has_file(sleeper.syscall))
		sleeper.file = fget(sleeper.syscall.fd);
	else if (sleeper.syscall.kind != PCT_SYS_EVENTS)
		sleeper.dentry = pct_dentry_of(prev, call);
	examine(&sleeper, call);
	pct_unpin_cpu();
	/* Safe here: the last fput() defers its work until the return to user space. */
	if (sleeper.file)
		fput(sleeper.file);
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

/* The cause whose wait context has the file for which a thread in @activity needs memory. */
static enum pct_wait context_for_reclaim(enum pct_activity activity)
{
	switch (activity) {
	case PCT_IN_READ:
		return PCT_WAIT_READ;
	case PCT_IN_FILE_FAULT:
		return PCT_WAIT_FAULT;
	case PCT_IN_WRITE:
	case PCT_IN_JOURNAL:
		return PCT_WAIT_THROTTLE;
	case PCT_IN_SYNC:
		return PCT_WAIT_SYNC;
	default:
		return PCT_WAIT_NONE;
	}
}

static void begin_reclaim(void)
{
	struct pct_call *call = pct_call_get();
	enum pct_wait cause = PCT_WAIT_NONE;

	if (call->sleep.cause)
		return;
	if (drop_stale_contexts(call) & GENMASK(PCT_WAIT_SYNC, PCT_WAIT_READ))
		cause = context_for_reclaim(pct_current_activity(sync_caller(call)));
	begin_sleep(current, call, PCT_WAIT_RECLAIM,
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

/* A cgroup above memory.high sleeps after its reclaim. */
PCT_RECLAIM_END_PROBE(pct_on_reclaim_end)
{
	struct pct_call *call = pct_call_find();

	if (!call || call->sleep.cause != PCT_WAIT_RECLAIM)
		return;
	end_sleep(current, call);
	call->has_context |= BIT(PCT_WAIT_MEMORY_HIGH);
}

/* The functions that do the work are tail calls, so only the caller remains on the stack. */
void pct_on_sync(struct file *file, unsigned long caller)
{
	struct pct_call *call = pct_call_get();
	struct inode *inode;

	call->has_context &= ~BIT(PCT_WAIT_SYNC);
	if (file->f_flags & O_DIRECT ||
	    !(pct_has_storage(file_inode(file)->i_sb) || S_ISBLK(file_inode(file)->i_mode)))
		return;
	inode = pct_cache_inode(file);
	pct_count_opened(current, inode, file);
	pct_call_expect(call, PCT_WAIT_SYNC, inode, 0);
	call->sync_caller = caller;
}

/* Starts a new wait where pct_on_sync() does not run: the compiler may inline vfs_fsync(). */
void pct_on_sync_syscall(void)
{
	struct pct_call *call = pct_call_find();

	if (call)
		call->has_context &= ~BIT(PCT_WAIT_SYNC);
}

/* The buffer of a read may be in swap. */
void pct_on_swap_fault(void)
{
	struct pct_call *call = pct_call_find();

	if (call)
		call->has_context |= BIT(PCT_WAIT_SWAP);
}
