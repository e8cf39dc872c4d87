// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the threads that were already waiting when a counter started. People start the tool
 * once something hangs, and a hung thread passes no hook.
 */
#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/path.h>
#include <linux/pid_namespace.h>
#include <linux/sched/task.h>
#include <linux/sched/task_stack.h>

#include "count/rows.h"
#include "hooks/cached_path.h"
#include "hooks/dentries.h"
#include "hooks/queues.h"
#include "hooks/sleeps.h"
#include "hooks/stuck.h"

/* What a thread was doing during one sleep, which @switches identifies. */
struct candidate {
	const struct pct_counter *counter;
	struct pct_sleeper sleeper;
	unsigned long switches;
	/* The user address of a name that it looked up, or 0, and where a relative one starts. */
	unsigned long name;
	struct path dir;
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

/* The hooks already track this sleep, and the other counters have it. */
static void count_tracked(const struct pct_counter *counter, const struct pct_sleeper *sleeper,
			  const struct pct_call *call)
{
	struct pct_queue *queue = READ_ONCE(call->queue);

	pct_report_name(sleeper);
	if (queue)
		pct_queue_count_in(counter, queue, sleeper->task);
	else
		pct_count_existing(counter, sleeper->task, &call->sleep);
}

/* No wait context is set, so the thread's next sleep is classified afresh. */
static void count_untracked(const struct pct_sleeper *sleeper)
{
	enum pct_wait cause = sleeper->expected;

	if (!cause && !(sleeper->state & TASK_UNINTERRUPTIBLE))
		return;
	if (cause != PCT_WAIT_SYNC)
		cause = pct_find_cause(sleeper, pct_task_activity(sleeper->task, 0));
	if (cause)
		pct_begin_sleep(sleeper, pct_call_get_of(sleeper->task), cause);
}

/* @found is what the name in its system call leads to, or NULL. */
static void count_sleeper(const struct pct_counter *counter, struct pct_sleeper *sleeper,
			  const struct dentry *found)
{
	const struct pct_call *call = pct_call_find_asleep(sleeper->task);

	rcu_read_lock();
	if (!sleeper->file)
		sleeper->dentry = pct_dentry_of(sleeper->task, call) ?: found;
	pct_expect_cause(sleeper);
	if (call)
		count_tracked(counter, sleeper, call);
	else
		count_untracked(sleeper);
	rcu_read_unlock();
}

/* If the thread has run in the meantime, the hooks have seen it. */
static void count_if_asleep(struct candidate *candidate, const struct dentry *found)
{
	struct task_struct *task = candidate->sleeper.task;

	raw_spin_lock_irq(&task->pi_lock);
	if (is_asleep(task) && candidate->switches == task->nvcsw + task->nivcsw)
		count_sleeper(candidate->counter, &candidate->sleeper, found);
	raw_spin_unlock_irq(&task->pi_lock);
}

/*
 * Runs with the descriptor table locked. A reference to the file could outlast its owner's
 * close(2), and make an exec or a read-only remount fail.
 */
static int visit_file(const void *data, struct file *file, unsigned int fd)
{
	struct candidate *candidate = (struct candidate *)data;

	if (fd != candidate->sleeper.syscall.fd)
		return 1;
	if (candidate->name) {
		candidate->dir = file->f_path;
		path_get(&candidate->dir);
	} else if (pct_syscall_has_file(candidate->sleeper.syscall)) {
		candidate->sleeper.file = file;
		count_if_asleep(candidate, NULL);
	}
	return 1;
}

static void examine(const struct pct_counter *counter, struct task_struct *task)
{
	struct candidate candidate = { counter, { task } };
	struct pct_sleeper *sleeper = &candidate.sleeper;
	struct path path;

	raw_spin_lock_irq(&task->pi_lock);
	if (is_asleep(task)) {
		sleeper->state = task->__state;
		sleeper->syscall = pct_syscall_of(task);
		candidate.name = task->nameidata ? 0 : pct_syscall_name(task, sleeper->syscall);
		candidate.switches = task->nvcsw + task->nivcsw;
	}
	raw_spin_unlock_irq(&task->pi_lock);
	if (!sleeper->state)
		return;

	if (sleeper->syscall.fd >= 0) {
		task_lock(task);
		iterate_fd(task->files, sleeper->syscall.fd, visit_file, &candidate);
		task_unlock(task);
	}
	if (candidate.name && pct_find_cached_path(task, candidate.name, &candidate.dir, &path)) {
		count_if_asleep(&candidate, path.dentry);
		path_put(&path);
	} else if (!sleeper->file) {
		count_if_asleep(&candidate, NULL);
	}
	path_put(&candidate.dir);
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
