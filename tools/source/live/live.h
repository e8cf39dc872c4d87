/* SPDX-License-Identifier: GPL-2.0 */
/* The source that counts: who does what to which file, as the module's hooks see it. */
#ifndef PAGECACHETOP_LIVE_H
#define PAGECACHETOP_LIVE_H

#include "source/channel.h"
#include "source/collector.h"

/*
 * subtrees.c: what a path leads to, as parts of filesystems. The module names a file from the root
 * of its filesystem, so the file matches by whichever mount it was opened.
 */

struct subtree {
	uint32_t dev;
	bool overlay;
	bool searchable;	/* reachable at @target, and not on a network filesystem */
	bool has_left;		/* no longer under the path, but counts may still arrive */
	uint64_t file_id;	/* if it is the path itself, and no directory */
	char *root;
	char *target;
};

/* A file that is cached through an overlay. When it is evicted, it has only its layer's name. */
struct overlaid {
	uint32_t dev;		/* of the overlay */
	char *path;
};

/* Zero-initialize it. */
struct subtrees {
	const char *path;
	struct subtree *at;	/* the path itself first, and those that have left last */
	size_t count, capacity;
	unsigned int changes;
	struct hashmap overlaid;	/* by file id, at the start; a later file is seen opened */
	struct user_path upath;	/* has only the path of the first, for struct filesystem */

	int mount_id;
	pid_t pid;		/* a process of the other namespace that the path leads into */
	char *mountinfo;	/* of that process; compared to detect changes */
};

/* Exits if @path leads nowhere. */
void subtrees_open(struct subtrees *subtrees, const char *path, const struct channel *channel);
/* Looks the path up again. Returns NULL, or why the subtrees may be out of date. */
const char *subtrees_follow(struct subtrees *subtrees, const struct channel *channel,
			    bool mounts_changed);
void subtrees_drop_left(struct subtrees *subtrees);

/* memory-growth.c: how much cache and anonymous memory each process took in an interval. */

/* All in bytes. */
struct grower {
	UT_hash_handle hh;
	uint64_t key;
	uint64_t pid, process;		/* either can be 0 */
	char *command, *cgroup;		/* NULL until it has taken a noticeable amount */
	uint64_t added, released;	/* page cache that it brought in, and that it removed */
	uint64_t most_added;		/* its largest single increase, made in @cgroup */
	uint64_t anon_base, anon_peak, anon;
	uint64_t sample;		/* the last one that found it alive */
};

/* Zero-initialize it. */
struct growth {
	struct grower *growers;
	uint64_t samples;
	bool overflowed;
};

/* Adds what a process did to the page cache. */
void growth_count(struct growth *growth, const struct row *row);
/* Reads every process's anonymous memory from /proc. The first call sets the base. */
void growth_sample(struct growth *growth);
/* Starts a new interval from the last sample. */
void growth_restart(struct growth *growth);
void growth_free(struct growth *growth);
uint64_t grower_bytes(const struct grower *grower);

/* live.c */

/* Takes samples of the page accesses that pass the filter, but for its paths. */
struct sample_sink {
	struct pct_sample *samples;	/* room for PCT_SAMPLES_MAX */
	/* Called for each reply of the module, while the files that it names are there. */
	void (*take)(struct sample_sink *sink, const struct pct_flush_request *reply);
	/* Called now and then in a wait. Returns when it is due again. */
	double (*poll)(struct sample_sink *sink);
	/* Called when cgroups have come or gone, if arrivals are watched. */
	void (*cgroups_changed)(struct sample_sink *sink);
	uint32_t rate;			/* as sample_rate in struct pct_start_request */
	uint64_t file;			/* and as sample_file */
};

/* Zero-initialize it, and fill in the collector and the first group. */
struct live {
	struct collector collector;
	struct channel channel;
	double delay;			/* the length of an interval */
	bool of_command;		/* count only our descendants */
	bool is_daemon;			/* runs indefinitely, so it reads /proc less often */
	struct sample_sink *sink;	/* or NULL */

	void *buffer;
	char *caveat;			/* what this kernel cannot count, or NULL */
	double start, end;		/* of the running interval so far, on monotonic_time() */
	double clock_offset;		/* of ours from the module's, as in a time namespace */
	struct machine_stats machine;	/* at its start */
	struct hashmap cgroup_caches;	/* that were read since then */
	struct sleeper *sleepers;
	double cmdlines_due;

	struct subtrees *paths;		/* one for each of the filter's */
	size_t nr_paths;
	unsigned int path_changes;	/* a file's match is valid while ->matched_in equals this */
	char *path_problem;		/* in the running interval */
	int mountinfo;			/* tells when our mounts have changed */
	bool mounts_changed;		/* and they have changed */
	bool mounts_are_fresh;		/* those of other namespaces too */
	double mounts_due;		/* until then, a change of the mounts has to wait */
	unsigned int epoch;		/* a file's path holds while its ->named_in equals this */

	/* The files that had no name in the last reply, and the remaining budget for searches. */
	struct file **nameless;
	size_t nr_nameless, nameless_capacity;
	double search_budget, search_budget_time;

	bool has_suspects;
	struct growth growth;
	struct hashmap reclaimed;	/* of each cgroup, in the running interval */
	uint64_t pgsteal;
	double growth_due;
};

/* Opens the channel, and looks up what the filter names. Exits on failure. */
void live_open(struct live *live);
/*
 * Counts through the open channel. @flags are more PCT_START_*. Returns NULL, or why it cannot, for
 * the caller to free.
 */
char *live_start(struct live *live, unsigned int needs, unsigned int flags);
/* Adds what the module has to the running interval. */
void live_collect(struct live *live);
/* As PCT_IOC_CONTROL. Exits on failure. */
int live_control(const struct live *live, enum pct_control_action action, uint64_t value, uint64_t cgroup);
void live_stop(struct live *live);

/* The rest is for the files of this folder, and for the recorder. */

/* intake.c: turns the first @used bytes of the buffer into rows. */
void intake_reply(struct live *live, size_t used);
/* Counts the threads that are still asleep up to @time, on the module's clock. */
void sleepers_advance(struct live *live, uint64_t time);
/* Restarts the sleepers' longest wait, so that it covers only the next interval. */
void sleepers_new_interval(struct live *live);
void sleepers_forget(struct live *live);

/* match.c: matches files against the filter's paths, by their name and ->fs->dev. */
enum match match_file(const struct live *live, const struct file *file);
/* Another name of @file, from the root of *@dev, that matches. The caller frees it. Or NULL. */
char *match_alias(const struct live *live, const struct file *file, uint32_t *dev);
/* The file's path under one of the filter's, for the caller to free, or NULL. */
char *match_path(const struct live *live, const struct file *file);

/* files.c */
void files_take_file(struct live *live, const struct pct_file_record *record);
void files_take_link(struct live *live, const struct pct_link_record *record);
/* @name is from the root of the file's filesystem. */
void files_rename(struct live *live, struct file *file, const char *name, uint16_t flags);
/*
 * The name of the file @id that a count goes to, or NULL. Unless the task @opened the file by that
 * name, any will do, and one that matches is best.
 */
struct file *files_choose_name(struct live *live, uint64_t id, bool opened);
/* Brings ->path up to date. */
void files_find_path(struct live *live, struct file *file);

static inline bool file_is_nameless(const struct file *file)
{
	return !*file->name && !(file->flags & (PCT_BDEV | PCT_METADATA));
}

/* describe.c: for struct source_ops. */
void live_describe(struct source *source, struct file **files, size_t count, unsigned int needs);
char *live_path_inside(struct source *source, struct file *file, const char *cgroup);

/* nameless.c */
void find_nameless_files(struct live *live);

/* cmdlines.c: reads the arguments of each process, once in an interval. */
void ask_cmdlines(struct collector *collector);

/*
 * suspects.c: the task that runs reclaim is rarely its cause. The suspects are the processes that
 * took the most memory in the same interval, in the cgroup or machine that ran short.
 */
/* Call for every row of the running interval, before it is filtered. */
void suspects_count(struct live *live, const struct row *row);
/* Samples while reclaim runs, to catch who exits early. Returns when to call again. */
double suspects_poll(struct live *live);
/* Ranks the suspects of each shortage, at the end of the running interval. */
void suspects_rank(struct live *live);
void suspects_free(struct live *live);

#endif
