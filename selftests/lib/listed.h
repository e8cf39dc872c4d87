/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of ls and map share: trees to list, and the listings. */
#ifndef SELFTESTS_LISTED_H
#define SELFTESTS_LISTED_H

#include <stdint.h>

#include "command.h"

/* Each makes @name in @dir, and returns its path. */
char *new_dir(const char *dir, const char *name);
char *new_cached(const char *dir, const char *name, uint64_t pages);
char *new_tmpfs(const char *dir, const char *name);

void mount_bind(const char *from, const char *to);
/* Mounts an overlay of @lower on @dir/@name/root, which it returns. */
char *new_overlay(const char *dir, const char *name, const char *lower);

/* Makes the kernel reclaim unused dentries, and keep the pages. */
void reclaim_dentries(void);

/* The report of a command that must succeed and be complete. */
struct json_object *complete_report(const char *const argv[], void (*prepare)(void *data));

#define ls_json(...)		complete_report(ARGV(tool_path(), "ls", "-J", __VA_ARGS__), NULL)
#define ls_json_no_module(...)	\
	complete_report(ARGV(tool_path(), "ls", "-J", __VA_ARGS__), lose_sys_admin)

/* The report of a command that must have exited with 3, and said @why it is incomplete. */
struct json_object *incomplete_report(const struct command *command, const char *why);

/* A column of bytes, in pages. */
uint64_t json_pages(struct json_object *object, const char *key);
/* The cached pages of the row whose @key is @value; 0 if there is none. */
uint64_t row_pages(struct json_object *report, const char *key, const char *value);
#define file_pages(report, path)	row_pages(report, "file", path)
uint64_t total_pages(struct json_object *report);

#endif
