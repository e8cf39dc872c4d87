/* SPDX-License-Identifier: GPL-2.0 */
/* Sorts rows, keeps the first N, and writes them as a table, JSON, CSV or metrics. */
#ifndef PAGECACHETOP_OUTPUT_H
#define PAGECACHETOP_OUTPUT_H

#include "model/needs.h"

/* output.c: where a report goes. A failed write exits, so no output is cut silently. */

struct output {
	char *start, *at, *end;
	int fd;
	const char *path;	/* NULL if @fd is the caller's */
	char *target;		/* the file that @temporary replaces, if any */
	char *temporary;
	sigset_t old_mask;
};

/*
 * Writes to @path, or to @fd if that is NULL. A regular file is replaced at
 * once by output_close(), and stays as it was if the tool ends before that.
 */
void output_open(struct output *out, const char *path, int fd);
void output_close(struct output *out);
/* In place of output_close(), to leave the file at @path as it was. */
void output_discard(struct output *out);
/* Fails now, and not after a long measurement, if @path cannot be written. */
void output_probe(const char *path);
/* Whether @path is the temporary file of some run of the tool. */
bool is_temporary_output(const char *path);

/* The width of the terminal at @fd, or else $COLUMNS, or else 80. */
unsigned int terminal_width(int fd);

void output_make_room(struct output *out, size_t size);

/* Room for @size bytes. Set out->at to the end of those that were written. */
static inline char *output_reserve(struct output *out, size_t size)
{
	if ((size_t)(out->end - out->at) < size)
		output_make_room(out, size);
	return out->at;
}

static inline void output_char(struct output *out, char c)
{
	*output_reserve(out, 1) = c;
	out->at++;
}

void output_string(struct output *out, const char *string);
void output_count(struct output *out, uint64_t count);
void output_name(struct output *out, const char *name, enum text_style style);
__printf(2, 3) void output_printf(struct output *out, const char *format, ...);

/* options.c: the options that every table takes. */

enum format {
	FORMAT_TABLE,
	FORMAT_JSON,
	FORMAT_CSV,
	FORMAT_PROMETHEUS,
	FORMAT_HTML,
};

struct columns {
	const struct field *at[NR_FIELDS];
	size_t count;
};

/* Zero-initialize it, read table_args(), then call table_choose(). */
struct table {
	enum format format;
	const char *column_list, *sort_name, *output_file;
	bool all_columns, no_headings, bytes, limit_given;
	uint64_t limit;		/* 0 for all */
	uint64_t depth;		/* only for the rows of a source: see struct groups */

	const struct view *view;
	struct columns columns, labels;	/* the latter only for metrics */
	const struct field *sort;
	unsigned int needs;	/* of its keys, columns and total */
};

/* The options that set @table. The array is static. */
const struct arg *table_args(struct table *table);
const struct arg *table_args_with_html(struct table *table);
/* Chooses the columns, order and limit for @view. */
void table_choose(struct table *table, const struct view *view);
/* Whether @field is shown or sorted by. */
bool table_uses(const struct table *table, const struct field *field);

/* If so, names may be shortened or annotated. A table without headings is for a script. */
static inline bool table_is_for_people(const struct table *table)
{
	return table->format == FORMAT_TABLE && !table->no_headings;
}

/* Prints the rest of a help: the columns of @count @views, and @examples. */
void table_help(const struct view *views, size_t count, const char *examples);

bool columns_have(const struct columns *columns, const struct field *field);
/* Adds those in @list, which may be NULL, that @columns lacks. @view must have them. */
void columns_add(struct columns *columns, const char *list, const struct view *view);

/* report.c: rows and their total. */

/* Ratios are given to six decimals. */
#define RATIO_SCALE	1000000

enum figure_type {
	FIGURE_BYTES,
	FIGURE_RATIO,
	FIGURE_FLAG,
	FIGURE_COUNT,
};

/* A value that belongs to the whole report, and not to a column. */
struct figure {
	const char *name;
	const char *help;
	int64_t value;		/* of a ratio, in RATIO_SCALE */
	enum figure_type type;
	bool unknown;
};

struct report {
	const struct table *table;
	size_t count;
	/* The rows are an array, or are made one at a time. Each is valid until the next call. */
	const struct row *rows;
	const struct row *(*make_row)(void *data, size_t index);
	const struct groups *groups;	/* if set, rows are sorted before they are named */
	/* Optional: gets the rows that are about to be made. */
	void (*prepare)(void *data, const struct sort_item *rows, size_t count);
	void *data;

	struct row total;
	/* For metrics: "other" and the number of rows, unless the rows and the total give them. */
	const struct row *other;
	size_t nr_groups;
	const struct figure *figures;
	size_t nr_figures;
	uint64_t time;		/* as wall_time(), or 0 for now */
	double interval;	/* seconds; 0 leaves it out */
	bool continued;		/* CSV has had its header in an earlier report */
	/* Optional: takes the place of the format's own writer. */
	void (*write)(struct output *out, const struct report *report);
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
/* Call before the rows from rank @first up to @end are made. */
void report_prepare(const struct report *report, size_t first, size_t end);
/* Writes to the output file, or else to @fd. Sorts first, if that has not been done. */
void report_print(struct report *report, int fd);
void report_free(struct report *report);

void report_total_columns(const struct report *report, struct columns *columns);
void write_ratio(struct output *out, double ratio);

/* table.c: the format for people. The caller frees the texts, which are safe for a terminal. */

char *cell_text(const struct field *field, const struct row *row, bool bytes);
/* The same in @table. If that is for people, long ids are shortened. */
char *table_cell(const struct table *table, const struct field *field, const struct row *row);
/* Those of direct_io, swap and unexplained that exceed 1% of @seconds, each after two blanks. */
char *blocked_outside_cache(const struct row *total, double seconds);
char *heading_text(const struct field *field);
/* As row_text(), but a file with no name has a label, which is valid until the next call. */
const char *text_or_label(const struct field *field, const struct row *row);

/* Raises the @widths of the columns to those of the cells from rank @first up to @end. */
void widen_to_rows(int *widths, const struct report *report, size_t first, size_t end);
/*
 * Narrows the @widths of the names in @shown, until all fit or those are too short to read.
 * Returns by how much they are still too wide. A width of 0 is a column that is left out.
 */
int narrow_names(int *widths, const struct columns *shown, int available);
/* A printable line beside a table. On a terminal it is broken between words. */
__printf(2, 3) void write_line(struct output *out, const char *format, ...);
void write_table(struct output *out, const struct report *report);

/* metrics.c */

void choose_labels(struct table *table);
/* The labels of the metrics of @row, or of "other" if it is NULL. The caller frees them. */
char *metric_labels(const struct table *table, const struct row *row);
void write_metrics(struct output *out, const struct report *report);

/* query.c: the report on the current interval of a source. */

/* Zero-initialize it. */
struct query {
	struct report report;		/* first, so that ->append can get back here */
	struct groups groups;
	struct row row;			/* the last one that was made */
	char *texts[5];
};

/* The row's file, followed by its label if it has one. The caller frees it. */
char *path_with_label(const struct row *row);
/* Replaces what @query had. The report is not sorted yet. */
void query_run(struct query *query, struct source *source, const struct table *table,
	       struct focus focus);
/* The same for the needs of workloads, which the report refers to. */
void query_needs(struct query *query, const struct needs *needs, const struct table *table);
void query_free(struct query *query);

/* series.c: turns the rows of each interval into a bounded set of counters that only rise. */

/* Zero-initialize it. */
struct series {
	double kept_seconds;		/* that a label set outlives its last row; 0 for no limit */
	struct label_set *sets;
	struct row *rows;
	struct row total, other;
};

/* Adds the interval of @query, and points its report at the counters. */
void series_update(struct series *series, struct query *query);

/* shortages.c */

/* Two lines for people, safe for a terminal. The caller frees them. */
void shortage_lines(const struct shortage *shortage, char *lines[2]);
void shortages_write_json(struct output *out, const struct interval *interval);

#endif
