// SPDX-License-Identifier: GPL-2.0
/* Defines the trace events, and attaches the hooks while a filemap event is enabled. */
#include <linux/module.h>
#include <linux/trace_events.h>

#include "hooks/hooks.h"
#include "walk/pages.h"
#include "walk/walk.h"

/*
 * The callbacks of TRACE_EVENT_FN() run under tracepoints_mutex, where attaching to another
 * tracepoint would deadlock. ->reg() runs under event_mutex only. Attaching also pins the
 * module, which enabling an event in tracefs does not.
 */
static int filemap_event_reg(struct trace_event_call *call,
			     enum trace_reg type, void *data)
{
	bool starts = type == TRACE_REG_REGISTER;
	bool stops = type == TRACE_REG_UNREGISTER;
	int err;

#ifdef CONFIG_PERF_EVENTS
	starts |= type == TRACE_REG_PERF_REGISTER;
	stops |= type == TRACE_REG_PERF_UNREGISTER;
#endif
	if (starts) {
		err = pct_hooks_get(NULL, 0);
		if (err)
			return err;
	}
	err = trace_event_reg(call, type, data);
	if (stops || (starts && err))
		pct_hooks_put();
	return err;
}

#define CREATE_TRACE_POINTS
#include "lib/trace_alloc.h"
#include "events/trace_mm.h"

/*
 * The event macros hard-code trace_event_reg as ->reg(). Replacing it in the module's init
 * function would be too late, because the events can be enabled before that runs.
 */
#define trace_event_reg filemap_event_reg
#include "events/trace_filemap.h"
