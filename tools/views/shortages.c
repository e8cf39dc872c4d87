// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"
#include "views/shortages.h"

/* Frees @line. */
static char *append_lineup(char *line, const struct lineup *lineup, const char *lead)
{
	for (size_t i = 0; i < lineup->count; i++) {
		const struct suspect *suspect = &lineup->at[i];
		char size[NUMBER_MAX], pid[NUMBER_MAX] = "-", *longer;

		*(suspect->pid ? format_count(pid + 1, suspect->pid) : pid) = '\0';
		longer = xasprintf("%s%s%s%s +%s", line, i ? ", " : lead, suspect->name, pid,
				   format_size(size, suspect->grew));
		free(line);
		line = longer;
	}
	return line;
}

void shortage_lines(const struct shortage *shortage, char *lines[2])
{
	char *raw[2];

	raw[0] = xasprintf("%s %s; suspects:%s", shortage->limit ?: "the machine",
			   shortage->limit ? "is at its limit" : "is short of memory",
			   shortage->processes.count + shortage->cgroups.count ? "" : " none");
	raw[0] = append_lineup(raw[0], &shortage->processes, " ");
	raw[1] = append_lineup(xstrdup(""), &shortage->cgroups, "  by cgroup: ");
	for (int i = 0; i < 2; i++) {
		lines[i] = text_printable(raw[i]);
		shorten_ids(lines[i], false);
		free(raw[i]);
	}
}

static void write_lineup(struct output *out, const struct lineup *lineup, bool processes)
{
	output_string(out, processes ? ",\"processes\":[" : ",\"cgroups\":[");
	for (size_t i = 0; i < lineup->count; i++) {
		output_string(out, i ? ",{" : "{");
		if (lineup->at[i].pid)
			output_printf(out, "\"pid\":%" PRIu64 ",", lineup->at[i].pid);
		else if (processes)
			output_string(out, "\"pid\":null,");
		output_string(out, processes ? "\"command\":" : "\"cgroup\":");
		output_name(out, lineup->at[i].name, TEXT_JSON);
		output_printf(out, ",\"grew\":%" PRIu64 "}", lineup->at[i].grew);
	}
	output_char(out, ']');
}

void shortages_write_json(struct output *out, const struct interval *interval)
{
	output_string(out, ",\"suspects\":[");
	for (const struct shortage *at = interval->shortages; at && at->shown; at = at->hh.next) {
		output_printf(out, "%s{\"cause\":\"%s\",\"limit\":", at->hh.prev ? "," : "",
			      cause_name(at->limit ? PCT_CAUSE_LIMIT : PCT_CAUSE_MEMORY));
		if (at->limit)
			output_name(out, at->limit, TEXT_JSON);
		else
			output_string(out, "null");
		write_lineup(out, &at->cgroups, false);
		write_lineup(out, &at->processes, true);
		output_char(out, '}');
	}
	output_char(out, ']');
}
