/* SPDX-License-Identifier: GPL-2.0 */
/* The tool's only way to the module. */
#ifndef PAGECACHETOP_CHANNEL_H
#define PAGECACHETOP_CHANNEL_H

#include "channel/records.h"

enum channel_problem {
	CHANNEL_OK,
	CHANNEL_NO_MODULE,
	CHANNEL_NO_TRACEFS,
	CHANNEL_NO_PRIVILEGE,
	CHANNEL_LOCKDOWN,
	CHANNEL_VERSION,
	CHANNEL_BUSY,
	CHANNEL_ERROR,
};

struct channel {
	int fd;			/* -1 if there is a problem */
	char *path;		/* by which a helper opens it again */
	enum channel_problem problem;
	char why[200];		/* the cause and the next step, in one line */
	bool is_another;
};

/* Two of the causes that channel_open() may give. */
bool locked_down(void);
bool module_missing(void);

/* Opens the channel and checks the module's version. */
bool channel_open(struct channel *channel);
/* The same, but a problem ends the tool. */
void channel_require(struct channel *channel);
/* Another descriptor, to count with. No errand may run until it is closed. False with errno. */
bool channel_open_another(struct channel *channel, const struct channel *first);
void channel_close(struct channel *channel);

/* Start from zero. Another walk reuses the buffer, and so ends the life of its records. */
struct walk {
	void *buffer;
	size_t size;
	struct pct_walk_request answer;
};

/*
 * Walks from @fd, which is called @label. @flags are PCT_WALK_*. Returns 0 or a
 * negative errno. A zeroed head follows the records.
 */
int channel_walk(const struct channel *channel, struct walk *walk, enum pct_scope scope,
		 unsigned int flags, int fd, const char *label);
/* In a helper: the one file @name in @dirfd, with no name. A link is not followed. */
int channel_walk_entry(const struct channel *channel, struct walk *walk, unsigned int flags,
		       int dirfd, const char *name);
/* What to tell the user about such an errno. */
const char *walk_problem(int error);
void walk_free(struct walk *walk);

static inline struct records walk_records(const struct walk *walk)
{
	return records_in(walk->buffer, walk->answer.used);
}

/* The first inode of an answer, as to PCT_SCOPE_FILE, or NULL. */
const struct pct_inode_record *walk_inode(const struct walk *walk);
const struct pct_fs_record *walk_filesystem(const struct walk *walk);

/* Marks the result as incomplete if @fs, which may be NULL, can hide the pages of @what. */
void beware_passthrough(const struct pct_fs_record *fs, const char *what);

/* Memory that costs nothing until it is written. Release it with munmap(). */
void *reserve_buffer(size_t size);

#endif
