/* SPDX-License-Identifier: GPL-2.0 */
/* The file that save writes and restore reads. See Documentation/reference/formats.rst. */
#ifndef PAGECACHETOP_RANGES_FILE_H
#define PAGECACHETOP_RANGES_FILE_H

#include "warm/job.h"

struct saved_file {
	char *path;
	struct excerpt excerpt;
};

/* Start from zero. */
struct saved_files {
	struct saved_file *at;
	size_t count, capacity;
	struct charges charges;
};

/* Replaces @path whole, with the excerpts and charges of the targets that are measured. */
void ranges_write(const char *path, const struct job *job, const struct excerpt *excerpts);
/* Ends the tool, and names the line, unless all of it is sound. */
void ranges_read(const char *path, struct saved_files *saved);

#endif
