// SPDX-License-Identifier: GPL-2.0
#include "source/live/live.h"

#define POLL_SECONDS	0.1
/* Sampling takes at most one part in this many of a CPU. */
#define REST_FACTOR	20
/* A daemon samples this many times less often. */
#define DAEMON_FACTOR	20
/* A process that took less than 1/N of the reclaimed memory is not a suspect. */
#define SHARE_MIN	20

/* Of a cgroup, or of all processes of one command. */
struct named_sum {
	char *name;
	uint64_t pid;		/* 0 if there are several */
	double bytes;
};

static void add_to_sum(struct hashmap *sums, const char *name, uint64_t pid, double bytes)
{
	struct named_sum *sum;

	sums->value_size = sizeof(*sum);
	sum = hashmap_get(sums, fingerprint_text(0, name));
	sum->pid = sum->name ? 0 : pid;
	sum->name = sum->name ?: xstrdup(name);
	sum->bytes += bytes;
}

static void clear_sums(struct hashmap *sums)
{
	for (size_t i = 0; i < sums->count; i++)
		free(((struct named_sum *)hashmap_at(sums, i))->name);
	hashmap_clear(sums);
}

void suspects_count(struct live *live, const struct row *row)
{
	const struct key *key = &row->key;

	growth_count(&live->growth, row);
	if (is_reclaim(key) && key->charged && key->charged->name)
		add_to_sum(&live->reclaimed, key->charged->name, 0, row->removed);
	/* Without the name of the cgroup at its limit, its members are unknown. */
	if (key->cause == PCT_CAUSE_MEMORY || (is_reclaim(key) && key->limit && key->limit->name))
		collector_shortage(&live->collector, key->limit)->reclaimed += row->removed;
}

void suspects_free(struct live *live)
{
	growth_free(&live->growth);
	clear_sums(&live->reclaimed);
}

double suspects_poll(struct live *live)
{
	const double start = monotonic_time();
	uint64_t pgsteal;
	double end;

	if (start < live->growth_due)
		return live->growth_due;
	pgsteal = reclaim_count();
	if (pgsteal != live->pgsteal || pgsteal == UNKNOWN)
		growth_sample(&live->growth);
	live->pgsteal = pgsteal;
	end = monotonic_time();
	live->growth_due = end + MAX(POLL_SECONDS, REST_FACTOR * (end - start)) *
				 (live->is_daemon ? DAEMON_FACTOR : 1);
	return live->growth_due;
}

static bool is_inside(const char *cgroup, const struct shortage *shortage)
{
	return !shortage->limit || (cgroup && cgroup_within(cgroup, shortage->limit));
}

/* Of the memory that the members of @shortage took, the share that reclaim took back. */
static double share_paid(const struct live *live, const struct shortage *shortage)
{
	double taken = 0, lost = 0;

	for (const struct grower *at = live->growth.growers; at; at = at->hh.next)
		taken += is_inside(at->cgroup, shortage) ? grower_bytes(at) : 0;
	for (size_t i = 0; i < live->reclaimed.count; i++) {
		const struct named_sum *sum = hashmap_at(&live->reclaimed, i);

		lost += is_inside(sum->name, shortage) ? sum->bytes : 0;
	}
	return lost < taken ? lost / taken : 1;
}

/*
 * Returns the memory that a process took from @shortage. A nested cgroup at its own limit reclaims
 * its own pages, so only its net growth harms others.
 */
static double net_bytes(const struct grower *grower, const struct shortage *shortage,
			const struct interval *interval, const double *paid)
{
	const double bytes = is_inside(grower->cgroup, shortage) ? grower_bytes(grower) : 0;
	double most_paid = 0;

	for (size_t i = 0; i < interval->nr_shortages && bytes; i++) {
		const struct shortage *inner = &interval->shortages[i];

		if (inner != shortage && inner->limit && is_inside(inner->limit, shortage) &&
		    is_inside(grower->cgroup, inner))
			most_paid = MAX(most_paid, paid[i]);
	}
	return bytes * (1 - most_paid);
}

/* Clears @sums. */
static void consider(struct suspects *suspects, const struct shortage *shortage, struct hashmap *sums)
{
	for (size_t i = 0; i < sums->count; i++) {
		const struct named_sum *sum = hashmap_at(sums, i);

		if (sum->bytes * SHARE_MIN >= shortage->reclaimed)
			suspects_consider(suspects, sum->name, sum->pid, (uint64_t)sum->bytes & -page_size());
	}
	clear_sums(sums);
}

static void rank(struct shortage *shortage, const struct live *live, const double *paid)
{
	struct hashmap commands = {}, cgroups = {};

	for (const struct grower *at = live->growth.growers; at; at = at->hh.next) {
		const double bytes = net_bytes(at, shortage, &live->collector.running, paid);

		if (bytes && at->command)
			add_to_sum(&commands, at->command, at->pid, bytes);
		if (bytes && at->cgroup)
			add_to_sum(&cgroups, at->cgroup, 0, bytes);
	}
	consider(&shortage->processes, shortage, &commands);
	consider(&shortage->cgroups, shortage, &cgroups);
}

void suspects_rank(struct live *live)
{
	struct interval *interval = &live->collector.running;
	double *paid = xcalloc(interval->nr_shortages + 1, sizeof(*paid));
	bool machine_is_short = false;

	growth_sample(&live->growth);
	for (size_t i = 0; i < interval->nr_shortages; i++) {
		paid[i] = share_paid(live, &interval->shortages[i]);
		machine_is_short |= !interval->shortages[i].limit;
	}
	for (size_t i = 0; i < interval->nr_shortages; i++)
		rank(&interval->shortages[i], live, paid);

	if (interval->nr_shortages && !proc_is_ours())
		incomplete("suspects lack anonymous memory: " PROC_IS_FOREIGN);
	else if (machine_is_short && !proc_shows_all())
		incomplete("suspects lack the anonymous memory of other PID namespaces; %s",
			   "run this in the host's");
	if (interval->nr_shortages && live->growth.overflowed)
		incomplete("too many processes ran to rank them all as suspects; use a shorter -d");
	growth_restart(&live->growth);
	clear_sums(&live->reclaimed);
	free(paid);
}
