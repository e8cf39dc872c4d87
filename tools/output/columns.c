// SPDX-License-Identifier: GPL-2.0
/* The one table behind help, sorting, every format and the man page. */
#include "output/columns.h"

#define AT(field)	offsetof(struct row, field)
#define COLUMN(field, kind, metric_name, text)						\
	{ .name = #field, .type = COLUMN_##kind, .offset = AT(field), .metric = (metric_name),	\
	  .help = (text) }
#define RATIO(label, part, all, in, text)						\
	{ .name = #label, .type = COLUMN_RATIO, .offset = AT(part), .whole = AT(all),	\
	  .family = (in), .help = (text) }
/* One of enum pct_count, whose place there gives its unit. */
#define COUNTED(label, count, in, metric_name, text)					\
	{ .name = #label, .type = (count) < PCT_NR_LOOKUP_COUNTS ? COLUMN_COUNT : COLUMN_BYTES,	\
	  .in_pages = (count) >= PCT_NR_LOOKUP_COUNTS, .offset = AT(counts[count]),	\
	  .family = (in), .metric = (metric_name), .help = (text) }

/* In the order of --output-all: names last, as they can be of any length. */
const struct column columns[] = {
	COLUMN(time, TIME, NULL, "when the interval ended; for scripts, in seconds since 1970"),
	COLUMN(pid, ID, NULL, "process ID, in the viewer's PID namespace"),
	COLUMN(cache_size, EXTENT, NULL, "bytes of cache that the work would have to itself"),
	COLUMN(waited, SECONDS, "waited_seconds_total", "time that threads waited for the cache"),
	COLUMN(waits, COUNT, "waits_total", "calls that began to wait, and passes of reclaim"),
	COLUMN(longest, SECONDS, "longest_seconds",
	       "the longest wait, as far as it is in the interval"),
	{ .name = "lookups",
	  .type = COLUMN_COUNT,
	  .offset = AT(lookups),
	  .metric = "lookups_total",
	  .family = FAMILY_USE,
	  .help = "pages asked of the cache by reads and page faults" },
	RATIO(hit_ratio, counts[PCT_HITS], lookups, FAMILY_USE,
	      "hits / lookups: 0 for a cold read, 1 for a warm one"),
	{ .name = "hit_ratio_exact",
	  .type = COLUMN_EXACT,
	  .offset = AT(unseen_hits),
	  .help = "false if hit_ratio lacks the hits of a mapping" },
	COUNTED(hits, PCT_HITS, FAMILY_USE, "hits_total",
		"lookups of a page that was there already"),
	COUNTED(readahead, PCT_READAHEAD, FAMILY_USE, "readahead_total",
		"lookups that were the first use of a page read ahead"),
	COUNTED(misses, PCT_MISSES, FAMILY_USE, "misses_total",
		"lookups of a page that was absent when the call began"),
	COUNTED(faults, PCT_FAULTS, 0, "faults_total", "lookups that were page faults"),
	COLUMN(offset, ID, NULL, "byte of the file at which the run of pages starts"),
	COLUMN(length, BYTES, "length_bytes", "bytes in the run of pages"),
	COLUMN(before, BYTES, "before_bytes",
	       "bytes that were in the page cache before the command acted"),
	COLUMN(cached, BYTES, "cached_bytes", "bytes in the page cache"),
	COLUMN(size, BYTES, "size_bytes", "size of the file, or of the cached files of a group"),
	RATIO(cached_ratio, within, span, 0,
	      "share of the pages that the size spans that is cached"),
	COLUMN(dirty, BYTES, "dirty_bytes", "cached bytes that wait to be written"),
	COLUMN(writeback, BYTES, "writeback_bytes", "cached bytes that are being written"),
	COLUMN(mapped, BYTES, "mapped_bytes", "cached bytes that a process has mapped"),
	COLUMN(locked, BYTES, "locked_bytes",
	       "cached bytes that reclaim cannot take, as after mlock(2)"),
	COLUMN(active, BYTES, "active_bytes",
	       "cached bytes that memory.stat counts as active_file"),
	COLUMN(evicted, BYTES, "evicted_bytes",
	       "bytes that reclaim took, and the kernel still remembers"),
	COLUMN(loaded, BYTES, "loaded_bytes", "bytes that would be read from the disk"),
	COLUMN(limit, BYTES, "limit_bytes", "the memory.max that leaves this much for the cache"),
	COUNTED(added, PCT_ADDED, FAMILY_USE, "added_bytes_total", "bytes brought into the cache"),
	COUNTED(removed, PCT_REMOVED, FAMILY_REMOVAL, "removed_bytes_total",
		"bytes taken out of the cache"),
	COUNTED(dirtied, PCT_DIRTIED, FAMILY_USE, "dirtied_bytes_total",
		"bytes made dirty; not known on tmpfs"),
	COUNTED(refaulted, PCT_REFAULTED, FAMILY_USE, "refaulted_bytes_total",
		"bytes read in again after reclaim had evicted them"),
	COUNTED(wasted, PCT_WASTED, FAMILY_REMOVAL, "wasted_bytes_total",
		"bytes read ahead, then removed unused"),
	{ .name = "lost",
	  .type = COLUMN_BYTES,
	  .offset = AT(lost),
	  .metric = "lost_bytes_total",
	  .in_pages = true,
	  .help = "bytes charged to the cgroup that reclaim took" },
	COLUMN(procs, COUNT, "procs", "number of processes"),
	COLUMN(files, COUNT, "files", "number of files"),
	COLUMN(dev, DEV, NULL, "major:minor of the filesystem that holds the pages"),
	COLUMN(ino, ID, NULL, "number of the inode that holds the pages"),
	COLUMN(fstype, TEXT, NULL, "type of the filesystem"),
	COLUMN(state, TEXT, NULL,
	       "cached, and any of +dirty, +writeback, +mapped, +locked, +active"),
	COLUMN(cause, TEXT, NULL, "why pages were removed, or why a thread waited"),
	COLUMN(holder, TEXT, NULL, "a process that keeps a deleted file alive, as command-pid"),
	COLUMN(command, TEXT, NULL, "name of the process"),
	COLUMN(unit, PATH, NULL, "the systemd unit that cgroup, or else charged_to, is in"),
	COLUMN(pod, TEXT, NULL, "the Kubernetes pod that it is in, as NAMESPACE/NAME"),
	COLUMN(container, TEXT, NULL, "the container that it is in: a name, or the start of an id"),
	COLUMN(charged_to, PATH, NULL, "the cgroup that most of the pages are charged to"),
	COLUMN(cgroup, PATH, NULL, "cgroup of the tasks; in ls, the one that is charged"),
	COLUMN(mount, PATH, NULL, "where the filesystem is mounted"),
	COLUMN(dir, PATH, NULL, "the directory; in ls, with all that is below it"),
	COLUMN(file, PATH, NULL, "path of the file, or in brackets what it is"),
	COLUMN(cmdline, TEXT, NULL, "the process's arguments, unless it ended too soon"),
	{}
};

_Static_assert(ARRAY_SIZE(columns) <= COLUMNS_MAX, "a selection must hold every column");

const struct column *column_find(const char *name)
{
	for (const struct column *column = columns; column->name; column++)
		if (!strcasecmp(column->name, name))
			return column;
	return NULL;
}

bool column_is_listed(const struct column *column, const char *list)
{
	for (const char *at = list; at && (at = strstr(at, column->name)); at++)
		if ((at == list || at[-1] == ',') && strchr(",", at[strlen(column->name)]))
			return true;
	return false;
}

bool view_has(const struct view *view, const struct column *column)
{
	return column->family & view->families || column_is_listed(column, view->columns) ||
	       column_is_listed(column, view->more) || column_is_listed(column, view->later);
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
