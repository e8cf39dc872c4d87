// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "files.h"
#include "listed.h"
#include "report.h"
#include "util.h"

char *new_dir(const char *dir, const char *name)
{
	char *path = format("%s/%s", dir, name);

	must(mkdir(path, 0755));
	return path;
}

char *new_cached(const char *dir, const char *name, uint64_t pages)
{
	char *path = format("%s/%s", dir, name);

	make_cached_file(path, pages);
	return path;
}

char *new_tmpfs(const char *dir, const char *name)
{
	char *path = new_dir(dir, name);

	must(mount("scratch", path, "tmpfs", 0, "mode=755"));
	return path;
}

void mount_bind(const char *from, const char *to)
{
	must(mount(from, to, NULL, MS_BIND, NULL));
}

char *new_overlay(const char *dir, const char *name, const char *lower)
{
	char *home = new_dir(dir, name), *root = new_dir(home, "root");

	must(mount(name, root, "overlay", 0, format("lowerdir=%s,upperdir=%s,workdir=%s", lower,
						    new_dir(home, "upper"), new_dir(home, "work"))));
	return root;
}

/* A dentry that was used recently, or that an overlay's dentry holds, needs a second pass. */
void reclaim_dentries(void)
{
	/* Pin the tool's dentries, because looking them up again is slow in a guest. */
	must(open(tool_path(), O_PATH | O_CLOEXEC));
	drop_caches(2);
	drop_caches(2);
}

struct json_object *complete_report(const char *const argv[], void (*prepare)(void *data))
{
	struct command command;

	command_start(&command, argv, prepare, NULL);
	command_finish(&command);
	/* A command that loses its privileges prints one line to say that it lacks the module. */
	if (command.status || !command.json || !json_flag(command.json, "complete") ||
	    lines_in(command.err) != !!prepare)
		die("status %d: %s%.2000s", command.status, command.err, command.out);
	return command.json;
}

struct json_object *incomplete_report(const struct command *command, const char *why)
{
	if (command->status != 3 || !command->json || json_flag(command->json, "complete") ||
	    !strstr(command->err, why))
		die("wanted status 3 and '%s'; got %d: %s%.2000s", why, command->status, command->err,
		    command->out);
	return command->json;
}

uint64_t json_pages(struct json_object *object, const char *key)
{
	uint64_t bytes = json_int(object, key);

	if (bytes % PAGE_BYTES)
		die("%s is %lu, which is not a whole number of pages", key, bytes);
	return bytes / PAGE_BYTES;
}

uint64_t row_pages(struct json_object *report, const char *key, const char *value)
{
	struct json_object *row = report_find(report, key, value);

	return row ? json_pages(row, "cached") : 0;
}

uint64_t total_pages(struct json_object *report)
{
	return json_pages(report_total(report), "cached");
}
