/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Work that can block on the user's filesystems. A stalled disk holds its caller
 * beyond SIGKILL, so the work is done by a copy of the process, which can be left
 * behind. That helper holds neither the channel nor the standard streams, and
 * what it changes in memory is lost: it sends what it finds, and its messages.
 */
#ifndef PAGECACHETOP_ERRAND_H
#define PAGECACHETOP_ERRAND_H

#include "lib/util.h"

/* What a step may get stuck on. A filesystem goes by its device number. */
#define OBSTACLE_MOUNT(id)	(1ULL << 32 | (uint32_t)(id))
#define OBSTACLE_PATH		(2ULL << 32)
#define OBSTACLE_PROC		(3ULL << 32)
#define OBSTACLE_STATE(part)	(4ULL << 32 | (part))
#define OBSTACLE_CMDLINE	(5ULL << 32)
#define OBSTACLE_LINK		(6ULL << 32)

struct errand {
	size_t steps;
	void *data;
	/* In the helper: does one step. */
	void (*run)(void *data, size_t step);
	/* Gets each errand_send(). */
	void (*take)(void *data, size_t step, const void *head, const char *text);
	/* The step was not finished, or not tried. The next one is. */
	void (*give_up)(void *data, size_t step, const char *why);
	/* One that has stalled a step is not tried again for a while. */
	uint64_t obstacle;
	/* In place of that, where the steps differ. */
	uint64_t (*obstacle_of)(void *data, size_t step);

	int fd;			/* from errand_hand_over(), or -1 */
};

/* Returns when each step is done or given up. */
void errand_run(struct errand *errand);

#define GLANCE_STACK	(96 << 10)

/* An errand at a tenth of the cost, as its helper shares our memory. */
struct glance {
	/* In the helper. It may only make system calls, and use its stack and what this leads to. */
	bool (*look)(struct glance *glance);
	uint64_t obstacle;
	/* It raises this as a sign of progress. */
	_Atomic unsigned int progress;
};

/* Returns false if ->look() did, or was given up. */
bool errand_glance(struct glance *glance);

/* A step is given up after this long without progress. */
void errand_set_patience(unsigned int seconds);
/* No helper is to hold @fd, or with -1, whatever was named before. */
void errand_withhold(int fd);
/* Nor this one, whose lock must end with the tool. */
void errand_withhold_lock(int fd);
bool errand_is_helper(void);

/* The rest is for the helper. What it sends is held back until the next sign of progress. */
void errand_send(const void *head, size_t size, const char *text);
/* A sign of progress. It is cheap, and does nothing outside a helper. */
void errand_beat(void);
void errand_flush(void);
/* Waits until all that was sent has been taken. */
void errand_wait(void);
void errand_hand_over(int fd);

#endif
