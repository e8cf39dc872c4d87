/* SPDX-License-Identifier: GPL-2.0 */
/* Field names and order are ABI: see Documentation/reference/ABI. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM mm

#if !defined(_PCT_TRACE_MM_H) || defined(TRACE_HEADER_MULTI_READ)
#define _PCT_TRACE_MM_H

#include <linux/tracepoint.h>

#include "walk/pages.h"
#include "walk/walk.h"

TRACE_EVENT(dump_header,
	TP_PROTO(const char *object, const char *input),
	TP_ARGS(object, input),

	TP_STRUCT__entry(
		__dynamic_array(char, object_name, strlen(object) + 1)
		__dynamic_array(char, input_data, strlen(input) + 1)
	),

	TP_fast_assign(
		memcpy(__get_str(object_name), object, strlen(object) + 1);
		memcpy(__get_str(input_data), input, strlen(input) + 1);
	),

	TP_printk("object=%s input=%s",
		  __get_str(object_name), __get_str(input_data))
);

TRACE_EVENT(dump_inode,
	TP_PROTO(const struct pct_found *found, u64 age, unsigned int state),
	TP_ARGS(found, age, state),

	TP_STRUCT__entry(
		__field(u64, ino)
		__field(u64, size)
		__field(u64, nrpages)
		__field(u64, age)
		__field(u32, state)
		__field(dev_t, dev)
		__dynamic_array(char, file, found->name_len + 1)
		__field(u32, flags)
		__field(u64, id)
	),

	TP_fast_assign(
		__entry->ino = found->inode->i_ino;
		__entry->size = i_size_read(found->inode);
		__entry->nrpages = found->nrpages;
		__entry->age = age;
		__entry->state = state;
		__entry->dev = found->inode->i_sb->s_dev;
		memcpy(__get_str(file), found->name, found->name_len + 1);
		__entry->flags = found->flags;
		__entry->id = found->id;
	),

	TP_printk("ino=%llu size=%llu cached=%llu age=%llu dirty=%u dev=%u:%u file=%s",
		  __entry->ino, __entry->size, __entry->nrpages << PAGE_SHIFT,
		  __entry->age, __entry->state,
		  MAJOR(__entry->dev), MINOR(__entry->dev), __get_str(file))
);

TRACE_EVENT(dump_pagecache_range,
	TP_PROTO(const struct pct_range *range),
	TP_ARGS(range),

	TP_STRUCT__entry(
		__field(u64, index)
		__field(u64, len)
		__field(u64, flags)
		__field(u32, mapcount)
	),

	TP_fast_assign(
		__entry->index = range->index;
		__entry->len = range->len;
		__entry->flags = range->flags;
		__entry->mapcount = range->mapcount;
	),

	TP_printk("index=%llu len=%llu flags=0x%llx mapcount=%u",
		  __entry->index, __entry->len, __entry->flags,
		  __entry->mapcount)
);

TRACE_EVENT(dump_summary,
	TP_PROTO(const struct pct_totals *totals, int error),
	TP_ARGS(totals, error),

	TP_STRUCT__entry(
		__field(u64, inodes)
		__field(u64, nrpages)
		__field(u64, unplaced)
		__field(u64, unplaced_pages)
		__field(int, error)
		/* For a recording that is read on another kind of machine. */
		__field(u32, page_size)
	),

	TP_fast_assign(
		__entry->inodes = totals->inodes;
		__entry->nrpages = totals->nrpages;
		__entry->unplaced = totals->unplaced;
		__entry->unplaced_pages = totals->unplaced_pages;
		__entry->error = error;
		__entry->page_size = PAGE_SIZE;
	),

	TP_printk("inodes=%llu nrpages=%llu unplaced=%llu unplaced_pages=%llu error=%d",
		  __entry->inodes, __entry->nrpages, __entry->unplaced,
		  __entry->unplaced_pages, __entry->error)
);

#endif /* _PCT_TRACE_MM_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH events
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace_mm
#include <trace/define_trace.h>
