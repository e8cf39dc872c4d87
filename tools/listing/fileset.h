/* SPDX-License-Identifier: GPL-2.0 */
/* The files that a command is about: its paths, and the options that add to or narrow them. */
#ifndef PAGECACHETOP_FILESET_H
#define PAGECACHETOP_FILESET_H

#include "listing/file-scan.h"
#include "listing/holders.h"
#include "sys/sys.h"

/*
 * Start from FILESET_EMPTY, read fileset_args() and selector_args(), then call fileset_prepare().
 */
struct fileset {
	struct strlist lists;
	bool nul_ended, one_mount, with_children;
	const char *range;
	struct sieve sieve;
	struct pids pids;
	struct selector selector;
	bool only_deleted, no_search, follows, follows_none;
	bool follows_file_links;	/* by default, a link to a regular file selects that */
	bool lenient;			/* a path that cannot be opened costs only itself */
	bool keeps_named;		/* a file that was named is listed unmeasured, as by SCAN_NAMES */

	bool has_paths;			/* if not, it is the whole machine */
	struct strlist given;		/* the paths, with those of the lists */
	struct user_path *places;
	size_t nr_places, nr_open;	/* the open ones are first */
	struct holders holders;
	struct channel channel;
	struct kernel_cache kernel;	/* right after a walk of the whole machine */
};

#define FILESET_EMPTY	{ .sieve = SIEVE_OPEN }

/* The options that set @set. They are those of the last call. */
const struct arg *fileset_args(struct fileset *set);
/* Ends the tool if they do not go together. @nr_paths are on the command line. */
void fileset_prepare(struct fileset *set, size_t nr_paths);

/* Whether it goes by processes or cgroups, as only the module can. */
static inline bool fileset_has_users(const struct fileset *set)
{
	return set->pids.count || selector_is_set(&set->selector);
}

/* Whether it is less than all that lies under its paths. */
bool fileset_is_narrowed(const struct fileset *set);

/* Opens @paths, and reads the lists. */
void fileset_open(struct fileset *set, char *const *paths, size_t count);
/* Closes the descriptors of the places. */
void fileset_close(struct fileset *set);
/* After that: finds the places of the same paths again. */
void fileset_reopen(struct fileset *set);
/* For fileset_open(), in links.c. */
void fileset_follow_links(struct fileset *set);

/*
 * These fill @listing, which has its channel and the flags that the caller wants. The first
 * gives each file that has pages once, deleted ones too. The second gives cold files as well,
 * once for each name; without paths, those of the processes or cgroups.
 */
void fileset_list_cached(struct fileset *set, struct listing *listing);
void fileset_list_all(struct fileset *set, struct listing *listing, enum scan_scope scope);
/* After either: counts only the range, if there is one. */
void fileset_cut(const struct fileset *set, struct listing *listing, bool keep_empty);

#endif
