/* SPDX-License-Identifier: GPL-2.0 */
/* The file that save writes and restore reads. See Documentation/reference/formats.rst. */
#ifndef PAGECACHETOP_RANGES_FILE_H
#define PAGECACHETOP_RANGES_FILE_H

#include "lib/lib.h"

/* Tells a file from another that has taken its name. Times are nanoseconds; 0 is unknown. */
struct identity {
	uint64_t size, mtime;
	uint64_t ino, btime;
	uint64_t dir_ino, dir_btime;
};

/* Some pages of a file. */
struct page_set {
	struct extents pages, active;
	struct identity identity;	/* only for a saved file */
};

/* The cgroup that some pages of a file are charged to, or should be. */
struct charge {
	size_t file;			/* an index into the saved files, or the job's targets */
	struct extent pages;
	const char *cgroup;		/* NULL if unknown */
};

/* Ordered by file, and then by page. Zero it first. */
struct charges {
	struct charge *at;
	size_t count, capacity;
};

/* Copies @cgroup, unless the last charge has the same. */
void charges_add(struct charges *charges, size_t file, struct extent pages, const char *cgroup);

struct saved_file {
	const char *path;
	struct page_set set;
};

/* Zero it first. */
struct saved_files {
	struct saved_file *at;
	size_t count, capacity;
	struct charges charges;
};

/* Replaces @path atomically. The cached pages are those of the charges. Skips NULL paths. */
void ranges_write(const char *path, const struct saved_files *saved);
/* If any part of the file is invalid, exits with a message that names the line. */
void ranges_read(const char *path, struct saved_files *saved);

#endif
