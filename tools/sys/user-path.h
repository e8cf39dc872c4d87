/* SPDX-License-Identifier: GPL-2.0 */
/* A path that the user gave, and the mounts below it. */
#ifndef PAGECACHETOP_USER_PATH_H
#define PAGECACHETOP_USER_PATH_H

#include "sys/mounts.h"

struct user_path {
	int fd;			/* O_PATH; -1 for one of a long list */
	char *path;		/* absolute and without links, if it has such a name */
	mode_t mode;
	uint32_t dev;		/* as stat(2) has it, which need not be the superblock's */
	int mount_id;
	bool has_mounts;	/* false only if none lies below */
	bool one_mount;		/* those are to be left out */
	bool is_linked;		/* not given, but the target of a symbolic link */
	bool has_links;		/* some link below it has added a place */
};

/* Returns 0, or a negative errno as reach() does. */
int user_path_try_open(struct user_path *place, const char *given);
/* The same for the target of the symbolic link @link. One in another process's root stays there. */
int user_path_try_follow(struct user_path *place, const char *link);
/* As user_path_try_open(), but a failure ends the tool. */
void user_path_open(struct user_path *place, const char *given);
void user_path_close(struct user_path *place);
/* An array of them, for all of the tool's run. */
struct user_path *user_paths_open(char *const *given, size_t count);
/*
 * Adds those of @given that can be opened to @places, closed, and says which cannot. Returns how
 * many.
 */
size_t user_paths_find(struct user_path *places, char *const *given, size_t count);
/* Opens such a one, and returns 0 or a negative errno. */
int user_path_reopen(struct user_path *place);
/* Marks the result as incomplete, for such an errno. */
void user_path_missed(const char *given, int error);

/* What the module may call it: short enough for that. It lasts until the next call. */
const char *user_path_label(const struct user_path *place);

/* In a helper, opens a file or block device for reading. Returns a descriptor, or -1 with errno. */
int user_path_read(const struct user_path *place);

/* The mount that it is on, if that is known. */
const struct mount *user_path_mount(const struct user_path *place);

/* Gets a mount below a place, and its path. @behind_server: it, or one on the way, has one. */
typedef void user_path_mount_fn(const struct mount *mount, const char *path, bool behind_server,
			    void *data);

/* Visits the mounts below, also the covered ones. False if they cannot be known. */
bool user_path_visit_mounts(const struct user_path *place, user_path_mount_fn *visit, void *data);

#endif
