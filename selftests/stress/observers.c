// SPDX-License-Identifier: GPL-2.0
/* Workers that use the module. */
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/command.h"
#include "lib/module.h"
#include "lib/suite.h"
#include "lib/trace.h"
#include "stress.h"

#define EXIT_INCOMPLETE 3

/* Whether the module stays loaded for now. If so, @unloads is for module_stayed(). */
static bool module_stays(unsigned int *unloads)
{
	*unloads = shared->unloads;
	if (!shared->unloading)
		return true;
	random_sleep(500);
	return false;
}

/* The same, for a worker that would attach the hooks. */
static bool may_listen(unsigned int *unloads)
{
	if (!shared->hooks_paused)
		return module_stays(unloads);
	random_sleep(500);
	return false;
}

static bool module_stayed(unsigned int unloads)
{
	return shared->unloads == unloads;
}

static const char *pick_directory(void)
{
	switch (pick(8)) {
	case 0:
		return "/";
	case 1 ... 2:
		return mounts.dir;
	case 3 ... 4:
		return scratch_path(pick_filesystem(), "sub");
	default:
		return pick_filesystem()->dir;
	}
}

bool walk_paths(void)
{
	int error;

	/* Race with unloading, but so briefly that it can win. */
	if (shared->unloading) {
		tolerate("walk", walk(WALK_FS, ""), EINVAL, ENOENT, ENODEV, ENOMEM, EIO);
		random_sleep(200);
		return false;
	}
	switch (pick(8)) {
	case 0:
		error = walk(WALK_FILE, filesystems[0].device);
		break;
	case 1 ... 3:
		error = walk(WALK_FILE, pick_file(pick_filesystem()));
		break;
	default:
		error = walk(WALK_FS, pick_directory());
	}
	tolerate("walk", error, ENOENT, ENODEV, ENOMEM);
	random_sleep(50);
	return !error;
}

static void check_tool(const struct command *tool, int signal)
{
	if (tool->status && tool->status != EXIT_INCOMPLETE && tool->status != 128 + signal)
		die("pagecachetop ended with %d: %s", tool->status, tool->err);
}

bool list_cache(void)
{
	static const char *const groups[] = { "file", "dir", "mount", "cgroup" };
	unsigned int unloads;
	struct command tool;
	const char *path;

	if (!module_stays(&unloads))
		return false;
	switch (pick(5)) {
	case 0:
		run_tool(&tool, "map", "-J", pick_file(pick_filesystem()));
		break;
	case 1:
		/* A search of the guest's root would read all of the host's. */
		run_tool(&tool, "ls", "-J", "--by", groups[pick(4)], "--limit", "5", "--no-search");
		break;
	case 2:
		/* More names than one hold of the lock covers, among the files that are being renamed. */
		path = pick_filesystem()->dir;
		for (int i = 0; i < 2000; i++) {
			char name[PATH_MAX];

			snprintf(name, sizeof(name), "%s/none-%d", path, i);
			tolerate("access", access(name, F_OK) ? errno : 0, ENOENT, ENOMEM);
		}
		run_tool(&tool, "ls", "-J", "--dentries", "--limit", "5", pick(2) ? pick_directory() : NULL);
		break;
	default:
		path = pick_directory();
		run_tool(&tool, "ls", "-J", "--output-all", path,
			 strcmp(path, "/") ? NULL : "--no-search");
	}
	check_tool(&tool, 0);
	return tool.json;
}

static bool watch(const char *command)
{
	static const int signals[] = { SIGKILL, SIGINT, SIGTERM };
	int signal = signals[pick(3)];
	unsigned int unloads;
	struct command tool;

	if (!may_listen(&unloads))
		return false;
	/* Sometimes let it exit by itself, so that even a very slow machine gets a report. */
	if (!pick(3)) {
		run_tool(&tool, command, "-J", "-d", "0.5", "-n", "3");
	} else {
		start_tool(&tool, command, "-J", "-d", "0.2", pick(2) ? NULL : "--children", "-p1",
			   "--cgroup=/");
		random_sleep(5000);
		if (pick(2)) {
			kill(tool.pid, SIGSTOP);
			random_sleep(2000);
			kill(tool.pid, signal == SIGKILL ? SIGKILL : SIGCONT);
		}
		kill(tool.pid, signal);
		command_finish(&tool);
	}
	check_tool(&tool, signal);
	return tool.json;
}

bool watch_cache(void)
{
	static const char *const views[] = { "file", "process", "cgroup", "eviction", "wait" };

	return watch(views[pick(5)]);
}

/* With no filter, size unmaps the pages of every other worker. */
bool size_cache(void)
{
	unsigned int unloads;
	struct command tool;

	if (pick(3))
		return watch("size");
	if (!may_listen(&unloads))
		return false;
	run_tool(&tool, "map", "--heat", "-J", "-d", "1", pick_file(pick_filesystem()));
	check_tool(&tool, 0);
	return tool.json;
}

bool record_perf(void)
{
	unsigned int unloads;
	struct command perf;

	if (!may_listen(&unloads))
		return false;
	/* One thread, since opening events on a CPU that goes offline fails. */
	run_command(&perf, "perf", "record", "--no-buildid", "--no-bpf-event", "--synth=no",
		    "--per-thread", "--output=/dev/null", "-e", "filemap:find_get_page",
		    "-e", "filemap:add_to_page_cache", "-e", "filemap:remove_from_page_cache",
		    "-e", "mm:dump_inode", "--filter", "nrpages>10", "--", "sh", "-c",
		    format("cat %s/reference >/dev/null; echo / >" WALK_FS,
			   pick_filesystem()->dir));
	if (perf.status && module_stayed(unloads))
		die("perf record exited with %d: %s", perf.status, perf.err);
	random_sleep(5000);
	return !perf.status;
}

bool toggle_events(void)
{
	static const char *const events[] = {
		"mm", "mm/dump_inode", "pagecache_trace", "filemap/find_get_page",
		"filemap/add_to_page_cache", "filemap/remove_from_page_cache",
		"filemap/wait_for_page_cache",
	};
	const char *instance;
	unsigned int unloads;
	bool done = true;
	int error;

	if (!may_listen(&unloads))
		return false;
	instance = format(TRACEFS "/instances/%s", suite_unique_name());
	must(mkdir(instance, 0700));
	if (!pick(4))
		trace_hooked_functions(instance);
	for (int i = 0; i < 8 && may_listen(&unloads); i++) {
		error = try_write(format("%s/events/%s/enable", instance, events[pick(7)]),
				  pick(2) ? "1" : "0", 1);
		if (error && module_stayed(unloads))
			die("cannot switch an event: %s", strerror(error));
		done &= !error;
		random_sleep(500);
	}
	/* Any round can be the last, and an enabled event pins the module. */
	must(rmdir(instance));
	return done && !shared->unloading;
}
