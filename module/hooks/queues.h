/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_QUEUES_H
#define _PCT_QUEUES_H

#include "count/waits.h"

struct io_wq_work;
struct kiocb;
struct pct_queue;

/* The queues exist while the hooks are attached. */
int pct_queues_create(void);
void pct_queues_destroy(void);

/* An io_uring read, with IOCB_WAITQ, has found a page that is not ready. */
void pct_queue_buffered(const struct kiocb *iocb);
/* Each runs on entry to a kernel function. */
void pct_on_direct_io(const struct kiocb *iocb);
void pct_on_direct_io_done(const struct kiocb *iocb);
void pct_on_ring_handover(const struct io_wq_work *work);
void pct_on_ring_work(const struct io_wq_work *work);
/* A probe of the kernel's tracepoint. */
void pct_on_ring_wait(void *unused, void *ring, int min_events);

/* The rest need RCU, and interrupts disabled. */

/* If @owner has a request in flight, sets the cause and the file of @sleep and returns true. */
bool pct_queue_find_request(const void *owner, struct pct_sleep *sleep);

/*
 * Counts @sleep as a part of the wait of @owner's queue. Returns that queue, or NULL if there is
 * no room and nothing was counted.
 */
struct pct_queue *pct_queue_join(const void *owner, struct task_struct *task,
				 const struct pct_sleep *sleep);
void pct_queue_leave(struct pct_queue *queue, struct task_struct *task);
/* Counts the queue's wait in a @counter that has just started. */
void pct_queue_count_in(const struct pct_counter *counter, struct pct_queue *queue,
			struct task_struct *task);

#endif /* _PCT_QUEUES_H */
