/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The contents of the cache, as the module's walk finds them, or a scan that asks about each file.
 * ls reads them as a source. The commands that act on files go through the listing itself.
 */
#ifndef PAGECACHETOP_WALK_H
#define PAGECACHETOP_WALK_H

#include <dirent.h>

#include "model/model.h"
#include "source/channel.h"

/* holders.c: the files that processes have open or mapped. */

/* Zero-initialize it. */
struct holders {
	struct hashmap pids;		/* by the ids that files have in a walk */
	struct strlist *paths;		/* optional: gets a path to each regular file */
};

/* Adds descendants to the filter's processes. Exits if a given process is not there. */
void holders_of_processes(struct holders *holders, const struct channel *channel,
			  struct filter *filter);
/* The deleted files of all processes. */
void holders_of_deleted(struct holders *holders, const struct channel *channel);
/* The holder of the file @id as "command-pid", for the caller to free, or NULL. */
char *holder_name(const struct holders *holders, uint64_t id);

/* layers.c: reads the directories that an overlay is made of. */

struct layers {
	const struct pct_layer_record **used;	/* which overlay has which layer */
	size_t count, capacity;
	struct hashmap roots;			/* where each layer is */
};

void layers_add(struct layers *layers, const struct pct_layer_record *record);
void layers_free(struct layers *layers);

/* @rest is the directory of the regular file, below the one given: empty, or with a slash first. */
typedef bool layer_visit_fn(void *data, const char *rest, const struct dirent64 *entry);

/*
 * In a helper: visits all that the layers have under the directory @fd of the overlay @mount.
 * Returns false if @visit did, or if the overlay may show a file by another name than a layer has.
 */
bool layers_visit(const struct layers *layers, const struct channel *channel,
		  const struct mount *mount, int fd, layer_visit_fn *visit, void *data);

/* listing.c */

struct listed_fs {
	struct filesystem fs;
	unsigned int flags;		/* enum pct_fs_flag */
	const char *mounted;		/* where it starts under the path; may be empty */
};

struct listed_file {
	struct file file;
	uint64_t past_end;		/* bytes */
	const struct pct_record *details;
};

/* Zero-initialize it, and set the first group. */
struct listing {
	struct source source;		/* its filter, if any, lets a scan skip files */
	const struct channel *channel;	/* NULL without the module */
	unsigned int flags;		/* enum pct_walk_flag */
	bool no_search;			/* for names: see search.c */

	struct listed_file *files;
	size_t count, capacity;
	unsigned int file_flags;	/* every flag that a file has had */
	struct hashmap filesystems;	/* pointers; those of one path follow each other */
	struct hashmap cgroups;		/* pointers, by their ids */
	bool by_cgroup;			/* only the pages of the cgroups that match count */
	uint64_t walked;		/* bytes that the walks found, without the unplaced */
	struct layers layers;
	struct holders holders;
	struct block *blocks;
};

#define for_each_listed(listing, listed)							\
	for (struct listed_file *listed = (listing)->files;					\
	     listed < (listing)->files + (listing)->count; listed++)

static inline struct listed_fs *listed_fs_at(const struct listing *listing, size_t index)
{
	return *(struct listed_fs **)hashmap_at(&listing->filesystems, index);
}

/*
 * Adds what the module finds at @upath, or with NULL on the whole machine. That includes the
 * unplaced files: those with no name in memory, which may or may not be under @upath.
 */
void listing_walk(struct listing *listing, const struct user_path *upath);
/* Keeps the files that @keep accepts. */
void listing_filter(struct listing *listing, bool (*keep)(const struct listed_file *, const void *),
		    const void *data);
/* Keeps the first entry of each file, or the first that has a name. */
void listing_drop_repeats(struct listing *listing);
/* Drops what is still unplaced. With ->no_search, that makes the result incomplete. */
void listing_drop_unplaced(struct listing *listing);
/* Empties it, and keeps the first group of members. */
void listing_clear(struct listing *listing);

/* Zeroed memory that lasts as long as the files. */
void *listing_alloc(struct listing *listing, size_t size);
char *listing_strdup(struct listing *listing, const char *text);
/* NULL if there is none. */
struct listed_fs *listing_find_fs(const struct listing *listing, const struct user_path *upath,
				  uint32_t dev);
struct listed_fs *listing_get_fs(struct listing *listing, const struct user_path *upath,
				 uint32_t dev, const char *type);
/* Returns room for one more file, which the caller fills in. */
struct listed_file *listing_add(struct listing *listing, unsigned int flags);

/*
 * False for metadata, shared memory, and devices that the user did not name. For listing_filter().
 */
bool listed_is_file(const struct listed_file *listed, const void *unused);
/* As file_path(). @flags stand in for the file's own. */
const char *listed_path(const struct file *file, unsigned int flags);

/* charges.c: the cgroups that the pages of a listing are charged to. */

void listing_add_cgroup(struct listing *listing, const struct pct_cgroup_record *record);
/* Call after the walks. From then on, only pages charged to the selected cgroups count. */
void listing_match_cgroups(struct listing *listing);
/* The names of those that have been removed. */
void listing_removed_cgroups(const struct listing *listing, struct strlist *names);
/* As details_next_run(), but only the runs that count. */
bool listing_next_run(const struct listing *listing, const struct pct_record **cursor,
		      struct page_run *run);
/* The cached bytes of the file that count. */
uint64_t listed_bytes(const struct listing *listing, const struct listed_file *listed);
/* The cgroup that most of those are charged to, or NULL. */
char *listed_charged_to(const struct listing *listing, const struct listed_file *listed);
/* An empty set for the fields that the walk has measured. */
struct rowset listing_rowset(const struct listing *listing);
/* Adds a row for each cgroup, with @as for its file. Returns false if the file has none. */
bool listed_add_rows(struct listing *listing, const struct listed_file *listed, struct file *as,
		     struct rowset *rows);

/* source.c */

/* Where a filesystem of a listing is mounted, or what it is. It lasts as that of file_path(). */
const char *listed_mount(const struct filesystem *fs);
/* Makes the files the rows of ->source. With @keeps_empty, also those with no page that counts. */
struct source *listing_as_source(struct listing *listing, bool keeps_empty);

/*
 * scan.c: asks about each file that has a name. That needs no module, and sees files with no cached
 * page too. It misses those that are deleted or hidden under a mount.
 */

enum scan_scope {
	SCAN_CACHED,
	SCAN_ALL,
	SCAN_NAMES,		/* opens no file, and so knows only names and inode numbers */
	SCAN_LINKS,		/* the names of the symbolic links, in place of the files */
};

/* Asks the module if the listing has a channel. A file can come more than once. */
void scan_files(struct listing *listing, const struct user_path *upaths, size_t count,
		enum scan_scope scope);

/*
 * search.c: the kernel can reclaim a file's dentry and keep its pages. A search reads directories
 * to find the names of such files, and stops as soon as none is left.
 */

struct search_tree {
	uint32_t dev;
	bool is_overlay;
	/* It starts at @mount if there is one, and else at @upath, which need not be open. */
	const struct mount *mount;
	const struct user_path *upath;
	const char *path;		/* with which the names that are found begin */
};

/* Zero-initialize it, and fill in the second group. */
struct search {
	struct crawl crawl;		/* first, so that a visitor can get back here */

	const struct channel *channel;
	void (*found)(struct search *search, struct file *file, const char *path);
	void *data;
	unsigned int probe_flags;	/* PCT_WALK_FILE_IDS if the files have such ids */
	const struct layers *layers;	/* optional */
	bool is_placing;		/* a total depends on it, and not just a name */
	uint64_t entries_max;		/* unless 0, it gives up after so many, or at @deadline */
	double deadline;

	size_t left;			/* files to find */
	char *trouble;			/* why the first directory could not be searched */

	struct search_tree tree;
	int overlay;			/* its descriptor, while its layers are read */
	struct sort_item *by_inode;
	struct file **files;		/* NULL once found */
	size_t count, capacity;
	struct hashmap left_by_dev;
};

/* Add all files before the first tree is searched. */
void search_add(struct search *search, struct file *file);
/* Whether a file that is left may be on that filesystem. */
bool search_wants(const struct search *search, uint32_t dev, bool is_overlay);
void search_tree(struct search *search, struct search_tree tree);
void search_report_error(struct search *search, const char *path, const char *cause);
void search_free(struct search *search);

/* missing-names.c: the searches of a listing. */

/*
 * Files that are found under their path get their names, and stop being unplaced. If it cannot
 * look everywhere, the result is marked incomplete.
 */
void listing_search_unplaced(struct listing *listing);
/* For the names that are missing or truncated: of @count @files, or with NULL of all. */
void listing_search_names(struct listing *listing, struct file *const *files, size_t count);

/* fileset.c: the files that a command works on, as chosen by its paths and options. */

/* Start from FILESET_EMPTY, read fileset_args() and selector_args(), then fileset_prepare(). */
struct fileset {
	struct filter filter;		/* its paths are the given ones, with those of the lists */
	struct strlist lists;
	bool nul_ended, one_mount, follows, follows_none;
	bool follows_file_links;	/* by default, a link to a regular file selects that */
	bool lenient;			/* go on if a path cannot be opened */
	bool keeps_named;		/* list a named file unmeasured, as SCAN_NAMES does */

	bool has_paths;			/* if not, it is the whole machine */
	struct user_path *upaths;
	size_t nr_upaths, nr_open;	/* the open ones are first */
	struct channel channel;
};

#define FILESET_EMPTY	{ .filter = FILTER_ALL }

/* The options that set @set. The array is static. */
const struct arg *fileset_args(struct fileset *set);
/* Exits if the options conflict. @nr_paths is the number of paths on the command line. */
void fileset_prepare(struct fileset *set, size_t nr_paths);
/* Opens @paths, and reads the lists. */
void fileset_open(struct fileset *set, char *const *paths, size_t count);
/* Closes the descriptors of the paths. */
void fileset_close(struct fileset *set);
/* Reopens the same paths after they were closed. */
void fileset_reopen(struct fileset *set);
/* For fileset_open(), in links.c. */
void fileset_follow_links(struct fileset *set);

/*
 * These fill @listing, which has its channel and the flags that the caller wants. The first gives
 * each file that has pages once, deleted ones too. The second gives cold files as well, once for
 * each name; without paths, those of the processes or cgroups.
 */
void fileset_list_cached(struct fileset *set, struct listing *listing);
void fileset_list_all(struct fileset *set, struct listing *listing, enum scan_scope scope);
/* In source.c: chooses the way and the flags by @needs, and lists what is cached. */
struct source *fileset_as_source(struct fileset *set, struct listing *listing, unsigned int needs);

/* sampler.c: the cached bytes under paths, in cgroups or on the machine, cheaply and repeatedly. */

/* Zero-initialize it, and set at most one of @paths and @selector. */
struct sampler {
	struct strlist paths;
	struct selector selector;	/* resolved */

	bool started;
	struct channel channel;
	struct listing listing;
	struct hashmap outside;		/* unnamed files known to lie outside the paths */
};

/* Exits if it cannot measure. A path may go away after the first sample. */
uint64_t take_sample(struct sampler *sampler);

#endif
