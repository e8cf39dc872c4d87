// SPDX-License-Identifier: GPL-2.0
/* Joins the findings of consecutive intervals into incidents. */
#include "why/why.h"

/* A finding that is back within so many milliseconds is the same incident. */
#define PAUSE_MAX	60000

const char *const finding_names[NR_FINDING_KINDS] = {
	"neighbor", "limit", "machine", "dropped", "cold", "readahead", "dirty", "sync", "metadata",
	"stalled", "not_cache",
};

const struct view why_view = {
	.name = "why", .columns = "finding,victim,culprit,file,waited,since,until,evidence,fix,saves",
	.more = "cgroup,container,pod,unit,host,label", .sort = "waited", .labels = "finding,victim",
	.alternatives = true,
};

static void finding_free(struct finding *finding)
{
	for_each_field(field)
		if (field_is_text(field))
			free((char *)row_text(&finding->row, field));
	free(finding->culprit_cgroup);
	free(finding->limit);
}

static void add_moment(struct diagnosis *diagnosis, const struct finding *finding)
{
	struct moment *moment = hashmap_get(&diagnosis->moments, finding->worst);

	moment->since = finding->row.since;
	moment->until = finding->row.until;
	moment->waited[finding->kind] += finding->row.waited;
}

void diagnosis_add(struct diagnosis *diagnosis, struct finding *finding)
{
	const uint64_t id = fingerprint_text(finding->kind, finding->row.victim);
	struct finding *earlier, later = *finding;
	size_t *latest;

	diagnosis->findings.value_size = sizeof(*finding);
	diagnosis->latest.value_size = sizeof(*latest);
	diagnosis->moments.value_size = sizeof(struct moment);
	add_moment(diagnosis, finding);
	latest = hashmap_get(&diagnosis->latest, id);
	earlier = diagnosis->latest.was_added ? NULL : finding_at(diagnosis, *latest);
	if (!earlier || later.row.since > earlier->row.until + PAUSE_MAX ||
	    later.row.until < earlier->row.until) {
		*latest = diagnosis->findings.count;
		memcpy(hashmap_append(&diagnosis->findings), finding, sizeof(*finding));
		return;
	}
	if (later.worst_waited > earlier->worst_waited) {
		*finding = *earlier;
		*earlier = later;
	}
	earlier->first = MIN(earlier->first, finding->first);
	earlier->last = later.last;
	earlier->row.since = MIN(earlier->row.since, finding->row.since);
	earlier->row.until = later.row.until;
	earlier->row.waited += finding->row.waited;
	finding_free(finding);
}

/* Reading an interval takes long, so those in which all together lost too little are skipped. */
void diagnose_timeline(struct diagnosis *diagnosis, struct source *source)
{
	const unsigned int ordinary = BIT(PCT_WAIT_SYNC) | BIT(PCT_WAIT_WRITEBACK) |
				      BIT(PCT_WAIT_WRITE) | BIT(PCT_WAIT_DIRECT_IO);
	const struct timeline *timeline = source->timeline;

	for (size_t i = 0; i < timeline->count; i++) {
		const struct timeline_entry *entry = &timeline->at[i];

		progress("Diagnosing: %zu of %zu intervals", i, timeline->count);
		if (source->ops->waited(source, i, selects_victims(diagnosis) ? 0 : ordinary) <
		    LOST_SHARE_MIN * 1e6 * sub_or_zero(entry->time, entry->start))
			continue;
		source->ops->seek(source, i);
		diagnose(diagnosis, source, i);
		diagnosis->is_partial |= !is_complete();
	}
}

static const struct row *finding_row(void *diagnosis, size_t index)
{
	return &finding_at(diagnosis, index)->row;
}

struct report diagnosis_report(struct diagnosis *diagnosis, const struct table *table)
{
	return (struct report){ table, diagnosis->findings.count, .make_row = finding_row,
				.data = diagnosis };
}

void diagnosis_clear(struct diagnosis *diagnosis)
{
	for (size_t i = 0; i < diagnosis->findings.count; i++)
		finding_free(finding_at(diagnosis, i));
	for (size_t i = 0; i < diagnosis->files.count; i++)
		free(((struct lost_file *)hashmap_at(&diagnosis->files, i))->path);
	hashmap_clear(&diagnosis->findings);
	hashmap_clear(&diagnosis->latest);
	hashmap_clear(&diagnosis->moments);
	hashmap_clear(&diagnosis->files);
}

const struct finding *next_costliest(const struct diagnosis *diagnosis, const struct finding *after)
{
	const struct finding *best = NULL;

	for (size_t i = 0; i < diagnosis->findings.count; i++) {
		const struct finding *at = finding_at(diagnosis, i);

		if ((!after || at->row.waited < after->row.waited ||
		     (at->row.waited == after->row.waited && at > after)) &&
		    (!best || at->row.waited > best->row.waited))
			best = at;
	}
	return best;
}

char *finding_headline(const struct row *row)
{
	char *file __autofree = row->file ? path_with_label(row) : NULL;

	return xasprintf("%s lost %.1f s of %.1f s%s%s (%s%s%s)", row->victim, row->waited / 1e9,
			 (row->until - row->since) / 1e3, file ? " on " : "", file ?: "",
			 row->finding, row->culprit ? ": " : "", row->culprit ?: "");
}
