/* SPDX-License-Identifier: GPL-2.0 */
/* The tool's only way to the module. module/protocol.h describes the requests and records. */
#ifndef PAGECACHETOP_CHANNEL_H
#define PAGECACHETOP_CHANNEL_H

#include "sys/sys.h"

/* records.c: reads the module's replies in place. */

struct records {
	const char *at, *end;
};

/* Only the member for the record's type may be read. */
union any_record {
	struct pct_fs_record fs;
	struct pct_inode_record inode;
	struct pct_cgroup_record cgroup;
	struct pct_task_record task;
	struct pct_file_record file;
	struct pct_link_record link;
	struct pct_counts_record counts;
	struct pct_wait_record wait;
	struct pct_layer_record layer;
};

/* @buffer is aligned to 8. */
static inline struct records records_in(const void *buffer, size_t size)
{
	return (struct records){ buffer, (const char *)buffer + size };
}

/*
 * The next record, or NULL at the end or at a corrupt record, in which case ->at is short of ->end.
 * A record that is returned holds all of its type's struct, its strings end inside it, and its
 * cause is valid.
 */
const struct pct_record *records_try_next(struct records *records);
/* The same, but a corrupt record exits. */
const struct pct_record *records_next(struct records *records);

static inline const struct pct_record *record_after(const struct pct_record *head)
{
	return (const void *)((const char *)head + head->size);
}

/* In a walk, the details of a file are the records of these types that follow its own. */
static inline bool is_detail(const struct pct_record *head)
{
	return head->type == PCT_REC_CHARGE || head->type == PCT_REC_CGROUP ||
	       head->type == PCT_REC_RANGE;
}

/* Whether the pages of @use lie in their chunk. */
static inline bool sample_is_valid(const struct pct_sample *use)
{
	return use->kind == PCT_ACCESS_TRUNCATE || use->kind == PCT_ACCESS_SKIPPED ||
	       (use->kind == PCT_ACCESS_TOO_LARGE && use->depth < 64) ||
	       (use->kind < PCT_NR_ACCESS_KINDS && use->nr && use->extent <= PCT_CHUNK_PAGES &&
		use->index % PCT_CHUNK_PAGES + use->nr <= use->extent);
}

/* channel.c */

struct channel {
	int fd;			/* -1 if it could not be opened */
	char *path;		/* by which a helper process opens it again */
	char why[200];		/* if it could not: the cause and the next step, in one line */
	bool is_second;
};

/* Two of the causes that channel_open() may give. */
bool locked_down(void);
bool module_missing(void);

/* Opens the channel and checks the module's version. */
bool channel_open(struct channel *channel);
/* The same, but exits on failure. */
void channel_require(struct channel *channel);
/* Returns @channel opened, or says that the kernel will be asked file by file and returns NULL. */
const struct channel *channel_or_scan(struct channel *channel);
/* A second descriptor, to count with. Returns false with errno. */
bool channel_open_second(struct channel *channel, const struct channel *first);
void channel_close(struct channel *channel);

/* Zero-initialize it. Another walk reuses the buffer, and so ends the life of its records. */
struct walk {
	void *buffer;
	size_t size;
	struct pct_walk_request reply;
};

/*
 * Walks from @fd, which is called @label. @flags are PCT_WALK_*. Returns 0 or a negative errno.
 * A zeroed head follows the records.
 */
int channel_walk(const struct channel *channel, struct walk *walk, enum pct_scope scope,
		 unsigned int flags, int fd, const char *label);
/* Walks @upath, or the whole machine if that is NULL. Exits on failure. */
void channel_walk_upath(const struct channel *channel, struct walk *walk,
			const struct user_path *upath, unsigned int flags);
void walk_free(struct walk *walk);

static inline struct records walk_records(const struct walk *walk)
{
	return records_in(walk->buffer, walk->reply.used);
}

/* Memory that costs nothing until it is written. Release it with munmap(). */
void *reserve_buffer(size_t size);

/* probe.c: what the module knows of one file. */

/* Its pointers are valid until the next probe. */
struct probe {
	int error;			/* 0 or a negative errno */
	uint64_t id, ino, size;
	uint32_t dev;
	unsigned int flags;		/* enum pct_file_flag */
	const char *name;		/* only from probe_name() */
	struct page_counts pages;	/* the states only with PCT_WALK_CHARGES */
	const struct pct_fs_record *fs;
	const struct pct_record *details;
	size_t details_size;
};

/*
 * These return false after an error, and also if the file cannot hold page cache.
 * @flags are PCT_WALK_*. @fd may be O_PATH.
 */
bool probe_file(const struct channel *channel, int fd, unsigned int flags, struct probe *probe);
/* In a helper process. A symbolic link is not followed. */
bool probe_at(const struct channel *channel, int dirfd, const char *name, unsigned int flags,
	      struct probe *probe);
/* Of a file that is in use. The lookup is that of lookup_path(), and so never blocks for long. */
bool probe_path(const struct channel *channel, const char *path, uint64_t stall_key,
		unsigned int flags, struct probe *probe);
/* Of an inode of any type, with its path from the root of its filesystem. */
bool probe_name(const struct channel *channel, int fd, struct probe *probe);

/* After a probe with PCT_WALK_CHARGES. The name of the cgroup @id, or "" if it has none. */
const char *probe_cgroup_name(const struct probe *probe, uint64_t id);
/* The cgroup that most of the pages are charged to, for the caller to free, or NULL. */
char *probe_charged_to(const struct probe *probe);

/* Marks the result as incomplete if @fs, which may be NULL, can hide the pages of @what. */
void warn_if_passthrough(const struct pct_fs_record *fs, const char *what);

enum page_state {
	PAGE_DIRTY	= BIT(0),
	PAGE_WRITEBACK	= BIT(1),
	PAGE_MAPPED	= BIT(2),
	PAGE_LOCKED	= BIT(3),
	PAGE_ACTIVE	= BIT(4),
};

/* Consecutive cached pages with the same state and cgroup. */
struct page_run {
	struct extent pages;
	uint64_t cgroup;	/* the id of the one that is charged, or 0 */
	unsigned int state;	/* enum page_state */
	/* False while they are being read, if that failed, or if only some blocks were written. */
	bool is_uptodate;
};

/* Set *@cursor to a file's details, which may be NULL. Each call gives the next of one type. */
const void *details_next(const struct pct_record **cursor, enum pct_record_type type);
/* There are runs only with PCT_WALK_RANGES. */
bool details_next_run(const struct pct_record **cursor, struct page_run *run);
/* The id of the cgroup with most pages, of those that @counts accepts if it is not NULL. */
uint64_t details_main_cgroup(const struct pct_record *details,
			     bool (*counts)(uint64_t cgroup, const void *data), const void *data);
/* The name of a cgroup as reports show it, for the caller to free, or NULL. */
char *cgroup_record_name(const struct pct_cgroup_record *record);

#endif
