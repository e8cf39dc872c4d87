/* SPDX-License-Identifier: GPL-2.0 */
/* Trace events, collected in a tracefs instance of the case's own. */
#ifndef SELFTESTS_TRACE_H
#define SELFTESTS_TRACE_H

#include <stddef.h>
#include <stdint.h>

struct event {
	const char *name;		/* "dump_inode" */
	struct tep_event *format;
	void *data;
};

struct trace {
	const char *dir;		/* for options, filters and buffer_size_kb */
	struct event *events;		/* of the last trace_collect(), oldest first */
	size_t count;

	struct tep_handle *tep;
	struct tracefs_instance *instance;
};

/* A new instance with nothing enabled. Removed after the case. */
void trace_open(struct trace *trace);
void trace_close(struct trace *trace);

/* @events is a system, "mm", or one event, "filemap/find_get_page". */
void trace_enable(struct trace *trace, const char *events);
void trace_disable(struct trace *trace, const char *events);

/* Have the instance in @dir run the function tracer on functions that the module hooks too. */
void trace_hooked_functions(const char *dir);

/* Record only the events of this process, and of the children that it creates from now on. */
void trace_only_self(struct trace *trace);

/* The "trace" file, as cat shows it. Consumes nothing. */
char *trace_text(struct trace *trace);

/* Replace trace->events with the buffer's events. The case fails if any were lost. */
void trace_collect(struct trace *trace);

/* walk(), then trace_collect(). Opens a zeroed @trace and enables "mm" first. */
int trace_walk(struct trace *trace, const char *control, const char *path);

/* The collected events called @name; and those of them whose @field is @value. */
size_t trace_count(const struct trace *trace, const char *name);
size_t trace_count_where(const struct trace *trace, const char *name, const char *field,
			 uint64_t value);

/* The only such event, or NULL. The case fails if there are two. */
const struct event *trace_find(const struct trace *trace, const char *name);
const struct event *trace_find_where(const struct trace *trace, const char *name,
				     const char *field, uint64_t value);

/* The only dump_inode whose "file" is @file, or NULL. The case fails if there are two. */
const struct event *trace_find_file(const struct trace *trace, const char *file);

/* A field by its name in "format"; signed ones are sign-extended. Fails if @event is NULL. */
uint64_t event_number(const struct event *event, const char *field);
const char *event_string(const struct event *event, const char *field);

#endif
