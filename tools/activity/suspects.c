// SPDX-License-Identifier: GPL-2.0
#include "activity/suspects.h"
#include "sys/sys.h"

#define LOOK_SECONDS	0.1
/* Sampling takes at most one part in this many of a CPU. */
#define REST_FACTOR	20
/* What runs for good looks this many times less often. */
#define THRIFT		20
/* Who took less than one part in this many of what was reclaimed is no suspect. */
#define SHARE_MIN	20

struct cgroup_sum {
	UT_hash_handle hh;
	double pages;
	char name[];
};

static void sum_add(struct cgroup_sum **sums, const char *name, double pages)
{
	struct cgroup_sum *sum;

	HASH_FIND_STR(*sums, name, sum);
	if (!sum) {
		sum = xcalloc(1, sizeof(*sum) + strlen(name) + 1);
		memcpy(sum->name, name, strlen(name));
		HASH_ADD_STR(*sums, name, sum);
	}
	sum->pages += pages;
}

static void free_sums(struct cgroup_sum **sums)
{
	struct cgroup_sum *sum = *sums, *next;

	HASH_CLEAR(hh, *sums);
	for (; sum; sum = next) {
		next = sum->hh.next;
		free(sum);
	}
}

static struct shortage *find_shortage(struct shortage *table, const struct usage_key *key)
{
	uint64_t id = key->limit ? key->limit->id : 0;
	struct shortage *shortage;

	/* With no name for the cgroup, there is no telling who is inside it. */
	if (!cause_is_reclaim(key->cause) ||
	    (key->cause == PCT_CAUSE_LIMIT && !(key->limit && key->limit->name)))
		return NULL;
	HASH_FIND(hh, table, &id, sizeof(id), shortage);
	return shortage;
}

void suspects_count(struct suspects *suspects, struct interval *interval,
		    const struct usage_key *key, const uint64_t *pages)
{
	struct shortage *shortage = find_shortage(interval->shortages, key);
	bool limited = key->cause == PCT_CAUSE_LIMIT && key->limit && key->limit->name;

	growth_count(&suspects->growth, key, pages);
	if (cause_is_reclaim(key->cause) && key->charged && key->charged->name)
		sum_add(&suspects->losses, key->charged->name, pages[PCT_REMOVED]);
	if (!shortage && (limited || key->cause == PCT_CAUSE_MEMORY)) {
		shortage = xcalloc(1, sizeof(*shortage));
		shortage->id = limited ? key->limit->id : 0;
		shortage->limit = limited ? xstrdup(key->limit->name) : NULL;
		HASH_ADD(hh, interval->shortages, id, sizeof(shortage->id), shortage);
	}
	if (shortage)
		shortage->reclaimed += pages[PCT_REMOVED];
}

void suspects_start(struct suspects *suspects)
{
	growth_sample(&suspects->growth);
}

void shortages_free(struct interval *interval)
{
	struct shortage *shortage = interval->shortages, *next;

	HASH_CLEAR(hh, interval->shortages);
	for (; shortage; shortage = next) {
		next = shortage->hh.next;
		for (size_t i = 0; i < SUSPECTS_MAX; i++) {
			free(shortage->cgroups.at[i].name);
			free(shortage->processes.at[i].name);
		}
		free(shortage->limit);
		free(shortage);
	}
}

void suspects_stop(struct suspects *suspects)
{
	growth_free(&suspects->growth);
	free_sums(&suspects->losses);
}

double suspects_watch(struct suspects *suspects)
{
	double start = monotonic_time(), end;
	uint64_t stolen = suspects->stolen + 1;
	char *vmstat;

	if (start < suspects->next_look)
		return suspects->next_look;
	vmstat = read_file("/proc/vmstat", 1 << 20, NULL);
	find_key_value(vmstat ?: "", "pgsteal_file", &stolen);
	free(vmstat);
	if (stolen != suspects->stolen)
		growth_sample(&suspects->growth);
	suspects->stolen = stolen;
	end = monotonic_time();
	suspects->next_look = end + MAX(LOOK_SECONDS, REST_FACTOR * (end - start)) *
				    (suspects->is_thrifty ? THRIFT : 1);
	return suspects->next_look;
}

static bool is_inside(const char *cgroup, const struct shortage *shortage)
{
	return !shortage->limit || (cgroup && cgroup_within(cgroup, shortage->limit));
}

/*
 * What a process took from @shortage. A cgroup further in that was at its own
 * limit paid for its members out of its own pages, whichever reclaim took them:
 * only its net growth can have harmed anybody else.
 */
static double net_pages(const struct grower *grower, const struct shortage *shortage,
			const struct shortage *all)
{
	double pages = is_inside(grower->cgroup, shortage) ? grower_pages(grower) : 0, paid = 0;

	for (const struct shortage *inner = all; inner && pages; inner = inner->hh.next)
		if (inner != shortage && inner->limit && is_inside(inner->limit, shortage) &&
		    is_inside(grower->cgroup, inner))
			paid = MAX(paid, (double)inner->lost / inner->taken);
	return pages * (1 - MIN(paid, 1));
}

void lineup_consider(struct lineup *lineup, const char *name, uint64_t pid, uint64_t grew)
{
	size_t place = lineup->count;

	while (place && lineup->at[place - 1].grew < grew)
		place--;
	if (place == SUSPECTS_MAX)
		return;
	free(lineup->at[SUSPECTS_MAX - 1].name);
	memmove(&lineup->at[place + 1], &lineup->at[place],
		(SUSPECTS_MAX - 1 - place) * sizeof(*lineup->at));
	lineup->at[place] = (struct suspect){ xstrdup(name), pid, grew };
	lineup->count = MIN(lineup->count + 1, SUSPECTS_MAX);
}

static void consider(struct lineup *lineup, const struct shortage *shortage, const char *name,
		     uint64_t pid, double pages)
{
	if (name && pages * SHARE_MIN >= shortage->reclaimed)
		lineup_consider(lineup, name, pid, (uint64_t)pages * page_size());
}

static void line_up(struct shortage *shortage, const struct suspects *suspects,
		    const struct interval *interval)
{
	struct cgroup_sum *sums = NULL;

	for (const struct grower *at = suspects->growth.growers; at; at = at->hh.next) {
		double pages = net_pages(at, shortage, interval->shortages);

		consider(&shortage->processes, shortage, at->command, at->pid, pages);
		if (pages && at->cgroup)
			sum_add(&sums, at->cgroup, pages);
	}
	for (const struct cgroup_sum *sum = sums; sum; sum = sum->hh.next)
		consider(&shortage->cgroups, shortage, sum->name, 0, sum->pages);
	free_sums(&sums);
}

static void weigh(struct shortage *shortage, const struct suspects *suspects)
{
	for (const struct grower *at = suspects->growth.growers; at; at = at->hh.next)
		shortage->taken += is_inside(at->cgroup, shortage) ? grower_pages(at) : 0;
	for (const struct cgroup_sum *at = suspects->losses; at; at = at->hh.next)
		shortage->lost += is_inside(at->name, shortage) ? at->pages : 0;
}

static int most_shown_first(const struct shortage *a, const struct shortage *b)
{
	return (a->shown < b->shown) - (a->shown > b->shown);
}

void shortages_order(struct interval *interval)
{
	for (const struct usage *usage = interval->usages; usage; usage = usage->hh.next) {
		struct shortage *shortage = find_shortage(interval->shortages, &usage->key);

		if (shortage)
			shortage->shown += usage->counts[PCT_REMOVED];
	}
	HASH_SORT(interval->shortages, most_shown_first);
}

void suspects_line_up(struct suspects *suspects, struct interval *interval)
{
	struct shortage *shortage;

	growth_sample(&suspects->growth);
	shortages_order(interval);
	for (shortage = interval->shortages; shortage; shortage = shortage->hh.next)
		weigh(shortage, suspects);
	free_sums(&suspects->losses);
	for (shortage = interval->shortages; shortage && shortage->shown; shortage = shortage->hh.next)
		line_up(shortage, suspects, interval);

	if (interval->shortages && !proc_is_ours())
		incomplete("suspects lack anonymous memory: " PROC_IS_FOREIGN);
	else if (interval->shortages && !interval->shortages->limit && !proc_shows_all())
		incomplete("suspects lack the anonymous memory of other PID namespaces; %s",
			   "run this in the host's");
	if (interval->shortages && suspects->growth.overflowed)
		incomplete("too many processes ran to weigh them all as suspects; use a shorter -d");
	growth_restart(&suspects->growth);
}
