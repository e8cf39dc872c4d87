/* SPDX-License-Identifier: GPL-2.0 */
/* Rows and their total, sorted and written in the format that the user chose. */
#ifndef PAGECACHETOP_REPORT_H
#define PAGECACHETOP_REPORT_H

#include "lib/lib.h"
#include "output/options.h"
#include "output/output.h"

/* Ratios are given to six decimals. */
#define RATIO_SCALE	1000000

enum figure_type {
	FIGURE_BYTES,
	FIGURE_RATIO,
	FIGURE_FLAG,
	FIGURE_COUNT,
};

/* What belongs to the total and to no column. */
struct figure {
	const char *name;
	const char *help;
	int64_t value;		/* of a ratio, in RATIO_SCALE */
	enum figure_type type;
	bool unknown;
};

/* What the metrics of a running counter give for "other", and as the number of groups. */
struct remainder {
	struct row row;
	size_t groups;
};

struct report {
	const struct table *table;
	size_t count;
	size_t unmade;		/* further rows, which are known to lie past the limit */
	/* The rows are an array, or made one at a time: each lasts until the next call. */
	const struct row *rows;
	const struct row *(*make_row)(void *data, size_t index);
	/* Optional: what orders the rows as the sort column does, without making them. */
	uint64_t (*amount)(void *data, size_t index);
	void *data;

	struct row total;
	const struct remainder *rest;	/* NULL for the total less the rows shown */
	const struct figure *figures;
	size_t nr_figures;
	uint64_t time;		/* as wall_time(), or 0 for now */
	double interval;	/* seconds; 0 leaves it out */
	bool continued;		/* CSV has had its header in an earlier report */
	/* May add lines after a table or metrics, or ,"key":value to the JSON object. */
	void (*append)(struct output *out, const struct report *report);

	/* Set by report_sort(). */
	struct sort_item *order;
	size_t shown;
};

static inline const struct row *report_row(const struct report *report, size_t index)
{
	return report->rows ? &report->rows[index] : report->make_row(report->data, index);
}

/* The row at place @rank in the sorted report. */
static inline const struct row *report_ranked(const struct report *report, size_t rank)
{
	return report_row(report, report->order[rank].index);
}

/* Orders the rows, equal ones as they came, and applies the limit. */
void report_sort(struct report *report);
/* Writes to the output file, or else to @fd. Sorts first, if that has not been done. */
void report_print(struct report *report, int fd);
void report_free(struct report *report);

/* The columns that the total has. */
void report_total_columns(const struct report *report, struct selection *selection);

/* As column_text(), but a file with no name has a label, which lasts until the next call. */
const char *text_or_label(const struct column *column, const struct row *row);
/* A cell for people, safe for a terminal. The caller frees it. */
char *cell_text(const struct column *column, const struct row *row, bool bytes);
/* The same in @table. If that is for people, ids are shortened. */
char *table_cell(const struct table *table, const struct column *column, const struct row *row);
/* The heading of a column for people. The caller frees it. */
char *heading_text(const struct column *column);

/* The labels of the metrics of @row, or of "other" if it is NULL. The caller frees them. */
char *metric_labels(const struct table *table, const struct row *row);

void write_ratio(struct output *out, double ratio);
void write_table(struct output *out, const struct report *report);
void write_metrics(struct output *out, const struct report *report);

#endif
