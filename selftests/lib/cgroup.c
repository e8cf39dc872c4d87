// SPDX-License-Identifier: GPL-2.0
#include <ftw.h>
#include <string.h>
#include <sys/stat.h>

#include "cgroup.h"
#include "suite.h"
#include "util.h"

#define REMOVE_TRIES	3000
#define REMOVE_WAIT_US	10000

char *cgroup_create_child(const char *parent, const char *name)
{
	char *cgroup = format("%s/%s", parent, name);

	cgroup_set(parent, "cgroup.subtree_control", "+memory");
	if (mkdir(cgroup, 0755))
		die("cannot create %s: %m", cgroup);
	return cgroup;
}

char *cgroup_create(void)
{
	return cgroup_create_child(CGROUP_ROOT, suite_unique_name());
}

const char *cgroup_name(const char *cgroup)
{
	return cgroup + strlen(CGROUP_ROOT);
}

void cgroup_enter(const char *cgroup)
{
	cgroup_set(cgroup, "cgroup.procs", "0");
}

void cgroup_set(const char *cgroup, const char *file, const char *value)
{
	write_text(format("%s/%s", cgroup, file), value);
}

uint64_t cgroup_stat(const char *cgroup, const char *key)
{
	return read_keyed(format("%s/memory.stat", cgroup), key);
}

static int remove_one(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	/* A killed process stays a member until it has finished exiting. */
	for (int tries = 0; type == FTW_DP && rmdir(path); tries++) {
		if (errno != EBUSY || tries == REMOVE_TRIES)
			die("cannot remove %s: %m", path);
		usleep(REMOVE_WAIT_US);
	}
	return 0;
}

void cgroup_remove(const char *cgroup)
{
	cgroup_set(cgroup, "cgroup.kill", "1");
	must(nftw(cgroup, remove_one, 8, FTW_DEPTH | FTW_PHYS));
}

bool cgroup_await_freed(const char *parent, unsigned int seconds)
{
	const char *stat = format("%s/cgroup.stat", parent);

	for (uint64_t waited = 0; read_keyed(stat, "nr_dying_descendants"); waited += REMOVE_WAIT_US) {
		if (waited >= seconds * 1000000ULL)
			return false;
		usleep(REMOVE_WAIT_US);
	}
	return true;
}
