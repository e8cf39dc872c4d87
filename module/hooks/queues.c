// SPDX-License-Identifier: GPL-2.0
/*
 * Times asynchronous I/O. A thread that submits it does not sleep in the I/O, but later in an
 * event loop, or an io_uring worker does. A queue stands for one ring, or for one thread's direct
 * I/O, and is found by the address of that owner.
 *
 * A queue remembers some of its requests, so that a sleep in an event loop is a wait only while
 * one is in flight. It also merges the sleeps that are made on its behalf, so that it waits like
 * one thread however many workers it has.
 */
#include <linux/fs.h>
#include <linux/hash.h>
#include <linux/io_uring_types.h>
#include <linux/ktime.h>
#include <linux/uaccess.h>

#include "hooks/calls.h"
#include "hooks/queues.h"
#include "hooks/wait_event.h"
#include "lib/alloc.h"
#include "limits.h"

#define WAYS		4
#define SETS		(PCT_QUEUES_MAX / WAYS)
#define COMPLETION_BITS	10

/* No reference is held, so @iocb may have been freed or reused. */
struct request {
	const struct kiocb *iocb;
	const struct file *file;
	loff_t pos;
	struct pct_file_key key;
	u32 completions;
	bool ino_ambiguous;
	bool direct;
};

struct pct_queue {
	const void *owner;
	unsigned long last_used;
	/* While there are any sleepers, the newest one's sleep is counted. */
	unsigned int sleepers;
	long lost_sleeps;
	struct pct_sleep sleep;
	struct request requests[PCT_REQUESTS_MAX];
};

struct queue_set {
	/* Nests inside the scheduler's locks. It covers all ways, so an owner gets only one. */
	raw_spinlock_t lock;
	struct pct_queue ways[WAYS];
};

static struct queue_set *sets __read_mostly;
/* Completions of direct I/O, by a hash of the request. A collision ends a request early. */
static u32 completions[BIT(COMPLETION_BITS)];

int pct_queues_create(void)
{
	unsigned int i;

	sets = pct_zalloc(SETS * sizeof(*sets), PCT_MEM_CALLS);
	if (!sets)
		return -ENOMEM;
	for (i = 0; i < SETS; i++)
		raw_spin_lock_init(&sets[i].lock);
	for (i = 0; i < PCT_QUEUES_MAX; i++)
		sets[i / WAYS].ways[i % WAYS].last_used = jiffies - HZ;
	return 0;
}

void pct_queues_destroy(void)
{
	pct_free(sets, SETS * sizeof(*sets), PCT_MEM_CALLS);
	sets = NULL;
}

static struct queue_set *set_for(const void *owner)
{
	return &sets[hash_ptr(owner, ilog2(SETS))];
}

/* Without the set's lock, the result may have another owner by the time it is locked. */
static struct pct_queue *find_queue(struct queue_set *set, const void *owner)
{
	struct pct_queue *queue;

	for (queue = set->ways; queue < set->ways + WAYS; queue++)
		if (READ_ONCE(queue->owner) == owner)
			return queue;
	return NULL;
}

/* Returns the queue of @owner, or takes the least recently used one with no sleeper, or NULL. */
static struct pct_queue *claim(struct queue_set *set, const void *owner)
{
	struct pct_queue *best = find_queue(set, owner), *queue;

	lockdep_assert_held(&set->lock);
	if (!best) {
		for (queue = set->ways; queue < set->ways + WAYS; queue++)
			if (!queue->sleepers &&
			    (!best || time_before(queue->last_used, best->last_used)))
				best = queue;
		if (!best)
			return NULL;
		memset(best->requests, 0, sizeof(best->requests));
		WRITE_ONCE(best->owner, owner);
	}
	best->last_used = jiffies;
	return best;
}

static u32 *completions_of(const struct kiocb *iocb)
{
	return &completions[hash_ptr(iocb, COMPLETION_BITS)];
}

/* A request replaces an older one with the same hash, which is likely to end first. */
static void remember(const void *owner, const struct kiocb *iocb)
{
	const struct inode *inode = iocb->ki_filp->f_mapping->host;
	struct queue_set *set = set_for(owner);
	struct pct_queue *queue;
	unsigned long flags;

	pct_call_get()->queue_owner = owner;
	raw_spin_lock_irqsave(&set->lock, flags);
	queue = claim(set, owner);
	if (queue) {
		queue->requests[hash_ptr(iocb, ilog2(PCT_REQUESTS_MAX))] = (struct request){
			.iocb = iocb, .file = iocb->ki_filp, .pos = iocb->ki_pos,
			.key = pct_key_of_file(inode), .ino_ambiguous = pct_ino_ambiguous(inode),
			.completions = READ_ONCE(*completions_of(iocb)),
			.direct = !(iocb->ki_flags & IOCB_WAITQ),
		};
	}
	raw_spin_unlock_irqrestore(&set->lock, flags);
}

/* Only io_uring sets IOCB_WAITQ, and its requests begin with their struct kiocb. */
void pct_queue_buffered(const struct kiocb *iocb)
{
	remember(((const struct io_kiocb *)iocb)->ctx, iocb);
}

/* The request may be an overlay's copy, which leads to no ring. */
void pct_on_direct_io(const struct kiocb *iocb)
{
	const struct inode *inode = iocb->ki_filp->f_mapping->host;
	struct pct_call *call;

	if (!iocb->ki_complete || current->flags & PF_KTHREAD ||
	    (!(iocb->ki_flags & IOCB_WRITE) && iocb->ki_pos >= i_size_read(inode)))
		return;
	call = pct_call_get();
	/* FUSE may make the submitter wait, in a sleep that would look idle. */
	if (pct_is_fuse(inode->i_sb))
		call->has_context |= BIT(PCT_WAIT_DIRECT_IO);
	remember(call->queue_owner ?: current, iocb);
}

void pct_on_direct_io_done(const struct kiocb *iocb)
{
	u32 *count = completions_of(iocb);

	WRITE_ONCE(*count, READ_ONCE(*count) + 1);
}

/* The worker may submit direct I/O only when the thread is already asleep. */
void pct_on_ring_handover(const struct io_wq_work *work)
{
	const struct io_kiocb *request = container_of(work, struct io_kiocb, work);
	const struct kiocb *iocb = (const struct kiocb *)request;

	if (!in_task())
		return;
	pct_call_get()->queue_owner = request->ctx;
	switch (request->opcode) {
	case IORING_OP_READ:
	case IORING_OP_READV:
	case IORING_OP_READ_FIXED:
	case IORING_OP_WRITE:
	case IORING_OP_WRITEV:
	case IORING_OP_WRITE_FIXED:
		/* With IOSQE_ASYNC, the kiocb is not set up yet, and has stale flags. */
		if (!(request->flags & REQ_F_FORCE_ASYNC) && request->file &&
		    request->file->f_flags & O_DIRECT)
			pct_on_direct_io(iocb);
	}
}

void pct_on_ring_work(const struct io_wq_work *work)
{
	struct pct_call *call = pct_call_get();

	call->queue_owner = container_of(work, struct io_kiocb, work)->ctx;
	call->operand.dentry = NULL;
}

/* Another thread may have submitted the requests, as with IORING_SETUP_SQPOLL. */
void pct_on_ring_wait(void *unused, void *ring, int min_events)
{
	pct_call_get()->queue_owner = ring;
}

/*
 * io_uring clears IOCB_WAITQ as soon as the page is ready. Direct I/O that finishes at once
 * passes no hook, but advances the position.
 */
static bool is_in_flight(const struct request *request)
{
	struct kiocb copy;

	if (request->direct && request->completions != READ_ONCE(*completions_of(request->iocb)))
		return false;
	return !copy_from_kernel_nofault(&copy, request->iocb, sizeof(copy)) &&
	       copy.ki_filp == request->file && copy.ki_pos == request->pos &&
	       copy.ki_flags & (request->direct ? IOCB_DIRECT : IOCB_WAITQ);
}

bool pct_queue_find_request(const void *owner, struct pct_sleep *sleep)
{
	struct queue_set *set = set_for(owner);
	struct pct_queue *queue = find_queue(set, owner);
	struct request *request;
	bool found = false;

	if (!queue)
		return false;
	raw_spin_lock(&set->lock);
	for (request = queue->requests;
	     request < queue->requests + PCT_REQUESTS_MAX && queue->owner == owner && !found;
	     request++) {
		found = request->iocb && is_in_flight(request);
		if (!found) {
			request->iocb = NULL;
		} else if (request->direct) {
			sleep->cause = PCT_WAIT_DIRECT_IO;
		} else {
			sleep->cause = PCT_WAIT_READ;
			sleep->file = request->key;
			sleep->ino_ambiguous = request->ino_ambiguous;
		}
	}
	raw_spin_unlock(&set->lock);
	return found;
}

struct pct_queue *pct_queue_join(const void *owner, struct task_struct *task,
				 const struct pct_sleep *sleep)
{
	const long lost_sleeps = atomic_long_read(&pct_lost_sleeps);
	struct queue_set *set = set_for(owner);
	struct pct_queue *queue;
	struct pct_sleep ended;

	raw_spin_lock(&set->lock);
	queue = claim(set, owner);
	if (!queue) {
		raw_spin_unlock(&set->lock);
		return NULL;
	}
	ended = queue->sleep;
	if (ended.cause)
		pct_count_woken(task, &ended, sleep->since);
	/* A sleeper whose entry was evicted will never leave. */
	queue->sleepers = queue->lost_sleeps == lost_sleeps ? queue->sleepers + 1 : 1;
	queue->lost_sleeps = lost_sleeps;
	queue->sleep = *sleep;
	/* The queue can go on waiting after this thread wakes, so it needs its own key. */
	queue->sleep.thread.task = (unsigned long)queue;
	pct_count_sleep(task, &queue->sleep);
	raw_spin_unlock(&set->lock);
	pct_trace_sleep(task, &ended, sleep->since);
	return queue;
}

void pct_queue_leave(struct pct_queue *queue, struct task_struct *task)
{
	struct queue_set *set = set_for(READ_ONCE(queue->owner));
	struct pct_sleep ended = {};
	u64 now;

	raw_spin_lock(&set->lock);
	now = ktime_get_mono_fast_ns();
	if (queue->sleepers == 1) {
		ended = queue->sleep;
		queue->sleep.cause = PCT_WAIT_NONE;
		pct_count_woken(task, &ended, now);
	}
	if (queue->sleepers)
		queue->sleepers--;
	raw_spin_unlock(&set->lock);
	pct_trace_sleep(task, &ended, now);
}

void pct_queue_count_in(const struct pct_counter *counter, struct pct_queue *queue,
			struct task_struct *task)
{
	struct queue_set *set = set_for(READ_ONCE(queue->owner));

	raw_spin_lock(&set->lock);
	if (queue->sleep.cause)
		pct_count_existing(counter, task, &queue->sleep);
	raw_spin_unlock(&set->lock);
}
