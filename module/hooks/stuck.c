// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the threads that were waiting before a counter began. People start to look
 * once something hangs, and a thread that hangs passes no hook.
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

/* What a thread was found in, and the sleep that this is true of. */
struct finding {
	unsigned long switches;
	struct pct_syscall syscall;
	struct file *file;
};

/* Until the lock is dropped, such a thread cannot wake, nor can its stack change. */
static bool is_asleep(const struct task_struct *task)
{
	lockdep_assert_held(&task->pi_lock);
	if (!pct_is_sleep(READ_ONCE(task->__state)) || READ_ONCE(task->on_rq))
		return false;
#ifdef CONFIG_SMP
	/* As in try_to_wake_up(): it leaves its run queue before it leaves its CPU. */
	smp_rmb();
	/* Pairs with finish_task(). */
	return !smp_load_acquire(&task->on_cpu);
#else
	return true;
#endif
}

static int take_file(const void *data, struct file *file, unsigned int fd)
{
	struct finding *finding = (struct finding *)data;

	if (fd == finding->syscall.fd)
		finding->file = get_file(file);
	return 1;
}

/* Without its stack, the system call and the kind of sleep must do. */
static enum pct_wait find_cause(struct task_struct *task, const struct finding *finding)
{
	const enum pct_doing doing = pct_doing_of(task, 0);
	const enum pct_wait expected = finding->file ? finding->syscall.cause : PCT_WAIT_NONE;

	if (doing == PCT_DOING_REVALIDATE)
		return expected == PCT_WAIT_READ ? expected : PCT_WAIT_NONE;
	if (doing == PCT_DOING_SYNC)
		return expected == PCT_WAIT_SYNC ? expected : PCT_WAIT_NONE;
	if (doing)
		return pct_cause_of(doing);
	if (expected == PCT_WAIT_THROTTLE && (!task->in_iowait || task->__state != TASK_KILLABLE))
		return PCT_WAIT_NONE;
	return expected;
}

static void adopt(const struct pct_counter *counter, struct task_struct *task,
		  const struct finding *finding)
{
	struct pct_call *call = pct_call_find_asleep(task);
	const enum pct_wait cause = call ? call->sleep.cause : find_cause(task, finding);
	struct inode *inode = NULL;

	if (!cause)
		return;
	if (finding->file && (call || cause == finding->syscall.cause)) {
		inode = pct_cache_inode(finding->file);
		pct_count_opened(task, inode, finding->file);
	}
	/* The other counters have such a sleep already. */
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
	/* With no bit in ->noted, the thread's next sleep is looked at afresh. */
	if (inode) {
		struct pct_note note = {
			.file = pct_key_of_file(inode), .number_repeats = pct_number_repeats(inode),
		};

		pct_begin_sleep(task, call, cause, &note);
	} else {
		pct_begin_sleep(task, call, cause, NULL);
	}
}

static void examine(const struct pct_counter *counter, struct task_struct *task)
{
	struct finding finding = {};
	bool asleep, suspect;

	raw_spin_lock_irq(&task->pi_lock);
	asleep = is_asleep(task);
	if (asleep) {
		finding.switches = task->nvcsw + task->nivcsw;
		finding.syscall = pct_syscall_of(task);
	}
	suspect = task->__state & TASK_UNINTERRUPTIBLE || pct_call_find_asleep(task);
	raw_spin_unlock_irq(&task->pi_lock);
	if (!asleep)
		return;

	if (finding.syscall.cause) {
		task_lock(task);
		iterate_fd(task->files, finding.syscall.fd, take_file, &finding);
		task_unlock(task);
	}
	if (finding.file && !pct_file_can_wait(finding.file, finding.syscall.cause)) {
		fput(finding.file);
		finding.file = NULL;
	}
	if (!finding.file && !suspect)
		return;

	/* If it has run since, the hooks have seen it. */
	raw_spin_lock_irq(&task->pi_lock);
	if (is_asleep(task) && finding.switches == task->nvcsw + task->nivcsw)
		adopt(counter, task, &finding);
	raw_spin_unlock_irq(&task->pi_lock);
	if (finding.file)
		fput(finding.file);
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
