// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/units.h"
#include "sys/cgroups.h"
#include "sys/proc.h"
#include "views/suspects.h"

#define LOOK_SECONDS	0.1
/* Sampling takes at most one part in this many of a CPU. */
#define REST_FACTOR	20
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

static void observe(void *data, const struct usage_key *key, const uint64_t *pages)
{
	struct suspects *suspects = data;
	struct shortage *shortage = find_shortage(suspects->running, key);
	bool limited = key->cause == PCT_CAUSE_LIMIT && key->limit && key->limit->name;

	growth_count(&suspects->growth, key, pages);
	if (cause_is_reclaim(key->cause) && key->charged && key->charged->name)
		sum_add(&suspects->losses, key->charged->name, pages[PCT_REMOVED]);
	if (!shortage && (limited || key->cause == PCT_CAUSE_MEMORY)) {
		shortage = xcalloc(1, sizeof(*shortage));
		shortage->id = limited ? key->limit->id : 0;
		shortage->limit = limited ? xstrdup(key->limit->name) : NULL;
		HASH_ADD(hh, suspects->running, id, sizeof(shortage->id), shortage);
	}
	if (shortage)
		shortage->reclaimed += pages[PCT_REMOVED];
}

void suspects_start(struct suspects *suspects, struct activity *activity)
{
	activity->observe = observe;
	activity->observer = suspects;
	growth_sample(&suspects->growth);
}

static void free_shortages(struct shortage **table)
{
	struct shortage *shortage = *table, *next;

	HASH_CLEAR(hh, *table);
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

void suspects_stop(struct suspects *suspects, struct activity *activity)
{
	activity->observe = NULL;
	growth_free(&suspects->growth);
	free_sums(&suspects->losses);
	free_shortages(&suspects->running);
	free_shortages(&suspects->finished);
}

double suspects_watch(struct suspects *suspects)
{
	double start = monotonic_time(), end;
	uint64_t stolen = suspects->stolen + 1;
	char *vmstat;

	if (start < suspects->next_look)
		return suspects->next_look;
	vmstat = read_file("/proc/vmstat", 1 << 20, NULL);
	find_figure(vmstat ?: "", "pgsteal_file", &stolen);
	free(vmstat);
	if (stolen != suspects->stolen)
		growth_sample(&suspects->growth);
	suspects->stolen = stolen;
	end = monotonic_time();
	suspects->next_look = end + MAX(LOOK_SECONDS, REST_FACTOR * (end - start));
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

static void consider(struct lineup *lineup, const struct shortage *shortage, const char *name,
		     uint64_t pid, double pages)
{
	uint64_t grew = (uint64_t)pages * page_size();
	size_t place = lineup->count;

	while (place && lineup->at[place - 1].grew < grew)
		place--;
	if (!name || place == SUSPECTS_MAX || pages * SHARE_MIN < shortage->reclaimed)
		return;
	free(lineup->at[SUSPECTS_MAX - 1].name);
	memmove(&lineup->at[place + 1], &lineup->at[place],
		(SUSPECTS_MAX - 1 - place) * sizeof(*lineup->at));
	lineup->at[place] = (struct suspect){ xstrdup(name), pid, grew };
	lineup->count = MIN(lineup->count + 1, SUSPECTS_MAX);
}

static void line_up(struct shortage *shortage, const struct suspects *suspects)
{
	struct cgroup_sum *sums = NULL;

	for (const struct grower *at = suspects->growth.growers; at; at = at->hh.next) {
		double pages = net_pages(at, shortage, suspects->finished);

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

void suspects_finish_interval(struct suspects *suspects, const struct activity *activity)
{
	struct shortage *shortage;

	growth_sample(&suspects->growth);
	free_shortages(&suspects->finished);
	suspects->finished = suspects->running;
	suspects->running = NULL;

	for (const struct usage *usage = activity->finished.usages; usage; usage = usage->hh.next) {
		shortage = find_shortage(suspects->finished, &usage->key);
		if (shortage)
			shortage->shown += usage->pages[PCT_REMOVED];
	}
	HASH_SORT(suspects->finished, most_shown_first);
	for (shortage = suspects->finished; shortage; shortage = shortage->hh.next)
		weigh(shortage, suspects);
	free_sums(&suspects->losses);
	for (shortage = suspects->finished; shortage && shortage->shown; shortage = shortage->hh.next)
		line_up(shortage, suspects);

	if (suspects->finished && !proc_is_ours())
		incomplete("suspects lack anonymous memory: " PROC_IS_FOREIGN);
	else if (suspects->finished && !suspects->finished->limit && !proc_shows_all())
		incomplete("suspects lack the anonymous memory of other PID namespaces; %s",
			   "run this in the host's");
	if (suspects->finished && suspects->growth.overflowed)
		incomplete("too many processes ran to weigh them all as suspects; use a shorter -d");
	growth_restart(&suspects->growth);
}

/* Frees @line. */
static char *append_lineup(char *line, const struct lineup *lineup, const char *lead)
{
	for (size_t i = 0; i < lineup->count; i++) {
		const struct suspect *suspect = &lineup->at[i];
		char size[NUMBER_MAX], pid[NUMBER_MAX] = "-", *longer;

		*(suspect->pid ? format_count(pid + 1, suspect->pid) : pid) = '\0';
		longer = xasprintf("%s%s%s%s +%s", line, i ? ", " : lead, suspect->name, pid,
				   format_size(size, suspect->grew));
		free(line);
		line = longer;
	}
	return line;
}

void shortage_lines(const struct shortage *shortage, char *lines[2])
{
	char *raw[2];

	raw[0] = xasprintf("%s %s; suspects:%s", shortage->limit ?: "the machine",
			   shortage->limit ? "is at its limit" : "is short of memory",
			   shortage->processes.count + shortage->cgroups.count ? "" : " none");
	raw[0] = append_lineup(raw[0], &shortage->processes, " ");
	raw[1] = append_lineup(xstrdup(""), &shortage->cgroups, "  by cgroup: ");
	for (int i = 0; i < 2; i++) {
		lines[i] = text_printable(raw[i]);
		free(raw[i]);
	}
}

static void write_lineup(struct output *out, const struct lineup *lineup, bool processes)
{
	output_string(out, processes ? ",\"processes\":[" : ",\"cgroups\":[");
	for (size_t i = 0; i < lineup->count; i++) {
		output_string(out, i ? ",{" : "{");
		if (lineup->at[i].pid)
			output_printf(out, "\"pid\":%" PRIu64 ",", lineup->at[i].pid);
		else if (processes)
			output_string(out, "\"pid\":null,");
		output_string(out, processes ? "\"command\":" : "\"cgroup\":");
		output_name(out, lineup->at[i].name, TEXT_JSON);
		output_printf(out, ",\"grew\":%" PRIu64 "}", lineup->at[i].grew);
	}
	output_char(out, ']');
}

void suspects_write_json(struct output *out, const struct suspects *suspects)
{
	output_string(out, ",\"suspects\":[");
	for (const struct shortage *at = suspects->finished; at && at->shown; at = at->hh.next) {
		output_printf(out, "%s{\"cause\":\"%s\",\"limit\":", at->hh.prev ? "," : "",
			      cause_name(at->limit ? PCT_CAUSE_LIMIT : PCT_CAUSE_MEMORY));
		if (at->limit)
			output_name(out, at->limit, TEXT_JSON);
		else
			output_string(out, "null");
		write_lineup(out, &at->cgroups, false);
		write_lineup(out, &at->processes, true);
		output_char(out, '}');
	}
	output_char(out, ']');
}
