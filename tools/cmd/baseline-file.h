/* SPDX-License-Identifier: GPL-2.0 */
/* The result of the baseline command, and the file that stores it. */
#ifndef PAGECACHETOP_BASELINE_FILE_H
#define PAGECACHETOP_BASELINE_FILE_H

#include "output/output.h"

/* Raised only when an older tool would misread the file. A new key needs no new version. */
#define BASELINE_VERSION	1
/* The size of the largest file that is read. */
#define BASELINE_FILE_MAX	(1 << 20)
/* No figure is this large, so the difference of two cannot overflow. */
#define BASELINE_FIGURE_LIMIT	(1LL << 62)

enum baseline_scope {
	SCOPE_MACHINE,
	SCOPE_PATH,
	SCOPE_CGROUP,
	NR_SCOPES,
};

/* In bytes, except for the last. */
enum baseline_figure {
	BASELINE_INITIAL,
	BASELINE_DELTA_AVG,
	BASELINE_DELTA_MAX,
	BASELINE_ABS_AVG,
	BASELINE_ABS_MAX,
	BASELINE_SAMPLES,
	NR_BASELINE_FIGURES,
};

struct baseline {
	enum baseline_scope scope;
	int64_t figures[NR_BASELINE_FIGURES];
};

extern const char *const baseline_scopes[NR_SCOPES];
extern const char *const baseline_figures[NR_BASELINE_FIGURES];

/* Returns NULL, or a description of what is wrong with @text. The caller frees it. */
char *baseline_parse(const char *text, size_t length, struct baseline *baseline);

/* Writes the members of its JSON object, with @gap before each. */
void baseline_write_members(struct output *out, const struct baseline *baseline, const char *gap);

/* These exit on failure. */
void baseline_load(struct baseline *baseline, const char *path);
void baseline_save(const struct baseline *baseline, const char *path);

#endif
