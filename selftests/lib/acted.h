/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of warm, evict, lock, save and restore share. */
#ifndef SELFTESTS_ACTED_H
#define SELFTESTS_ACTED_H

#include <stdbool.h>

#include "lib/listed.h"

/* The runs of cached pages by mincore(2), as "0-9 20-20". */
char *resident(const char *path);
/* A number of pages as a string of bytes, for an option. */
char *bytes(uint64_t pages);
char *page_range(uint64_t first, uint64_t end);

/*
 * Changes to an empty directory on an "ext4", "xfs", "btrfs" or "tmpfs", or an "overlay" of ext4.
 */
void enter_scratch(const char *type);
/* A new file with @text. */
void put_text(const char *path, const char *text);
/* The atime, mtime and ctime of a file, as text. */
char *times_of(const char *path);

/* Whether the commands below may use the module. By default they may. */
void use_module(bool uses);
/*
 * Runs a command that must exit with @status, and returns its report. Its standard error must
 * contain @why, or be empty if @why is NULL.
 */
struct json_object *acted(int status, const char *why, const char *const argv[]);

#define act(command, ...)		acted(0, NULL, ARGV(tool_path(), command, "-J", __VA_ARGS__))
#define act_incomplete(why, command, ...)	acted(3, why, ARGV(tool_path(), command, "-J", __VA_ARGS__))
#define total_of(report, key)		json_pages(report_total(report), key)

#endif
