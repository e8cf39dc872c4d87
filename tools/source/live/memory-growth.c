// SPDX-License-Identifier: GPL-2.0
#include "source/live/live.h"

#define GROWERS_MAX	131072
/* Anonymous memory below which a process is not worth naming. */
#define NOTICEABLE	(128 << 10)
/* The key is the PID if there is one, so that data from /proc and from the module match. */
#define KEY_IS_PROCESS	(1ULL << 63)
/* In the flags of /proc/PID/stat. */
#define PF_FORKNOEXEC	0x40

uint64_t grower_bytes(const struct grower *grower)
{
	return sub_or_zero(grower->added, grower->released) + grower->anon_peak - grower->anon_base;
}

static struct grower *find(const struct growth *growth, uint64_t key)
{
	struct grower *grower;

	HASH_FIND(hh, growth->growers, &key, sizeof(key), grower);
	return grower;
}

static struct grower *find_or_add(struct growth *growth, uint64_t key)
{
	struct grower *grower = find(growth, key);

	if (grower)
		return grower;
	if (HASH_COUNT(growth->growers) >= GROWERS_MAX) {
		growth->overflowed = true;
		return NULL;
	}
	grower = xcalloc(1, sizeof(*grower));
	grower->key = key;
	grower->pid = key & KEY_IS_PROCESS ? 0 : key;
	HASH_ADD(hh, growth->growers, key, sizeof(key), grower);
	return grower;
}

void growth_count(struct growth *growth, const struct row *row)
{
	const uint64_t released = is_reclaim(&row->key) ? 0 : row->removed;
	const struct task *process = row->key.task;
	const struct cgroup *cgroup = row->key.cgroup;
	struct grower *grower;

	if (!process || (!row->added && !released))
		return;
	grower = find(growth, process->pid);
	if (grower && grower->process && grower->process != process->id) {
		/* The PID was reused. */
		HASH_DEL(growth->growers, grower);
		grower->key = grower->process | KEY_IS_PROCESS;
		grower->sample = 0;
		HASH_ADD(hh, growth->growers, key, sizeof(grower->key), grower);
	}
	grower = find_or_add(growth, process->pid ?: process->id | KEY_IS_PROCESS);
	if (!grower)
		return;
	grower->process = process->id;
	grower->added += row->added;
	grower->released += released;
	if (row->added <= grower->most_added)
		return;
	grower->most_added = row->added;
	replace_text(&grower->command, xstrdup(process->command));
	if (cgroup && cgroup->name)
		replace_text(&grower->cgroup, xstrdup(cgroup->name));
}

static uint64_t anonymous_bytes(pid_t thread)
{
	char *statm __autofree = proc_read(thread, "statm");
	uint64_t resident = 0, shared = 0;

	if (statm && sscanf(statm, "%*u %" SCNu64 " %" SCNu64, &resident, &shared) != 2)
		resident = 0;
	return sub_or_zero(resident, shared) * page_size();
}

static void identify(struct grower *grower, pid_t thread, bool newborn)
{
	char *stat = proc_read(grower->pid, "stat"), *cgroup = cgroup_of_thread(thread);
	const char *open = stat ? strchr(stat, '(') : NULL,
		*close = open ? strrchr(open, ')') : NULL;
	unsigned int parent, flags;

	if (close && sscanf(close, ") %*c %u %*d %*d %*d %*d %u", &parent, &flags) == 2) {
		replace_text(&grower->command, xstrndup(open + 1, close - open - 1));
		/* The pages that a fork shares with its parent are not new. */
		if (newborn && flags & PF_FORKNOEXEC)
			grower->anon_base = MIN(anonymous_bytes(parent), grower->anon);
	}
	if (cgroup)
		replace_text(&grower->cgroup, cgroup);
	free(stat);
}

static void sample_process(struct growth *growth, pid_t pid)
{
	uint64_t anon = anonymous_bytes(pid);
	pid_t thread = anon ? pid : live_thread(pid);
	struct grower *grower;
	bool newborn;

	if (thread != pid)
		anon = anonymous_bytes(thread);
	grower = anon ? find_or_add(growth, pid) : NULL;
	if (!grower)
		return;
	newborn = !grower->sample;
	grower->sample = growth->samples;
	grower->anon = anon;
	if (growth->samples == 1)
		grower->anon_base = anon;
	if (anon > grower->anon_peak && anon >= grower->anon_base + NOTICEABLE)
		identify(grower, thread, newborn);
	grower->anon_peak = MAX(grower->anon_peak, anon);
}

void growth_sample(struct growth *growth)
{
	DIR *proc = proc_is_ours() ? proc_open(0, NULL) : NULL;
	pid_t pid;

	growth->samples++;
	while ((pid = proc_next(proc)))
		sample_process(growth, pid);
}

static void forget(struct growth *growth, struct grower *grower)
{
	HASH_DEL(growth->growers, grower);
	free(grower->command);
	free(grower->cgroup);
	free(grower);
}

void growth_restart(struct growth *growth)
{
	struct grower *grower, *next;

	growth->overflowed = false;
	HASH_ITER(hh, growth->growers, grower, next) {
		grower->added = 0;
		grower->released = 0;
		grower->most_added = 0;
		grower->anon_base = grower->anon;
		grower->anon_peak = grower->anon;
		if (grower->sample != growth->samples)
			forget(growth, grower);
	}
}

void growth_free(struct growth *growth)
{
	while (growth->growers)
		forget(growth, growth->growers);
	*growth = (struct growth){};
}
