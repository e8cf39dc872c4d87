// SPDX-License-Identifier: GPL-2.0
/* A diagnosis as one web page, which has no script and loads nothing. */
#include "why/why.h"

#define CELLS		144
#define FILES_SHOWN	10
/* Of the plot in a chart. The rest of its 800 by 170 units is for the labels. */
#define WIDTH		720
#define HEIGHT		130

static const char head[] =
#include "page.h"
;

/* As output_printf(), but all of the result is text. */
static __printf(3, 4) void element(struct output *out, const char *tag, const char *format, ...)
{
	char *raw __autofree = format_varargs(format),
		  *text __autofree = xcalloc(1, TEXT_ESCAPED_MAX(strlen(raw)));

	text_escape(text, raw, TEXT_UTF8);
	output_printf(out, "<%s>", tag);
	for (const char *c = text; *c; c++)
		output_printf(out, strchr("<>&\"'", *c) ? "&#%d;" : "%c", *c);
	output_printf(out, "</%.*s>\n", (int)strcspn(tag, " "), tag);
}

static void open_chart(struct output *out, const char *top, const char *left, const char *right)
{
	output_printf(out,
		      "<svg viewBox='-70 -15 800 170' role=img><path class=axis d='M0 0V%dH%d'/>\n",
		      HEIGHT, WIDTH);
	element(out, "text class=end x=-6 y=5", "%s", top);
	element(out, "text x=0 y=148", "%s", left);
	element(out, "text class=end x=720 y=148", "%s", right);
}

static void write_curve(struct output *out, const struct workload_need *need)
{
	const struct row *row = &need->row;
	const double most = MAX(need->points->loaded, 1),
		     widest = 1.25 * MAX(MAX(row->needed, row->cached), 1);

	output_string(out, "<figure>");
	open_chart(out, SIZE_TEXT(most), "0B", SIZE_TEXT(widest));
	output_string(out, "<polyline points='");
	for (int x = 0; x <= WIDTH; x += 6)
		output_printf(out, "%d,%.0f ", x, HEIGHT * (1 - MIN(need_loaded(need, widest * x / WIDTH) / most, 1)));
	output_printf(out, "'/><path class=has d='M%.0f 0V%d'/><path class=needs d='M%.0f 0V%d'/></svg>\n",
		      row->cached / widest * WIDTH, HEIGHT, row->needed / widest * WIDTH, HEIGHT);
	element(out, "figcaption", "Disk reads at each cache size. It has %s (dotted), and needs %s %s (dashed).",
		SIZE_TEXT(row->cached), row->bound_kind >= BOUND_LOWER ? "at least" : "about", SIZE_TEXT(row->needed));
	output_string(out, "</figure>\n");
}

static void write_finding(struct output *out, const struct finding *finding)
{
	char *headline __autofree = finding_headline(&finding->row);
	const struct row *row = &finding->row;

	output_printf(out, "<section class=%s>", row->finding);
	element(out, "h3", "%s", headline);
	element(out, "small", "%s to %s", WHEN_TEXT(row->since), WHEN_TEXT(row->until));
	element(out, "p", "%s", row->evidence);
	if (row->fix)
		element(out, "pre", "%s", row->fix);
	if (row->saves != UNKNOWN)
		element(out, "p", "That should remove about %.0f%% of this wait.",
			row->saves / 1e7);
	if (finding->need.nr_points)
		write_curve(out, &finding->need);
	output_string(out, "</section>\n");
}

/* A cell shows the worst interval that touches it, in seconds lost each second. */
static void write_timeline(struct output *out, const struct diagnosis *diagnosis, uint64_t since,
			   uint64_t until)
{
	double rates[CELLS][NR_FINDING_KINDS] = {}, sums[CELLS] = {}, most = LOST_SHARE_MIN;
	const double length = MAX(until - since, 1) / (double)CELLS;
	unsigned int kinds = 0;

	for (size_t i = 0; i < diagnosis->moments.count; i++) {
		const struct moment *at = hashmap_at(&diagnosis->moments, i);
		const double scale = 1e-6 / MAX(at->until - at->since, 1);
		double sum = 0;

		for (enum finding_kind kind = 0; kind < NR_FINDING_KINDS; kind++)
			sum += at->waited[kind] * scale;
		for (size_t cell = sub_or_zero(at->since, since) / length;
		     cell < CELLS && since + cell * length < at->until; cell++) {
			for (enum finding_kind kind = 0;
			     kind < NR_FINDING_KINDS && sum > sums[cell]; kind++)
				rates[cell][kind] = at->waited[kind] * scale;
			sums[cell] = MAX(sums[cell], sum);
		}
		most = MAX(most, sum);
	}
	element(out, "h2", "Time lost in each second");
	open_chart(out, TIME_TEXT(most * 1e9), WHEN_TEXT(since), WHEN_TEXT(until));
	for (int cell = 0; cell < CELLS; cell++) {
		double y = HEIGHT;

		for (enum finding_kind kind = 0; kind < NR_FINDING_KINDS; kind++) {
			const double height = rates[cell][kind] / most * HEIGHT;

			kinds |= height ? BIT(kind) : 0;
			if (height)
				output_printf(out, "<rect class=%s x=%d y=%.1f width=%d height=%.1f />\n",
					      finding_names[kind], cell * WIDTH / CELLS, y -= height, WIDTH / CELLS, height);
		}
	}
	output_string(out, "</svg><p>");
	for (enum finding_kind kind = 0; kind < NR_FINDING_KINDS; kind++)
		if (kinds & BIT(kind))
			output_printf(out, "<span class=%1$s>%1$s</span>\n", finding_names[kind]);
}

static void write_files(struct output *out, const struct hashmap *files)
{
	struct sort_item *order __autofree = xcalloc(files->count + 1, sizeof(*order));

	for (size_t i = 0; i < files->count; i++)
		order[i] = (struct sort_item){ { ~((const struct lost_file *)hashmap_at(files, i))->waited }, i };
	sort_by_number(order, files->count);
	output_string(out, files->count ? "<h2>Files</h2><table><tr><th>Time lost<th>File\n" : "");
	for (size_t i = 0; i < MIN(files->count, FILES_SHOWN); i++) {
		output_string(out, "<tr>");
		element(out, "td", "%s", TIME_TEXT(~order[i].number));
		element(out, "td", "%s",
			((const struct lost_file *)hashmap_at(files, order[i].index))->path);
	}
	output_string(out, files->count ? "</table>\n" : "");
}

void write_html(struct output *out, const struct diagnosis *diagnosis, const struct report *report)
{
	const uint64_t since = report->total.since;

	output_string(out, head);
	element(out, "p", "%s to %s: %zu finding%s.%s", WHEN_TEXT(since), WHEN_TEXT(report->time),
		report->count, report->count == 1 ? "" : "s",
		is_complete() ? "" : " Not everything could be measured.");
	if (report->count)
		write_timeline(out, diagnosis, since, report->time);
	output_string(out, report->count ? "<h2>Findings</h2>\n" : "");
	for (size_t rank = 0; rank < report->shown; rank++)
		write_finding(out, finding_at(diagnosis, report->order[rank].index));
	write_files(out, &diagnosis->files);
}
