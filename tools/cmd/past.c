// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"
#include "cmd/past.h"

/* Of the report that is being printed: milliseconds that were not recorded before or in it. */
static uint64_t gap;

static void write_member(struct output *out, const char *lead, const char *name, uint64_t number,
			 bool is_time)
{
	char text[NUMBER_MAX] = "null";

	if (number != UNKNOWN && is_time)
		format_seconds(text, number * 1000);
	else if (number != UNKNOWN)
		*format_count(text, number) = '\0';
	output_printf(out, "%s\"%s\":%s", lead, name, text);
}

void past_write_json(struct output *out, const struct machine_stats *machine)
{
	static const char *const pressures[NR_PRESSURES] = { "io_some", "io_full", "memory_some",
							     "memory_full" };

	write_member(out, ",", "gap", gap * 1000, true);
	write_member(out, ",\"machine\":{", "cached", machine->cached, false);
	write_member(out, ",", "dirty", machine->dirty, false);
	write_member(out, ",", "writeback", machine->writeback, false);
	write_member(out, ",", "available", machine->available, false);
	for (int i = 0; i < NR_PRESSURES; i++)
		write_member(out, ",", pressures[i], machine->stalled[i], true);
	output_char(out, '}');
}

static void tell_of_gap(const struct replay *replay, size_t index)
{
	const struct moment *moment = &replay->moments[index];
	char from[TIMESTAMP_MAX], to[TIMESTAMP_MAX];

	format_timestamp(from, moment[-1].time);
	format_timestamp(to, moment->start);
	gap += replay_gap(replay, index);
	if (replay_gap(replay, index))
		note("a gap: nothing was recorded from %s to %s", from, to);
	else if (moment->start != moment[-1].time)
		note("the clock stepped %s from %s to %s",
		     moment->start < moment[-1].time ? "back" : "forward", from, to);
}

/* Where the report that starts with moment @first ends. With -d, it goes on to the nearest. */
static size_t end_of_report(const struct replay *replay, size_t first, double delay)
{
	const struct moment *moments = replay->moments;
	size_t end = first + 1;

	while (end < replay->count &&
	       (replay->sums ||
		(moments[end].start == moments[end - 1].time &&
		 (moments[end].start + moments[end].time) / 2 - moments[first].start <
			 delay * 1000)))
		end++;
	return end;
}

int past_print(struct top *top, void (*print)(int fd))
{
	const struct replay *replay = top->replay;
	int status = STATUS_DONE;

	for (size_t first = 0, end; first < replay->count; first = end) {
		end = end_of_report(replay, first, top->delay);
		gap = 0;
		for (size_t i = MAX(first, 1); i < end; i++)
			tell_of_gap(replay, i);
		top_load(top, first, end, NULL);
		print(STDOUT_FILENO);
		if (!is_complete())
			status = STATUS_UNMEASURED;
		if (top->activity.finished.serial == top->reports)
			break;
	}
	return status;
}
