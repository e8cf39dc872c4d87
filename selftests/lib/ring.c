// SPDX-License-Identifier: GPL-2.0
#include "ring.h"
#include "util.h"

#define URING_DISABLED "/proc/sys/kernel/io_uring_disabled"

void ring_create(struct io_uring *ring, unsigned int depth, unsigned int flags)
{
	const char *disabled = access(URING_DISABLED, F_OK) ? NULL : read_text(URING_DISABLED);

	/* RHEL disables io_uring. An existing ring keeps working once it is disabled again. */
	if (disabled)
		write_text(URING_DISABLED, "0");
	errno = -io_uring_queue_init(depth, ring, flags);
	if (errno)
		die("cannot make an io_uring: %m");
	if (disabled)
		write_text(URING_DISABLED, disabled);
}
