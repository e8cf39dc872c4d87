// SPDX-License-Identifier: GPL-2.0
/* The metrics of several views, with one row for each container, and for each cgroup outside them. */
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "serve/serve.h"

#define WORKLOAD	"cgroup,container,unit"
/* The series of a workload that is gone end after so long. */
#define KEPT_SECONDS	300

enum { CGROUP, WAIT, FILES, SIZE, WHY, NR_EXPORTS };

static struct export {
	struct view view;
	struct table table;
	struct series series;
} exports[NR_EXPORTS];

static const struct filter everything = FILTER_ALL;
static struct diagnosis diagnosis = { &everything };
/* The last metrics of size and why. */
static int findings_and_needs = -1;

static unsigned int choose(struct export *export, const struct view *view, const char *labels,
			   const char *columns)
{
	export->view = *view;
	if (labels) {
		export->view.by = BY_WORKLOAD | (view->by & BY_CAUSE);
		export->view.labels = labels;
	}
	export->table = (struct table){ FORMAT_PROMETHEUS, columns, .depth = SIZE_MAX };
	export->series.kept_seconds = KEPT_SECONDS;
	table_choose(&export->table, &export->view);
	return export->table.needs;
}

unsigned int exporter_open(uint64_t files)
{
	unsigned int needs = WHY_NEEDS | NEED_LIMITS;

	needs |= choose(&exports[CGROUP], top_views[VIEW_CGROUP].groupings, WORKLOAD, NULL);
	needs |= choose(&exports[WAIT], top_views[VIEW_WAIT].groupings, WORKLOAD,
			"waited,waits,cause");
	needs |= files ? choose(&exports[FILES], top_views[VIEW_FILE].groupings, NULL, NULL) : 0;
	exports[FILES].table.limit = files;
	choose(&exports[SIZE], need_views, WORKLOAD,
	       "cached,needed,memory_max,limit,saves,settled");
	choose(&exports[WHY], &why_view, WORKLOAD, WHY_METRICS);
	return needs;
}

static int new_file(void)
{
	const int fd = memfd_create("metrics", MFD_CLOEXEC);

	if (fd < 0)
		fail("cannot make a file for the metrics: %s", strerror(errno));
	return fd;
}

static void write_findings_and_needs(struct source *source, struct needs *needs, double seconds)
{
	struct report report = diagnosis_report(&diagnosis, &exports[WHY].table);
	struct query query = {};

	if (findings_and_needs >= 0)
		close(findings_and_needs);
	findings_and_needs = new_file();
	prescribe_all(&diagnosis, source, needs);
	query_needs(&query, needs, &exports[SIZE].table);
	query.report.interval = report.interval = seconds;
	report_print(&query.report, findings_and_needs);
	report_print(&report, findings_and_needs);
	query_free(&query);
	report_free(&report);
	diagnosis_clear(&diagnosis);
}

int exporter_update(struct source *source, struct needs *needs, double seconds)
{
	const int fd = new_file();
	struct query query = {};

	for (struct export *export = exports; export <= exports + FILES && export->table.view; export++) {
		query_run(&query, source, &export->table, (struct focus){});
		series_update(&export->series, &query);
		report_print(&query.report, fd);
	}
	query_free(&query);
	diagnose(&diagnosis, source, source->interval.serial);
	if (needs)
		write_findings_and_needs(source, needs, seconds);
	if (findings_and_needs >= 0 && sendfile(fd, findings_and_needs, &(off_t){ 0 }, INT_MAX) < 0)
		fail("cannot write the metrics: %s", strerror(errno));
	return fd;
}
