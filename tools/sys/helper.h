/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Work that can block on the user's filesystems. A stalled disk holds its caller
 * beyond SIGKILL, so the work is done by a copy of the process, which can be left
 * behind. That helper holds neither the channel nor the standard streams, and
 * what it changes in memory is lost: it sends what it finds, and its messages.
 */
#ifndef PAGECACHETOP_HELPER_H
#define PAGECACHETOP_HELPER_H

#include "lib/util.h"

/* What a step may get stuck on. A filesystem goes by its device number. */
#define STALL_MOUNT(id)	(1ULL << 32 | (uint32_t)(id))
#define STALL_PATH		(2ULL << 32)
#define STALL_PROC		(3ULL << 32)
#define STALL_STATE(part)	(4ULL << 32 | (part))
#define STALL_CMDLINE	(5ULL << 32)
#define STALL_LINK		(6ULL << 32)

struct helper_job {
	size_t steps;
	void *data;
	/* In the helper: does one step. */
	void (*run)(void *data, size_t step);
	/* Gets each helper_send(). */
	void (*take)(void *data, size_t step, const void *head, const char *text);
	/* The step was not finished, or not tried. The next one is. */
	void (*give_up)(void *data, size_t step, const char *why);
	/* One that has stalled a step is not tried again for a while. */
	uint64_t stall_key;
	/* In place of that, where the steps differ. */
	uint64_t (*stall_key_of)(void *data, size_t step);

	int fd;			/* from helper_send_fd(), or -1 */
};

/* Returns when each step is done or given up. */
void helper_run(struct helper_job *errand);

#define GLANCE_STACK	(96 << 10)

/* An errand at a tenth of the cost, as its helper shares our memory. */
struct glance {
	/* In the helper. It may only make system calls, and use its stack and what this leads to. */
	bool (*look)(struct glance *glance);
	uint64_t stall_key;
	/* It raises this as a sign of progress. */
	_Atomic unsigned int progress;
};

/* Returns false if ->look() did, or was given up. */
bool errand_glance(struct glance *glance);

/* A step is given up after this long without progress. */
void helper_set_timeout(unsigned int seconds);
/* No helper is to hold @fd, or with -1, whatever was named before. */
void helper_withhold(int fd);
/* Nor this one, whose lock must end with the tool. */
void helper_withhold_lock(int fd);
bool in_helper(void);

/* The rest is for the helper. What it sends is held back until the next sign of progress. */
void helper_send(const void *head, size_t size, const char *text);
/* A sign of progress. It is cheap, and does nothing outside a helper. */
void helper_heartbeat(void);
void helper_flush(void);
/* Waits until all that was sent has been taken. */
void helper_wait(void);
void helper_send_fd(int fd);

#endif
