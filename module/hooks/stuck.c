// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the threads that were already waiting when a counter started. People start the tool
 * once something hangs, and a hung thread passes no hook.
 */
#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/ktime.h>
#include <linux/pid_namespace.h>
#include <linux/sched/task.h>
#include <linux/sched/task_stack.h>

#include "count/rows.h"
#include "hooks/sleeps.h"
#include "hooks/stuck.h"
#include "hooks/syscalls.h"

/* What a thread was doing during one sleep, which @switches identifies. */
struct sleeper {
	unsigned long switches;
	struct pct_syscall syscall;
	struct file *file;
};

/* While pi_lock is held, such a thread cannot wake up, and its stack cannot change. */
static bool is_asleep(const struct task_struct *task)
{
	lockdep_assert_held(&task->pi_lock);
	if (!pct_is_sleep(READ_ONCE(task->__state)) || READ_ONCE(task->on_rq))
		return false;
#ifdef CONFIG_SMP
	/* As in try_to_wake_up(): a task leaves its run queue before it leaves its CPU. */
	smp_rmb();
	/* Pairs with finish_task(). */
	return !smp_load_acquire(&task->on_cpu);
#else
	return true;
#endif
}

static int take_file(const void *data, struct file *file, unsigned int fd)
{
	struct sleeper *sleeper = (struct sleeper *)data;

	if (fd == sleeper->syscall.fd)
		sleeper->file = get_file(file);
	return 1;
}

/* If the stack cannot be read, the system call and the task state decide. */
static enum pct_wait find_cause(struct task_struct *task, const struct sleeper *sleeper)
{
	const enum pct_activity activity = pct_task_activity(task, 0);
	const enum pct_wait expected = sleeper->file ? sleeper->syscall.cause : PCT_WAIT_NONE;

	if (activity == PCT_IN_REVALIDATE)
		return expected == PCT_WAIT_READ ? expected : PCT_WAIT_NONE;
	if (activity == PCT_IN_SYNC)
		return expected == PCT_WAIT_SYNC ? expected : PCT_WAIT_NONE;
	if (activity)
		return pct_cause_of(activity);
	if (expected == PCT_WAIT_THROTTLE && (!task->in_iowait || task->__state != TASK_KILLABLE))
		return PCT_WAIT_NONE;
	return expected;
}

static void count_existing(const struct pct_counter *counter, struct task_struct *task,
			   const struct sleeper *sleeper)
{
	struct pct_call *call = pct_call_find_asleep(task);
	const enum pct_wait cause = call ? call->sleep.cause : find_cause(task, sleeper);
	struct inode *inode = NULL;

	if (!cause)
		return;
	if (sleeper->file && (call || cause == sleeper->syscall.cause)) {
		inode = pct_cache_inode(sleeper->file);
		pct_count_opened(task, inode, sleeper->file);
	}
	/* The hooks already track this sleep, and the other counters have it. */
	if (call) {
		struct pct_sleep sleep = call->sleep;

		sleep.since = ktime_get_mono_fast_ns();
		sleep.first = true;
		rcu_read_lock();
		pct_count_sleep_in(counter, task, &sleep);
		rcu_read_unlock();
		return;
	}
	call = pct_call_get_of(task);
	/* No bit is set in ->has_context, so the thread's next sleep is classified afresh. */
	if (inode) {
		struct pct_wait_context context = {
			.file = pct_key_of_file(inode), .ino_ambiguous = pct_ino_ambiguous(inode),
		};

		pct_begin_sleep(task, call, cause, &context);
	} else {
		pct_begin_sleep(task, call, cause, NULL);
	}
}

static void examine(const struct pct_counter *counter, struct task_struct *task)
{
	struct sleeper sleeper = {};
	bool asleep, candidate;

	raw_spin_lock_irq(&task->pi_lock);
	asleep = is_asleep(task);
	if (asleep) {
		sleeper.switches = task->nvcsw + task->nivcsw;
		sleeper.syscall = pct_syscall_of(task);
	}
	candidate = task->__state & TASK_UNINTERRUPTIBLE || pct_call_find_asleep(task);
	raw_spin_unlock_irq(&task->pi_lock);
	if (!asleep)
		return;

	if (sleeper.syscall.cause) {
		task_lock(task);
		iterate_fd(task->files, sleeper.syscall.fd, take_file, &sleeper);
		task_unlock(task);
	}
	if (sleeper.file && !pct_file_can_wait(sleeper.file, sleeper.syscall.cause)) {
		fput(sleeper.file);
		sleeper.file = NULL;
	}
	if (!sleeper.file && !candidate)
		return;

	/* If the thread has run in the meantime, the hooks have seen it. */
	raw_spin_lock_irq(&task->pi_lock);
	if (is_asleep(task) && sleeper.switches == task->nvcsw + task->nivcsw)
		count_existing(counter, task, &sleeper);
	raw_spin_unlock_irq(&task->pi_lock);
	if (sleeper.file)
		fput(sleeper.file);
}

void pct_find_stuck(const struct pct_counter *counter)
{
	struct task_struct *task;
	struct pid *pid;
	int nr = 0;

	might_sleep();
	for (;; nr++) {
		rcu_read_lock();
		pid = find_ge_pid(nr, &init_pid_ns);
		nr = pid_nr(pid);
		task = get_pid_task(pid, PIDTYPE_PID);
		rcu_read_unlock();
		if (!pid)
			return;
		if (task) {
			examine(counter, task);
			put_task_struct(task);
		}
		cond_resched();
	}
}
