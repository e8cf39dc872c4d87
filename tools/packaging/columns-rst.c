// SPDX-License-Identifier: GPL-2.0
/* Prints Documentation/reference/columns.rst from the tool's own table. */
#include "cmd/commands.h"
#include "mrc/mrc.h"
#include "views/groups.h"

/* Returns what is to lead the next one. */
static const char *print_groupings(const struct top_view *view, const struct column *column,
				   const char *lead)
{
	for (const struct top_view *const *by = view->by_views; by && *by; by++) {
		if (view_has(&(*by)->view, column)) {
			printf("%s``%s --by %s``", lead, view->view.name, (*by)->view.labels);
			lead = ", ";
		}
	}
	return lead;
}

static void print_views(const struct column *column)
{
	static const struct view *const others[] = {
		&map_view, &check_view, &size_view, &warm_view, &evict_view, &lock_view, &save_view,
		&restore_view,
	};
	const char *lead = "";
	size_t listings = 0;

	for (size_t i = 0; i < NR_LS_VIEWS; i++)
		listings += view_has(&ls_views[i], column);
	for (size_t i = 0; i < top_view_count() + NR_LS_VIEWS + ARRAY_SIZE(others); i++) {
		size_t other = i - top_view_count();
		const struct view *view = i < top_view_count() ? &top_view_at(i + 1)->view :
					  other < NR_LS_VIEWS ? &ls_views[other] :
					  others[other - NR_LS_VIEWS];
		bool is_ls = other < NR_LS_VIEWS, all = is_ls && listings == NR_LS_VIEWS;

		if (i < top_view_count() && !view_has(view, column))
			lead = print_groupings(top_view_at(i + 1), column, lead);
		if (!view_has(view, column) || (all && other))
			continue;
		printf("%s``%s%s``", lead, is_ls && !all ? "ls --by " : "",
		       all ? "ls" : is_ls ? view->labels : view->name);
		lead = ", ";
	}
	puts(".");
}

int main(void)
{
	/* In two pieces, or tools take it for the tag of this file. */
	printf(".. SPDX-%s: GPL-2.0\n", "License-Identifier");
	puts(".. Made from tools/report/columns.c by \"make columns\".\n"
	     "\n"
	     "Columns\n"
	     "=======\n"
	     "\n"
	     "These are the names that ``-o`` and ``--sort`` take, and the keys in JSON and CSV.\n"
	     "A folio counts as all of its pages.");
	for (const struct column *column = columns; column->name; column++) {
		printf("\n``%s``\n    | %s\n    | In ", column->name, column->help);
		print_views(column);
	}
	return fflush(stdout) || ferror(stdout);
}
