/* SPDX-License-Identifier: GPL-2.0 */
/* Where the container runtimes of this host keep their state. */
#ifndef PAGECACHETOP_STATE_DIRS_H
#define PAGECACHETOP_STATE_DIRS_H

#include <sys/types.h>

#include "lib/words.h"

/* It has a directory for each namespace of containerd. */
#define CONTAINERD_TASKS	"/run/containerd/io.containerd.runtime.v2.task"

enum state_kind {
	STATE_DOCKER,		/* DIR/ID/config.v2.json */
	STATE_BUNDLES,		/* DIR/ID/config.json */
	STATE_STORAGE,		/* DIR/containers.json, DIR/ID/userdata/config.json */
	NR_STATE_KINDS,
};

/* Start from zero. Each call adds those that it lacks. */
struct state_dirs {
	struct words of[NR_STATE_KINDS];
};

void state_dirs_add_usual(struct state_dirs *dirs);
void state_dirs_add_rootless(struct state_dirs *dirs, uid_t user);
/* Wherever a runtime was told to keep it, it mounts the roots of its containers there. */
void state_dirs_add_mounted(struct state_dirs *dirs);

#endif
