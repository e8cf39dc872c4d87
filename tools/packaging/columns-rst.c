// SPDX-License-Identifier: GPL-2.0
/* Prints Documentation/reference/columns.rst from the table of fields. */
#include "cmd/cmd.h"
#include "why/why.h"
#include "mrc/mrc.h"

static const char *lead;

/* Names the @command if all of its @views have @field, and else each of those that do. */
static void print_views(const char *command, const struct view *views, size_t count,
			const struct field *field)
{
	size_t having = 0;

	for (size_t i = 0; i < count; i++)
		having += view_has(&views[i], field);
	for (size_t i = 0; i < (having == count ? 1 : count); i++) {
		if (!view_has(&views[i], field))
			continue;
		printf("%s``%s%s%s``", lead, command, having == count ? "" : " --by ",
		       having == count ? "" : views[i].labels);
		lead = ", ";
	}
}

int main(void)
{
	static const struct view *const others[] = {
		&why_view, &map_view, &check_view, &size_view, &warm_view, &evict_view, &lock_view,
		&save_view, &restore_view,
	};

	/* In two pieces, or tools take it for the tag of this file. */
	printf(".. SPDX-%s: GPL-2.0\n", "License-Identifier");
	puts(".. Made from tools/model/fields.h by \"make columns\".\n"
	     "\n"
	     "Columns\n"
	     "=======\n"
	     "\n"
	     "These are the names that ``-o`` and ``--sort`` take, and the keys in JSON and CSV.\n"
	     "A folio counts as all of its pages. With ``--by``, ``wait`` and ``eviction`` have their\n"
	     "amounts, ``time`` and the keys that were given.");
	for_each_field(field) {
		if (!field->help)
			continue;
		printf("\n``%s``\n    | %s\n    | In ", field->name, field->help);
		lead = "";
		for (const struct top_view *top = top_views; top < top_views + NR_TOP_VIEWS; top++)
			print_views(top->groupings->name, top->groupings,
				    count_views(top->groupings), field);
		print_views("ls", ls_views, count_views(ls_views), field);
		print_views("ls --dentries", &dentries_view, 1, field);
		print_views("map --heat", &heat_view, 1, field);
		print_views("size --by", need_views, 1, field);
		for (size_t i = 0; i < ARRAY_SIZE(others); i++)
			print_views(others[i]->name, others[i], 1, field);
		puts(*lead ? "." : "the total of ``wait``.");
	}
	return fflush(stdout) || ferror(stdout);
}
