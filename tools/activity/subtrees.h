/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a path leads to, as parts of filesystems. The module names a file from the
 * root of its filesystem, so it matches by whichever mount it was opened.
 */
#ifndef PAGECACHETOP_SUBTREES_H
#define PAGECACHETOP_SUBTREES_H

#include "activity/overlaid.h"

struct subtree {
	uint32_t dev;
	bool overlay;
	bool searchable;	/* @target leads to it, and no server is in the way */
	bool past;		/* it has left the path, but counts from before may yet come */
	uint64_t file_id;	/* if it is the path itself, and no directory */
	char *root;
	char *target;
};

/* Start from zero. */
struct subtrees {
	const char *path;
	struct subtree *at;	/* the path itself first, and the past ones last */
	size_t count, capacity;
	unsigned int changes;
	struct overlaid *overlaid;	/* at the start; a file that comes later is seen opened */

	int mount_id;
	pid_t pid;		/* a process of the other namespace that the path leads into */
	char *mountinfo;	/* of that, as nothing else tells when it changes */
};

/* Ends the tool if @path leads nowhere. */
void subtrees_open(struct subtrees *subtrees, const char *path, const struct channel *channel);

/* Looks the path up again. Returns NULL, or why the subtrees may be out of date. */
const char *subtrees_follow(struct subtrees *subtrees, const struct channel *channel,
			    bool mounts_changed);
void subtrees_drop_past(struct subtrees *subtrees);

#endif
