// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"
#include "cmd/act.h"

static struct loading *being_read;

static void check_rate(void)
{
	if (being_read->rate < page_size())
		fail_usage("--rate '%s': it must be at least a page, %" PRIu64 " bytes", optarg,
			   page_size());
}

bool act_parse(struct act *act, int argc, char **argv, const struct act_syntax *syntax)
{
	const struct arg load_args[] = {
		{ "--rate SIZE", "read at most so much in a second", .size = &act->loading.rate,
		  .then = check_rate },
		{ "--jobs N", "have up to N reads under way; 128 by default",
		  .count = &act->loading.jobs, .min = 1, .max = JOBS_MAX },
		{}
	};
	const char *charge_to = NULL;
	const struct arg args[] = {
		{ "--charge-to NAME", "charge new pages to this cgroup, unit or container",
		  .file = &charge_to },
		{ "--dry-run", "only measure, and change nothing", .flag = &act->dry_run },
		{}
	};
	const bool selects = !syntax->has_no_selection;
	const struct syntax whole = {
		syntax->about,
		.tables = { syntax->loads ? load_args : NULL, syntax->own, args + !syntax->charges,
			    selects ? fileset_args(&act->files) : NULL,
			    selects ? selector_args(&act->files.filter.selector) : NULL,
			    table_args(&act->table) },
	};

	being_read = &act->loading;
	if (!parse_args(argc, argv, &whole)) {
		table_help(syntax->view, 1, syntax->examples);
		return false;
	}
	act->files.follows_file_links = true;
	if (selects)
		fileset_prepare(&act->files, argc - optind);
	table_choose(&act->table, syntax->view);
	if (charge_to)
		act_charge_to(act, charge_to);
	return true;
}

void act_require_selection(const struct act *act)
{
	if (!act->files.has_paths && !filter_has_users(&act->files.filter))
		fail_usage("%s needs a path, a list, a process or a cgroup", act->table.view->name);
}

void act_new_job(struct act *act, enum aim aim, size_t count)
{
	struct job *job = job_new(count);

	job->aim = aim;
	job->channel = act->listing.channel;
	job->range = act->files.filter.range;
	job->max_size = act->files.filter.max_size;
	job->listed = act->listed;
	job->only_looks = act->dry_run || aim == AIM_SAVED;
	job_catch_signals(job);
	act->job = job;
}

bool act_only_looks(struct act *act)
{
	if (act->dry_run) {
		job_measure(act->job);
		job_drop_repeats(act->job);
	}
	return act->dry_run;
}

static void add_target(struct row *row, const struct target *target)
{
	add_known(&row->before, pages_to_bytes(target->before));
	add_known(&row->cached, pages_to_bytes(target->cached));
	add_known(&row->size, target->size);
	add_known(&row->span, pages_to_bytes(target->span));
	row->within = row->cached;
	row->files++;
}

static const struct row *target_row(void *data, size_t index)
{
	struct act *act = data;
	const struct target *target = &act->job->targets[act->rows[index]];

	act->row = (struct row){ .file = target->path };
	add_target(&act->row, target);
	return &act->row;
}

/* The module passes over the cold files of a tree, so they have no row without it either. */
static bool has_row(const struct job *job, const struct target *target)
{
	return target->state == TARGET_MEASURED &&
	       (target->named || target->before || job->aim == AIM_LOADED ||
		job->aim == AIM_RESTORED);
}

static const char *amount(char *to, const struct act *act, uint64_t bytes)
{
	return bytes == UNKNOWN ? "?" : format_bytes(to, bytes, act->table.bytes);
}

static void write_footer(struct output *out, const struct report *report)
{
	const struct act *act = (const struct act *)report;
	const struct figure *figures = act->figures;
	const struct row *total = &report->total;
	char texts[3][NUMBER_MAX];

	output_printf(out, "Total: %s cached, %s before, of %s in %" PRIu64 " file%s",
		      amount(texts[0], act, total->cached), amount(texts[1], act, total->before),
		      amount(texts[2], act, total->size), total->files,
		      total->files == 1 ? "" : "s");
	if (figures[FIGURE_GONE].value || figures[FIGURE_REPLACED].value)
		output_printf(out, "; %" PRId64 " gone, %" PRId64 " replaced",
			      figures[FIGURE_GONE].value, figures[FIGURE_REPLACED].value);
	if (act->dry_run && act->job->aim != AIM_SAVED)
		output_printf(out, "; would %s %s", act->job->aim == AIM_EVICTED ? "drop" : "load",
			      amount(texts[0], act, figures[FIGURE_REMAINING].value));
	output_string(out, is_complete() ? "\n" : " (incomplete)\n");
}

int act_report(struct act *act, int fd)
{
	const struct job *job = act->job;
	struct report *report = &act->report;
	uint64_t remaining = 0, gone = 0, replaced = 0;

	job_tell_shortfalls(job, &act->loading, !act->dry_run);
	*report = (struct report){
		.table = &act->table, .make_row = target_row, .data = act, .figures = act->figures,
		.nr_figures = job->aim == AIM_RESTORED ? NR_ACT_FIGURES : job->aim != AIM_SAVED,
		.append = act->table.format == FORMAT_TABLE ? write_footer : NULL,
	};
	act->rows = xreallocarray(NULL, job->count, sizeof(*act->rows));
	for (const struct target *target = job->targets; target < job->targets + job->count;
	     target++) {
		if (target->state == TARGET_WAITING)
			remaining = UNKNOWN;
		gone += target->state == TARGET_GONE;
		replaced += target->state == TARGET_REPLACED;
		if (!has_row(job, target))
			continue;
		act->rows[report->count++] = target - job->targets;
		add_target(&report->total, target);
		add_known(&remaining, pages_to_bytes(target->remaining));
	}
	act->figures[FIGURE_REMAINING] = (struct figure){
		"remaining", "bytes that are still to be loaded, locked or dropped", remaining,
		.unknown = remaining == UNKNOWN };
	act->figures[FIGURE_GONE] = (struct figure){ "gone", "saved files that are gone", gone,
						     FIGURE_COUNT };
	act->figures[FIGURE_REPLACED] = (struct figure){
		"replaced", "saved files whose name another has taken", replaced, FIGURE_COUNT };
	report_print(report, fd);
	return is_complete() ? STATUS_DONE : STATUS_UNMEASURED;
}
