/* SPDX-License-Identifier: GPL-2.0 */
/* Field names and order are ABI: see Documentation/reference/ABI. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM pagecache_trace

#if !defined(_PCT_TRACE_ALLOC_H) || defined(TRACE_HEADER_MULTI_READ)
#define _PCT_TRACE_ALLOC_H

#include <linux/tracepoint.h>

#define PCT_TYPE_NAME_LEN 16

DECLARE_EVENT_CLASS(pct_memory,
	TP_PROTO(u64 address, size_t size, const char *type),
	TP_ARGS(address, size, type),

	TP_STRUCT__entry(
		__field(u64, address)
		__field(u64, size)
		__array(char, type, PCT_TYPE_NAME_LEN)
	),

	TP_fast_assign(
		__entry->address = address;
		__entry->size = size;
		memcpy(__entry->type, type, PCT_TYPE_NAME_LEN);
	),

	TP_printk("address=%016llx size=%llu type=%s",
		  __entry->address, __entry->size, __entry->type)
);

DEFINE_EVENT(pct_memory, internal_alloc,
	TP_PROTO(u64 address, size_t size, const char *type),
	TP_ARGS(address, size, type)
);

DEFINE_EVENT(pct_memory, internal_free,
	TP_PROTO(u64 address, size_t size, const char *type),
	TP_ARGS(address, size, type)
);

#endif /* _PCT_TRACE_ALLOC_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH lib
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace_alloc
#include <trace/define_trace.h>
