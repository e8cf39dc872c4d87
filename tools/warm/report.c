// SPDX-License-Identifier: GPL-2.0
/* Reports what a job did, and what it could not do. */
#include "warm/job.h"

/* All files that failed for the same reasons share one message. */
struct file_group {
	const struct target *first;
	bool has_other_cgroups;		/* than that of @first */
	size_t files;
	uint64_t pages;
};

static void add(struct file_group *group, const struct target *target)
{
	group->first = group->first ?: target;
	group->has_other_cgroups |= !!strcmp(group->first->cgroup ?: "", target->cgroup ?: "");
	group->files++;
	group->pages += target->remaining;
}

/* The result lasts until the next call. */
static const char *name_files(const struct file_group *group)
{
	static char *text;

	free(text);
	text = group->files == 1 ? xasprintf("'%s'", group->first->path) :
				   xasprintf("'%s' and %zu more file%s", group->first->path,
					     group->files - 1, group->files > 2 ? "s" : "");
	return text;
}

static char *describe(const struct job *job, const struct file_group *group, enum reason reason)
{
	char size[NUMBER_MAX];
	struct headroom room;

	switch (reason) {
	case REASON_BUDGET:
		return xasprintf("the budget of %s is used up; raise --budget",
				 format_size(size, job->options->budget));
	case REASON_NO_FREE_MEMORY:
		find_headroom(&room, group->first->cgroup);
		return xasprintf(
			"%s%s ran out of free memory; give a --budget to evict other cache",
			room.free.where, group->has_other_cgroups ? " or another cgroup" : "");
	case REASON_NO_ROOM:
		find_headroom(&room, group->first->cgroup);
		return xasprintf("it did not fit, or was evicted again; %s has room for %s",
				 room.available.where, format_size(size, room.available.bytes));
	case REASON_CLOSED:
		return xstrdup(
			"a device or FUSE file may stay cached only while it is open; use lock");
	case REASON_DIRTY:
		return xstrdup(job->options->sync ? "dirtied again, or writeback has stalled" :
						    "dirty, so add --sync");
	case REASON_MAPPED:
		return xstrdup("mapped by a process");
	case REASON_LOCKED:
		return xstrdup("locked by a process");
	case REASON_TMPFS:
		return xstrdup("tmpfs keeps its data only in memory");
	case REASON_BUSY:
		return xstrdup("in use, or in a large folio that extends outside the selection");
	case REASON_IN_USE:
		return xstrdup(
			"mapped, locked or dirty; with the module loaded, evict can tell which");
	default:
		return xstrdup("interrupted");
	}
}

static void report_group(const struct job *job, const struct file_group *group,
			 unsigned int reasons)
{
	struct strlist texts = {};
	char size[NUMBER_MAX], *all;

	for (unsigned int reason = 1; reason <= reasons; reason *= 2)
		if (reasons & reason)
			strlist_take(&texts, describe(job, group, reason));
	all = strlist_join(&texts, texts.count);
	incomplete("%s of %s %s: %s", format_size(size, group->pages * page_size()),
		   name_files(group),
		   job->action == ACTION_EVICT ? "is still cached" : "is not cached", all);
	free(all);
	strlist_free(&texts);
}

static unsigned int reasons_of(const struct job *job, const struct target *target)
{
	if (target->reasons)
		return target->reasons;
	if (job->stopped)
		return REASON_STOPPED;
	return target->is_transient ? REASON_CLOSED : REASON_NO_ROOM;
}

void job_report_failures(const struct job *job)
{
	struct file_group gone = {}, replaced = {}, pending = {}, unknown = {}, no_memory = {};
	struct hashmap by_reasons = HASHMAP_OF(struct file_group);

	for_each_target(target, job) {
		if (target->state == TARGET_GONE)
			add(&gone, target);
		else if (target->state == TARGET_REPLACED)
			add(&replaced, target);
		else if (target->state == TARGET_PENDING)
			add(target->reasons & REASON_NO_FREE_MEMORY ? &no_memory : &pending,
			    target);
		else if (target->state == TARGET_DROPPED || target->reasons & REASON_ERROR)
			continue;
		else if (target->reasons & REASON_CANNOT_QUERY)
			add(&unknown, target);
		else if (!job->read_only && target->remaining && target->remaining != UNKNOWN)
			add(hashmap_get(&by_reasons, reasons_of(job, target)), target);
	}
	if (pending.files)
		incomplete("interrupted before %s", name_files(&pending));
	else if (job->stopped)
		incomplete("interrupted");
	if (no_memory.files)
		incomplete("skipped %s: %s", name_files(&no_memory),
			   describe(job, &no_memory, REASON_NO_FREE_MEMORY));
	if (gone.files)
		incomplete("skipped %s: gone since the save", name_files(&gone));
	if (replaced.files)
		incomplete("skipped %s: replaced since the save", name_files(&replaced));
	if (unknown.files)
		incomplete("cannot tell what is cached of %s: %s; run this with sudo",
			   name_files(&unknown),
			   "the kernel tells only users who own a file or may write to it");
	for (size_t i = 0; i < by_reasons.count; i++)
		report_group(job, hashmap_at(&by_reasons, i), hashmap_key(&by_reasons, i));
	hashmap_clear(&by_reasons);
}

enum { FIGURE_REMAINING, FIGURE_GONE, FIGURE_REPLACED };

struct job_report {
	struct report report;
	const struct job *job;
	const struct target **targets;	/* those that have a row */
	struct row row;
};

static void add_to_row(struct row *row, const struct target *target)
{
	add_known(&row->before, pages_to_bytes(target->before));
	add_known(&row->cached, pages_to_bytes(target->cached));
	add_known(&row->size, target->size);
	add_known(&row->span, pages_to_bytes(target->span));
	row->within = row->cached;
	row->files++;
}

static const struct row *make_row(void *data, size_t index)
{
	struct job_report *self = data;

	self->row = (struct row){ .file = self->targets[index]->path };
	add_to_row(&self->row, self->targets[index]);
	return &self->row;
}

/* The module does not list the uncached files of a tree, so they get no row without it either. */
static bool has_row(const struct job *job, const struct target *target)
{
	return target->state == TARGET_MEASURED &&
	       (target->named || target->before || job->action == ACTION_LOAD ||
		job->action == ACTION_RESTORE);
}

static const char *amount(char *to, const struct report *report, uint64_t bytes)
{
	return bytes == UNKNOWN ? "?" : format_bytes(to, bytes, report->table->bytes);
}

static void write_footer(struct output *out, const struct report *report)
{
	const struct job *job = ((const struct job_report *)report->data)->job;
	const struct figure *figures = report->figures;
	const struct row *total = &report->total;
	char texts[3][NUMBER_MAX];

	output_printf(out, "Total: %s cached, %s before, of %s in %" PRIu64 " file%s",
		      amount(texts[0], report, total->cached),
		      amount(texts[1], report, total->before),
		      amount(texts[2], report, total->size), total->files,
		      total->files == 1 ? "" : "s");
	if (figures[FIGURE_GONE].value || figures[FIGURE_REPLACED].value)
		output_printf(out, "; %" PRId64 " gone, %" PRId64 " replaced",
			      figures[FIGURE_GONE].value, figures[FIGURE_REPLACED].value);
	if (job->options->dry_run && job->action != ACTION_SAVE)
		output_printf(out, "; would %s %s", job->action == ACTION_EVICT ? "drop" : "load",
			      amount(texts[0], report, figures[FIGURE_REMAINING].value));
	output_string(out, is_complete() ? "\n" : " (incomplete)\n");
}

int job_report(const struct job *job, const struct table *table, int fd)
{
	struct figure figures[] = {
		{ "remaining", "bytes that are still to be loaded, locked or dropped" },
		{ "gone", "saved files that no longer exist", .type = FIGURE_COUNT },
		{ "replaced", "saved files that another file has replaced", .type = FIGURE_COUNT },
	};
	struct job_report self = { .job = job };
	struct report *report = &self.report;
	uint64_t remaining = 0;

	job_report_failures(job);
	*report = (struct report){
		.table = table, .make_row = make_row, .data = &self, .figures = figures,
		.nr_figures = job->action == ACTION_RESTORE ? ARRAY_SIZE(figures) :
							      job->action != ACTION_SAVE,
		.append = table->format == FORMAT_TABLE ? write_footer : NULL,
	};
	self.targets = xcalloc(job->count + 1, sizeof(*self.targets));
	for_each_target(target, job) {
		if (target->state == TARGET_PENDING)
			remaining = UNKNOWN;
		figures[FIGURE_GONE].value += target->state == TARGET_GONE;
		figures[FIGURE_REPLACED].value += target->state == TARGET_REPLACED;
		if (!has_row(job, target))
			continue;
		self.targets[report->count++] = target;
		add_to_row(&report->total, target);
		add_known(&remaining, pages_to_bytes(target->remaining));
	}
	figures[FIGURE_REMAINING].value = remaining;
	figures[FIGURE_REMAINING].unknown = remaining == UNKNOWN;
	report_print(report, fd);
	report_free(report);
	free(self.targets);
	return is_complete() ? STATUS_DONE : STATUS_UNMEASURED;
}
