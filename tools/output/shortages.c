// SPDX-License-Identifier: GPL-2.0
/* Where memory ran short in an interval, and the suspects. */
#include "output/output.h"

/* Frees @line. */
static char *append_suspects(char *line, const struct suspects *suspects, const char *lead)
{
	for (size_t i = 0; i < suspects->count; i++) {
		const struct suspect *suspect = &suspects->at[i];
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
	raw[0] = append_suspects(raw[0], &shortage->processes, " ");
	raw[1] = append_suspects(xstrdup(""), &shortage->cgroups, "  by cgroup: ");
	for (int i = 0; i < 2; i++) {
		lines[i] = text_printable(raw[i]);
		shorten_ids(lines[i], false);
		free(raw[i]);
	}
}

static void write_suspects(struct output *out, const struct suspects *suspects, bool processes)
{
	output_string(out, processes ? ",\"processes\":[" : ",\"cgroups\":[");
	for (size_t i = 0; i < suspects->count; i++) {
		output_string(out, i ? ",{" : "{");
		if (suspects->at[i].pid)
			output_printf(out, "\"pid\":%" PRIu64 ",", suspects->at[i].pid);
		else if (processes)
			output_string(out, "\"pid\":null,");
		output_string(out, processes ? "\"command\":" : "\"cgroup\":");
		output_name(out, suspects->at[i].name, TEXT_JSON);
		output_printf(out, ",\"grew\":%" PRIu64 "}", suspects->at[i].grew);
	}
	output_char(out, ']');
}

void shortages_write_json(struct output *out, const struct interval *interval)
{
	output_string(out, ",\"suspects\":[");
	for (size_t i = 0; i < interval->nr_shortages; i++) {
		const struct shortage *at = &interval->shortages[i];

		output_printf(out, "%s{\"cause\":\"%s\",\"limit\":", i ? "," : "",
			      at->limit ? "limit" : "memory");
		if (at->limit)
			output_name(out, at->limit, TEXT_JSON);
		else
			output_string(out, "null");
		write_suspects(out, &at->cgroups, false);
		write_suspects(out, &at->processes, true);
		output_char(out, '}');
	}
	output_char(out, ']');
}
