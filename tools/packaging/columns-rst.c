// SPDX-License-Identifier: GPL-2.0
/* Prints Documentation/columns.rst, which the man page includes, from the tool's own table. */
#include <stdio.h>

#include "report/columns.h"

static void print_views(unsigned int views)
{
	/* A set of views comes before its members. */
	static const struct {
		unsigned int views;
		const char *name;
	} names[] = {
		{ VIEW_FILE, "file" }, { VIEW_PROCESS, "process" }, { VIEW_CGROUP, "cgroup" },
		{ VIEW_EVICTION, "eviction" }, { VIEWS_LS, "ls" }, { VIEW_LS_FILE, "ls --by file" },
		{ VIEW_LS_DIR, "ls --by dir" }, { VIEW_LS_MOUNT, "ls --by mount" },
		{ VIEW_LS_CGROUP, "ls --by cgroup" }, { VIEW_MAP, "map" }, { VIEW_CHECK, "check" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if ((views & names[i].views) != names[i].views)
			continue;
		views &= ~names[i].views;
		printf("``%s``%s", names[i].name, views ? ", " : ".\n");
	}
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
		print_views(column->views);
	}
	return fflush(stdout) || ferror(stdout);
}
