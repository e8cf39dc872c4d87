// SPDX-License-Identifier: GPL-2.0
/* pagecachetop check: tests whether the cached share of some files is within bounds. */
#include <float.h>

#include "cmd/cmd.h"
#include "source/walk/walk.h"

enum { FIGURE_EXPECTED, FIGURE_MEASURED, NR_FIGURES };

const struct view check_view = {
	.name = "check", .columns = "cached,size,cached_ratio,file", .more = "files",
	.totals = "cached,files", .labels = "file",
};

struct check {
	struct report report;		/* must be first: callbacks cast it back */
	struct table table;
	uint64_t expect;		/* pages; 0 for what the files span */
	double min, max;		/* NAN for no bound */
	bool each, passed;

	struct fileset files;
	struct listing listing;
	struct groups groups;		/* one for each file */
	struct figure figures[NR_FIGURES];
	struct sort_item *blamed;
	struct row row;
};

static uint64_t expected_pages(const char *text)
{
	uint64_t bytes;
	const char *problem = parse_size(text, &bytes);

	if (problem || !bytes || pages_in(bytes) > INT64_MAX / page_size())
		fail_usage("--expect '%s': %s", text, problem ?: "it must be above 0 and below 8E");
	return pages_in(bytes);
}

/* No more than all of a file can be cached, so such a bound would always decide the result. */
static void doubt_bound(const char *name, double bound)
{
	if (bound >= 2)
		note("%s %g means %g times the size of the files; for %g%%, add the percent sign",
		     name, bound, bound, bound);
}

/* Returns false after printing the help. */
static bool parse(struct check *check, int argc, char **argv)
{
	const char *expect = NULL;
	const struct arg args[] = {
		{ "--min FACTOR", "the least share that must be cached, as 0.9 or 90%",
		  .factor = &check->min },
		{ "--max FACTOR", "the greatest share that may be cached", .factor = &check->max },
		{ "--expect SIZE", "the expected size (default: that of the files)",
		  .text = &expect },
		{ "--each", "apply the bounds to each file", .flag = &check->each },
		{}
	};
	const struct syntax syntax = {
		"Usage: pagecachetop check [OPTIONS] PATH...\n"
		"Test how much of the files at or under the paths is cached. Exits with 0 if\n"
		"that is within the bounds; else with 1, and lists the worst files.",
		.tables = { args, fileset_args(&check->files),
			    selector_args(&check->files.filter.selector),
			    table_args(&check->table) },
	};

	if (!parse_args(argc, argv, &syntax)) {
		table_help(&check_view, 1, "Examples:\n"
			   "  pagecachetop check /db --min 0.9\n"
			   "  pagecachetop check /backup --max 5%");
		return false;
	}
	if (expect)
		check->expect = expected_pages(expect);
	fileset_prepare(&check->files, argc - optind);
	if (!check->files.has_paths && !filter_has_users(&check->files.filter))
		fail_usage("check needs a path");
	if (isnan(check->min) && isnan(check->max))
		fail_usage("check needs a bound: --min, --max or both");
	if (check->min > check->max)
		fail_usage("--min is above --max, so nothing could pass");
	if (!check->expect) {
		doubt_bound("--min", check->min);
		doubt_bound("--max", check->max);
	}
	table_choose(&check->table, &check_view);
	return true;
}

/* Returns -1 below the bounds, and 1 above. Dividing rounds the same way as parsing the bound. */
static int compare(const struct check *check, double factor)
{
	return factor < check->min ? -1 : factor > check->max;
}

static uint64_t expected_of(const struct check *check, const struct file *file)
{
	return check->each && check->expect ? check->expect : pages_in(file->size);
}

/* How many pages a file contributes to missing the bound in @direction. */
static uint64_t blame(const struct check *check, size_t index, int direction)
{
	uint64_t expected, cached;
	struct row row;

	groups_sum(&check->groups, index, 0, &row);
	expected = expected_of(check, row.key.file);
	cached = row.within / page_size();
	if (check->each)
		direction = compare(check, (double)cached / expected);
	if (direction > 0)
		return cached;
	return direction ? MAX(sub_or_zero(expected, cached), check->each) : 0;
}

static const struct row *blamed_row(void *data, size_t index)
{
	struct check *check = data;

	groups_sum(&check->groups, check->blamed[index].index, NEED_SIZE, &check->row);
	check->row.file = listed_path(check->row.key.file, check->row.key.file->flags);
	return &check->row;
}

static void judge(struct check *check)
{
	const struct listing *listing = &check->listing;
	struct report *report = &check->report;
	uint64_t expected = check->each ? 0 : check->expect;
	int direction;

	groups_total(&check->groups, &report->total);
	for (size_t i = 0; i < listing->count; i++) {
		if (check->each || !check->expect)
			expected += expected_of(check, &listing->files[i].file);
		if (expected > INT64_MAX / page_size())
			fail("the files span more than 8E; check fewer, or give --expect");
	}
	if (!expected && is_complete())
		fail("%s, so there is nothing to check; is it the right path?",
		     filter_has_range(&check->files.filter) ? "no file reaches the range" :
						       "all of the files are empty");
	direction = compare(check, (double)report->total.within / (expected * page_size()));

	check->blamed = xcalloc(listing->count, sizeof(*check->blamed));
	for (size_t i = 0; i < listing->count; i++) {
		uint64_t pages = blame(check, i, direction);

		if (pages)
			check->blamed[report->count++] = (struct sort_item){ { ~pages }, i };
	}
	sort_by_number(check->blamed, report->count);
	check->passed = is_complete() && (check->each ? !report->count : !direction);
	check->figures[FIGURE_EXPECTED] = (struct figure){
		"expected", "bytes that the bounds are factors of", expected * page_size() };
	check->figures[FIGURE_MEASURED] = (struct figure){
		"measured", "bytes of the files that are cached", report->total.within };
}

/* Prints enough digits that the rounded factor agrees with the verdict. */
static void format_factor(char *to, const struct check *check, double factor)
{
	for (int digits = 6; digits <= DBL_DECIMAL_DIG; digits++) {
		snprintf(to, NUMBER_MAX, "%.*g", digits, factor);
		if (compare(check, strtod(to, NULL)) == compare(check, factor))
			break;
	}
}

static void write_sentence(struct output *out, const struct check *check, const char *factor)
{
	char expected[NUMBER_MAX], measured[NUMBER_MAX];
	bool exact = check->table.bytes;

	output_printf(out, "%s: expected %s, measured %s, factor %s;",
		      check->passed ? "PASS" : is_complete() ? "FAIL" : "INCOMPLETE",
		      format_bytes(expected, check->figures[FIGURE_EXPECTED].value, exact),
		      format_bytes(measured, check->figures[FIGURE_MEASURED].value, exact), factor);
	if (!isnan(check->min))
		output_printf(out, " min %.15g", check->min);
	if (!isnan(check->max))
		output_printf(out, " max %.15g", check->max);
	if (check->each)
		output_printf(out, " for each file; %zu of %zu outside", check->report.count,
			      check->listing.count);
	output_char(out, '\n');
}

static void write_verdict(struct output *out, const struct report *report)
{
	const struct check *check = (const struct check *)report;
	int64_t expected = check->figures[FIGURE_EXPECTED].value;
	char factor[NUMBER_MAX];

	format_factor(factor, check, (double)report->total.within / MAX(expected, 1));
	if (check->table.format == FORMAT_TABLE)
		write_sentence(out, check, expected ? factor : "-");
	else if (check->table.format == FORMAT_JSON)
		output_printf(out, ",\"factor\":%s,\"passed\":%s", expected ? factor : "null",
			      check->passed ? "true" : "false");
	else
		output_printf(out,
			      "# HELP %1$s 1 if the check passed\n# TYPE %1$s gauge\n%1$s %2$d\n",
			      "pagecachetop_check_passed", check->passed);
}

/* A list, as find(1) prints it, may have empty directories and links. */
static void require_files(const struct listing *listing, const struct fileset *files, size_t given)
{
	bool *has_file __autofree = xcalloc(files->nr_upaths + 1, sizeof(*has_file));

	for (size_t i = 0; given && i < listing->count; i++)
		has_file[listing->files[i].file.fs->upath - files->upaths] = true;
	for (size_t i = 0; i < given && is_complete() && !filter_is_narrow(&files->filter); i++)
		if (!has_file[i] && !files->upaths[i].has_links)
			fail("'%s' holds no file, so there is nothing to check; is it the right path?",
			     files->upaths[i].path);
	if (!listing->count && is_complete())
		fail("no file is selected, so there is nothing to check");
}

int cmd_check(int argc, char **argv)
{
	/* Static, because these are never freed. */
	static struct check check = { .min = NAN, .max = NAN, .files = FILESET_EMPTY };
	struct fileset *files = &check.files;

	files->follows_file_links = true;
	if (!parse(&check, argc, argv))
		return STATUS_DONE;
	fileset_open(files, argv + optind, argc - optind);
	if (filter_has_users(&files->filter))
		channel_require(&files->channel);
	check.listing.channel = filter_has_users(&files->filter) ? &files->channel :
							   channel_or_scan(&files->channel);
	check.listing.flags = PCT_WALK_ENDS;
	fileset_list_all(files, &check.listing, SCAN_ALL);
	require_files(&check.listing, files, argc - optind);
	listing_drop_repeats(&check.listing);
	check.groups = (struct groups){
		listing_as_source(&check.listing, true), ls_views, NEED_SIZE, SIZE_MAX,
	};
	groups_build(&check.groups);

	check.report = (struct report){
		.table = &check.table, .make_row = blamed_row, .data = &check,
		.figures = check.figures, .nr_figures = NR_FIGURES, .append = write_verdict,
	};
	judge(&check);
	report_print(&check.report, STDOUT_FILENO);
	return check.passed ? STATUS_DONE : is_complete() ? STATUS_CHECK_FAILED : STATUS_UNMEASURED;
}
