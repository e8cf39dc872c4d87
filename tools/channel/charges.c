// SPDX-License-Identifier: GPL-2.0
#include "channel/charges.h"
#include "sys/sys.h"

char *cgroup_text(const struct pct_cgroup_record *record)
{
	const char *mark = record->head.flags & PCT_CGROUP_REMOVED ? CGROUP_REMOVED : "";

	return *record->name ? xasprintf("%s%s", record->name, mark) : NULL;
}

static uint64_t pages_charged(const struct walk *walk, uint64_t cgroup)
{
	struct records records = walk_records(walk);
	const struct pct_record *head;
	uint64_t pages = 0;

	while ((head = records_next(&records))) {
		const struct pct_charge_record *charge = (const void *)head;

		if (head->type == PCT_REC_CHARGE && charge->cgroup == cgroup)
			pages += charge->nrpages;
	}
	return pages;
}

char *walk_charged_to(const struct walk *walk)
{
	const struct pct_cgroup_record *best = NULL;
	struct records records = walk_records(walk);
	const struct pct_record *head;
	uint64_t most = 0;

	while ((head = records_next(&records))) {
		const struct pct_cgroup_record *cgroup = (const void *)head;
		const uint64_t pages = head->type == PCT_REC_CGROUP ? pages_charged(walk, cgroup->id) : 0;

		if (pages > most) {
			most = pages;
			best = cgroup;
		}
	}
	return best ? cgroup_text(best) : NULL;
}
