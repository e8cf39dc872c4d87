// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <tracefs.h>

#include "module.h"
#include "suite.h"
#include "trace.h"
#include "util.h"

#define EVENTS_PER_ALLOCATION 1024

static char *file_of(const struct trace *trace, const char *name)
{
	return format("%s/%s", trace->dir, name);
}

void trace_open(struct trace *trace)
{
	const char *name = suite_unique_name();
	char *header;

	*trace = (struct trace){
		.dir = format(TRACEFS "/instances/%s", name),
		.instance = tracefs_instance_create(name),
		.tep = tep_alloc(),
	};
	if (!trace->instance || !trace->tep)
		die("cannot create %s: %m", trace->dir);

	/* tracefs_local_events() would also read kallsyms, which takes seconds under emulation. */
	header = read_text(TRACEFS "/events/header_page");
	tep_set_long_size(trace->tep, sizeof(long));
	tep_parse_header_page(trace->tep, header, strlen(header), sizeof(long));
	/* The default clock can order the events of a task that changes CPU wrongly. */
	write_text(file_of(trace, "trace_clock"), "mono");
}

void trace_close(struct trace *trace)
{
	if (tracefs_instance_destroy(trace->instance))
		die("cannot remove %s: %m", trace->dir);
	tracefs_instance_free(trace->instance);
	trace->instance = NULL;
}

static void load_formats(struct trace *trace, const char *events)
{
	const char *system = strndup(events, strcspn(events, "/"));
	glob_t files;

	if (glob(format(TRACEFS "/events/%s%s/format", events, strchr(events, '/') ? "" : "/*"),
		 0, NULL, &files))
		die("there are no events %s", events);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		char *text = read_text(files.gl_pathv[i]);

		/* An error in the print format alone leaves the fields usable. */
		tep_parse_event(trace->tep, text, strlen(text), system);
	}
	globfree(&files);
}

void trace_enable(struct trace *trace, const char *events)
{
	load_formats(trace, events);
	write_text(file_of(trace, format("events/%s/enable", events)), "1");
}

void trace_disable(struct trace *trace, const char *events)
{
	write_text(file_of(trace, format("events/%s/enable", events)), "0");
}

void trace_hooked_functions(const char *dir)
{
	/* One pattern, because each name costs a search of all kernel symbols. */
	write_text(format("%s/set_ftrace_filter", dir), "filemap_*\n");
	write_text(format("%s/current_tracer", dir), "function");
}

void trace_only_self(struct trace *trace)
{
	write_text(file_of(trace, "options/event-fork"), "1");
	write_text(file_of(trace, "set_event_pid"), format("%d", getpid()));
}

char *trace_text(struct trace *trace)
{
	return read_text(file_of(trace, "trace"));
}

static int keep_event(struct tep_event *kind, struct tep_record *record, int cpu, void *context)
{
	struct trace *trace = context;
	void *data = malloc(record->size);

	if (trace->count % EVENTS_PER_ALLOCATION == 0)
		trace->events = reallocarray(trace->events, trace->count + EVENTS_PER_ALLOCATION,
					     sizeof(*trace->events));
	if (!data || !trace->events)
		die("out of memory");
	trace->events[trace->count++] = (struct event){
		.name = kind->name,
		.format = kind,
		.data = memcpy(data, record->data, record->size),
	};
	return 0;
}

static void check_nothing_lost(struct trace *trace)
{
	glob_t files;

	if (glob(file_of(trace, "per_cpu/*/stats"), 0, NULL, &files))
		die("%s has no statistics", trace->dir);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		if (read_keyed(files.gl_pathv[i], "overrun:"))
			die("events were lost; raise buffer_size_kb in %s", trace->dir);
	}
	globfree(&files);
}

void trace_collect(struct trace *trace)
{
	/* Events handed out before stay valid. */
	trace->events = NULL;
	trace->count = 0;

	write_text(file_of(trace, "tracing_on"), "0");
	check_nothing_lost(trace);
	must(tracefs_iterate_raw_events(trace->tep, trace->instance, NULL, 0, keep_event, trace));
	write_text(file_of(trace, "tracing_on"), "1");
}

int trace_walk(struct trace *trace, const char *control, const char *path)
{
	int error;

	if (!trace->instance) {
		trace_open(trace);
		trace_enable(trace, "mm");
	}
	error = walk(control, path);
	trace_collect(trace);
	return error;
}

struct query {
	const char *name;
	const char *field;	/* NULL for any event of that name */
	const char *string;	/* NULL to compare the number */
	uint64_t number;
};

static bool matches(const struct event *event, const struct query *query)
{
	if (strcmp(event->name, query->name))
		return false;
	if (!query->field)
		return true;
	if (query->string)
		return !strcmp(event_string(event, query->field), query->string);
	return event_number(event, query->field) == query->number;
}

static size_t count(const struct trace *trace, struct query query)
{
	size_t found = 0;

	for (size_t i = 0; i < trace->count; i++)
		found += matches(&trace->events[i], &query);
	return found;
}

static const struct event *find(const struct trace *trace, struct query query)
{
	const struct event *found = NULL;

	for (size_t i = 0; i < trace->count; i++) {
		if (!matches(&trace->events[i], &query))
			continue;
		if (found)
			die("more than one %s event matches", query.name);
		found = &trace->events[i];
	}
	return found;
}

size_t trace_count(const struct trace *trace, const char *name)
{
	return count(trace, (struct query){ .name = name });
}

size_t trace_count_where(const struct trace *trace, const char *name, const char *field,
			 uint64_t value)
{
	return count(trace, (struct query){ .name = name, .field = field, .number = value });
}

const struct event *trace_find(const struct trace *trace, const char *name)
{
	return find(trace, (struct query){ .name = name });
}

const struct event *trace_find_where(const struct trace *trace, const char *name,
				     const char *field, uint64_t value)
{
	return find(trace, (struct query){ .name = name, .field = field, .number = value });
}

const struct event *trace_find_file(const struct trace *trace, const char *file)
{
	return find(trace, (struct query){ .name = "dump_inode", .field = "file", .string = file });
}

static const struct tep_format_field *field_of(const struct event *event, const char *name)
{
	const struct tep_format_field *field;

	if (!event)
		die("no such event, so no field '%s'", name);
	field = tep_find_any_field(event->format, name);
	if (!field)
		die("%s has no field '%s'", event->name, name);
	return field;
}

uint64_t event_number(const struct event *event, const char *name)
{
	const struct tep_format_field *field = field_of(event, name);
	uint64_t value = tep_read_number(event->format->tep, event->data + field->offset,
					 field->size);
	unsigned int unused_bits = 64 - 8 * field->size;

	if (field->flags & TEP_FIELD_IS_SIGNED)
		return (int64_t)(value << unused_bits) >> unused_bits;
	return value;
}

const char *event_string(const struct event *event, const char *name)
{
	const struct tep_format_field *field = field_of(event, name);

	/* A __data_loc field holds the string's length << 16 | offset. */
	if (field->flags & TEP_FIELD_IS_DYNAMIC)
		return event->data + (event_number(event, name) & 0xffff);
	return event->data + field->offset;
}
