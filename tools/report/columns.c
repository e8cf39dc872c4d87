// SPDX-License-Identifier: GPL-2.0
/* The one table behind help, sorting, every format and the man page. */
#include <strings.h>

#include "report/columns.h"

#define COLUMN(field, kind, in, metric_name, text)				\
	{ .name = #field, .type = COLUMN_##kind, .views = (in), .help = (text),	\
	  .offset = offsetof(struct row, field), .metric = (metric_name) }
#define RATIO(label, part, all, in, text)					\
	{ .name = #label, .type = COLUMN_RATIO, .views = (in), .help = (text),	\
	  .offset = offsetof(struct row, part), .whole = offsetof(struct row, all) }

/* In the order of --output-all: names last, as they can be of any length. */
const struct column columns[] = {
	COLUMN(pid, ID, VIEW_PROCESS | VIEW_EVICTION, NULL,
	       "process ID, in the viewer's PID namespace"),
	COLUMN(lookups, COUNT, VIEWS_LOOKUP, "lookups_total",
	       "pages asked of the cache by reads and page faults"),
	RATIO(hit_ratio, hits, lookups, VIEWS_LOOKUP,
	      "hits / lookups: 0 for a cold read, 1 for a warm one"),
	COLUMN(hits, COUNT, VIEWS_LOOKUP, "hits_total",
	       "lookups of a page that was there already"),
	COLUMN(readahead, COUNT, VIEWS_LOOKUP, "readahead_total",
	       "lookups that were the first use of a page read ahead"),
	COLUMN(misses, COUNT, VIEWS_LOOKUP, "misses_total",
	       "lookups of a page that was absent when the call began"),
	COLUMN(offset, ID, VIEW_MAP, NULL,
	       "byte of the file at which the run of pages starts"),
	COLUMN(length, BYTES, VIEW_MAP, "length_bytes",
	       "bytes in the run of pages"),
	COLUMN(cached, BYTES, VIEW_FILE | VIEW_CGROUP | VIEWS_LS | VIEW_MAP | VIEW_CHECK,
	       "cached_bytes", "bytes in the page cache"),
	COLUMN(size, BYTES, VIEW_FILE | VIEWS_LS | VIEW_CHECK, "size_bytes",
	       "size of the file, or of the cached files of a group"),
	RATIO(cached_ratio, within, span, VIEWS_LS | VIEW_CHECK,
	      "share of the pages that the size spans that is cached"),
	COLUMN(dirty, BYTES, VIEWS_LS | VIEW_MAP, "dirty_bytes",
	       "cached bytes that wait to be written"),
	COLUMN(writeback, BYTES, VIEWS_LS | VIEW_MAP, "writeback_bytes",
	       "cached bytes that are being written"),
	COLUMN(mapped, BYTES, VIEWS_LS | VIEW_MAP, "mapped_bytes",
	       "cached bytes that a process has mapped"),
	COLUMN(locked, BYTES, VIEW_MAP, "locked_bytes",
	       "cached bytes that reclaim cannot take, as after mlock(2)"),
	COLUMN(added, BYTES, VIEWS_LOOKUP, "added_bytes_total",
	       "bytes brought into the cache"),
	COLUMN(removed, BYTES, VIEWS_TOP, "removed_bytes_total",
	       "bytes taken out of the cache"),
	COLUMN(dirtied, BYTES, VIEWS_LOOKUP, "dirtied_bytes_total",
	       "bytes made dirty; not known on tmpfs"),
	COLUMN(refaulted, BYTES, VIEWS_LOOKUP, "refaulted_bytes_total",
	       "bytes read in again after reclaim had evicted them"),
	COLUMN(wasted, BYTES, VIEWS_TOP, "wasted_bytes_total",
	       "bytes read ahead, then removed unused"),
	COLUMN(lost, BYTES, VIEW_CGROUP, "lost_bytes_total",
	       "bytes charged to the cgroup that reclaim took"),
	COLUMN(procs, COUNT, VIEW_FILE | VIEW_CGROUP, "procs",
	       "number of processes"),
	COLUMN(files, COUNT, VIEW_PROCESS | VIEW_CGROUP | VIEWS_LS | VIEW_CHECK, "files",
	       "number of files"),
	COLUMN(dev, DEV, VIEW_FILE | VIEW_EVICTION | VIEW_LS_FILE | VIEW_LS_MOUNT, NULL,
	       "major:minor of the filesystem that holds the pages"),
	COLUMN(ino, ID, VIEW_FILE | VIEW_EVICTION | VIEW_LS_FILE, NULL,
	       "number of the inode that holds the pages"),
	COLUMN(fstype, TEXT, VIEW_LS_FILE | VIEW_LS_MOUNT, NULL,
	       "type of the filesystem"),
	COLUMN(state, TEXT, VIEW_MAP, NULL,
	       "cached, and any of +dirty, +writeback, +mapped, +locked"),
	COLUMN(cause, TEXT, VIEW_EVICTION, NULL,
	       "memory, limit, truncate, drop or other"),
	COLUMN(holder, TEXT, VIEW_LS_FILE, NULL,
	       "a process that keeps a deleted file alive, as command-pid"),
	COLUMN(command, TEXT, VIEW_PROCESS | VIEW_EVICTION, NULL,
	       "name of the process"),
	COLUMN(charged_to, PATH, VIEW_FILE | VIEW_EVICTION | VIEW_LS_FILE, NULL,
	       "the cgroup that most of the pages are charged to"),
	COLUMN(cgroup, PATH, VIEW_PROCESS | VIEW_CGROUP | VIEW_EVICTION | VIEW_LS_CGROUP, NULL,
	       "cgroup of the tasks; in ls, the one that is charged"),
	COLUMN(mount, PATH, VIEW_LS_MOUNT, NULL,
	       "where the filesystem is mounted"),
	COLUMN(dir, PATH, VIEW_LS_DIR, NULL,
	       "the directory, with all that is below it"),
	COLUMN(file, PATH, VIEW_FILE | VIEW_EVICTION | VIEW_LS_FILE | VIEW_MAP | VIEW_CHECK, NULL,
	       "path of the file, or in brackets what it is"),
	{}
};

_Static_assert(ARRAY_SIZE(columns) <= COLUMNS_MAX, "a selection must hold every column");

const struct column *column_find(const char *name, unsigned int views)
{
	for (const struct column *column = columns; column->name; column++)
		if (column->views & views && !strcasecmp(column->name, name))
			return column;
	return NULL;
}

double column_ratio(const struct column *column, const struct row *row)
{
	uint64_t whole = *(const uint64_t *)((const char *)row + column->whole);
	uint64_t part = column_number(column, row);

	if (!whole || whole == UNKNOWN || part == UNKNOWN)
		return -1;
	/* A file can shrink between the reading of its pages and of its size. */
	return part < whole ? (double)part / whole : 1;
}
