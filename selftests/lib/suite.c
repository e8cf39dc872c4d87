// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "kselftest.h"

#include "cgroup.h"
#include "module.h"
#include "suite.h"
#include "util.h"

#define PREFIX "pagecache-test."

static pid_t harness;

char *suite_unique_name(void)
{
	static unsigned int count;

	return format(PREFIX "%d.%u", getpid(), count++);
}

static void remove_instance(const char *path)
{
	if (rmdir(path))
		die("cannot remove %s: %m", path);
}

static void remove_orphans(const char *parent, void (*remove_one)(const char *path))
{
	DIR *dir = opendir(parent);
	struct dirent *entry;
	pid_t owner;

	if (!dir)
		die("cannot read %s: %m", parent);
	while ((entry = readdir(dir))) {
		if (sscanf(entry->d_name, PREFIX "%d.", &owner) == 1 && kill(owner, 0))
			remove_one(format("%s/%s", parent, entry->d_name));
	}
	closedir(dir);
}

/* A fixture's teardown does not run when a case crashes or times out, so this runs outside. */
static void restore(void)
{
	if (getpid() != harness)
		return;
	remove_orphans(CGROUP_ROOT, cgroup_remove);
	remove_orphans(TRACEFS "/instances", remove_instance);
	module_load();
}

void suite_start(void)
{
	if (geteuid()) {
		ksft_print_header();
		ksft_exit_skip("must be run as root\n");
	}
	harness = getpid();
	/* The harness forks once for each case. */
	pthread_atfork(restore, NULL, NULL);
	atexit(restore);
}
