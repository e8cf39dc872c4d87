// SPDX-License-Identifier: GPL-2.0
/*
 * A token bucket for each process. Its state is the time at which the process's allowance will
 * have paid for all the page faults that were charged to it.
 *
 * No hook sees the end of a fault, so the cost of a fault is estimated from the measured cost
 * of unmapping a page, which takes the same locks and changes the same page tables.
 */
#include <linux/math64.h>
#include <linux/sched/signal.h>
#include <linux/timekeeping.h>

#include "count/tasks.h"
#include "lib/alloc.h"
#include "limits.h"
#include "protocol.h"
#include "sample/budget.h"

#define ACCOUNTS_BYTES	(PCT_ACCOUNTS_MAX * sizeof(struct pct_account))
/* An account can save up this many seconds of its allowance, and overdraw by as many. */
#define BURST_SECONDS	2
#define BURST_NS	((s64)BURST_SECONDS * NSEC_PER_SEC)
/* The limit holds in any window of this length, including bursts. */
#define SPAN_SECONDS	10
/* CPU usage is measured over at least USAGE_NS, and over at most THREADS_MAX threads. */
#define USAGE_NS	(NSEC_PER_SEC / 4)
#define THREADS_MAX	256
/* An idle process gets the allowance of one that runs for 1/IDLE_DIVISOR of the time. */
#define IDLE_DIVISOR	6
/* A fault is priced at this many unmappings, which leaves a margin for TLB and cache misses. */
#define FAULT_PRICE	3
#define UNMAP_NS_MIN	700
/* A new process gets this many free faults, about what it takes to map its files anyway. */
#define FREE_FAULTS	32

/* Processes whose pids collide share an account, which can only lower their cost. */
struct pct_account {
	raw_spinlock_t lock;
	/* The allowance, in the unit of @overhead. */
	u32 share;
	unsigned int free_faults;
	/* Times are of CLOCK_MONOTONIC. */
	s64 paid_until;
	/* Identifies the process whose @runtime was taken at @measured_at. */
	u64 start_time;
	u64 measured_at, runtime;
};

int pct_budget_init(struct pct_budget *budget, const struct pct_counter *counter)
{
	unsigned int i;

	budget->overhead = PCT_OVERHEAD_DEFAULT;
	budget->exempt = counter->descendants_only ? counter : NULL;
	budget->unmap_ns = UNMAP_NS_MIN;
	budget->accounts = pct_zalloc(ACCOUNTS_BYTES, PCT_MEM_SAMPLER);
	if (!budget->accounts)
		return -ENOMEM;
	for (i = 0; i < PCT_ACCOUNTS_MAX; i++)
		raw_spin_lock_init(&budget->accounts[i].lock);
	return 0;
}

void pct_budget_free(struct pct_budget *budget)
{
	pct_free(budget->accounts, ACCOUNTS_BYTES, PCT_MEM_SAMPLER);
}

void pct_budget_set(struct pct_budget *budget, u32 overhead)
{
	WRITE_ONCE(budget->overhead, overhead);
	WRITE_ONCE(budget->exempt, NULL);
}

bool pct_budget_is_limited(const struct pct_budget *budget)
{
	return READ_ONCE(budget->overhead) < PCT_OVERHEAD_ALL && !READ_ONCE(budget->exempt);
}

void pct_budget_calibrate(struct pct_budget *budget, u64 unmap_ns)
{
	const u64 old = budget->unmap_ns;

	/* Clamp outliers, which come from preemption or lock contention. */
	unmap_ns = clamp_t(u64, unmap_ns, UNMAP_NS_MIN, min_t(u64, 3 * old, NSEC_PER_SEC));
	WRITE_ONCE(budget->unmap_ns, (7 * old + unmap_ns) / 8);
}

/* The group leader of the process that owns @mm, or NULL if it has no limit. Needs RCU. */
static struct task_struct *limited_process(const struct pct_budget *budget, struct mm_struct *mm)
{
	const struct pct_counter *exempt = READ_ONCE(budget->exempt);
	struct task_struct *owner = rcu_dereference(mm->owner);

	if (READ_ONCE(budget->overhead) == PCT_OVERHEAD_ALL || !owner || !pid_alive(owner))
		return NULL;
	if (exempt && !pct_is_untracked(exempt, rcu_dereference(exempt->active), owner))
		return NULL;
	return READ_ONCE(owner->group_leader);
}

static struct pct_account *account_of(const struct pct_budget *budget,
				      const struct task_struct *process)
{
	return &budget->accounts[process->tgid % PCT_ACCOUNTS_MAX];
}

/* A lower bound: thread_group_cputime() is not exported, and would visit every thread. */
static u64 runtime_of(struct task_struct *process)
{
	u64 runtime = READ_ONCE(process->signal->sum_sched_runtime);
	struct task_struct *thread;
	unsigned int count = 0;

	for_each_thread(process, thread) {
		runtime += READ_ONCE(thread->se.sum_exec_runtime);
		if (++count == THREADS_MAX)
			break;
	}
	return runtime;
}

/*
 * At most one CPU's time is counted: an unmapping interrupts every running thread of the
 * process, so each thread must be able to afford it on its own.
 */
static void update_share(const struct pct_budget *budget, struct pct_account *account,
			 struct task_struct *process, u64 now)
{
	const u64 runtime = runtime_of(process);
	const u64 elapsed = max_t(s64, now - account->measured_at, 1);
	const u64 ran = clamp_t(s64, runtime - account->runtime, elapsed / IDLE_DIVISOR, elapsed);
	const u32 overhead = READ_ONCE(budget->overhead) * SPAN_SECONDS /
			     (SPAN_SECONDS + 2 * BURST_SECONDS);

	lockdep_assert_held(&account->lock);
	account->share = mul_u64_u64_div_u64(overhead, ran, elapsed) ?: 1;
	account->measured_at = now;
	account->runtime = runtime;
}

/* How long the allowance takes to pay for one fault. */
static s64 fault_time(const struct pct_budget *budget, const struct pct_account *account)
{
	return div_u64((u64)FAULT_PRICE * READ_ONCE(budget->unmap_ns) * PCT_OVERHEAD_ALL,
		       account->share);
}

static void charge(const struct pct_budget *budget, struct task_struct *process,
		   unsigned int faults)
{
	struct pct_account *account = account_of(budget, process);
	const u64 now = ktime_get_mono_fast_ns();
	unsigned int free;
	s64 since;

	raw_spin_lock(&account->lock);
	since = max3(account->paid_until, (s64)now - BURST_NS, (s64)process->start_time);
	if (account->start_time != process->start_time) {
		account->start_time = process->start_time;
		account->measured_at = process->start_time;
		account->runtime = 0;
		account->free_faults = FREE_FAULTS;
		update_share(budget, account, process, now);
	} else if (now >= account->measured_at + USAGE_NS) {
		update_share(budget, account, process, now);
	}
	free = min(faults, account->free_faults);
	account->free_faults -= free;
	WRITE_ONCE(account->paid_until, since + (faults - free) * fault_time(budget, account));
	raw_spin_unlock(&account->lock);
}

void pct_budget_charge(const struct pct_budget *budget, struct mm_struct *mm, unsigned int faults)
{
	struct task_struct *process;

	rcu_read_lock();
	process = limited_process(budget, mm);
	if (process)
		charge(budget, process, faults);
	rcu_read_unlock();
}

bool pct_budget_allows(const struct pct_budget *budget, struct mm_struct *mm,
		       enum pct_credit credit)
{
	struct task_struct *process;
	bool allows = true;

	rcu_read_lock();
	process = limited_process(budget, mm);
	if (process) {
		s64 limit = ktime_get_mono_fast_ns();

		/* Limit the overdraft to the process's age: it may exit before repaying more. */
		if (credit == PCT_OVERDRAFT)
			limit += min_t(s64, limit - process->start_time, BURST_NS);
		allows = READ_ONCE(account_of(budget, process)->paid_until) <= limit;
	}
	rcu_read_unlock();
	return allows;
}
