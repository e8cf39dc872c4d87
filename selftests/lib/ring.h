/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_RING_H
#define SELFTESTS_RING_H

#include <liburing.h>

/* io_uring_queue_init(3) that must succeed, also where io_uring is disabled by default. */
void ring_create(struct io_uring *ring, unsigned int depth, unsigned int flags);

#endif
