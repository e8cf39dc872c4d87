/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The names in what the runtimes and the kubelet have written. This is for a helper: it can
 * block, and what it has read once it keeps, and never frees.
 */
#ifndef PAGECACHETOP_RUNTIME_STATE_H
#define PAGECACHETOP_RUNTIME_STATE_H

#include <sys/types.h>

#include "lib/util.h"

/* The bytes of a state file that is read, and of a name that is taken from one. */
#define STATE_FILE_MAX	(8 << 20)
#define STATE_NAME_MAX	512

/* Either is NULL if there is none, or it is not known. */
struct state_names {
	const char *container;
	const char *pod;		/* NAMESPACE/NAME */
	const char *dir;		/* of the runtime's state, in which @container is unique */
};

/* Of the container @id, which runs for @user. */
struct state_names state_of_container(const char *id, uid_t user);
struct state_names state_of_pod(const char *uid);

#endif
