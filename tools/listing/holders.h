/* SPDX-License-Identifier: GPL-2.0 */
/* The files that processes have open or mapped, by the ids of a walk. */
#ifndef PAGECACHETOP_HOLDERS_H
#define PAGECACHETOP_HOLDERS_H

#include "lib/lib.h"
#include "channel/channel.h"

struct holding {
	uint64_t id;
	pid_t pid;
};

/* Start from zero. */
struct holders {
	struct holding *holdings;	/* by id, one for each file */
	size_t count, capacity;
	struct strlist *paths;		/* optional: gets a path to each regular file */
};

/* All files of some processes, to which it may add. Ends the tool if one of those given is not there. */
void holders_of_processes(struct holders *holders, const struct channel *channel, struct pids *pids,
			  bool with_descendants);
/* The deleted files of all processes. */
void holders_of_deleted(struct holders *holders, const struct channel *channel);

/* The process that has the file @id, or 0. */
pid_t holder_pid(const struct holders *holders, uint64_t id);
/* The same as "command-pid", or NULL. It lasts until the next call. */
const char *holder_name(const struct holders *holders, uint64_t id);

#endif
