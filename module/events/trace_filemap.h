/* SPDX-License-Identifier: GPL-2.0 */
/* Field names and order are ABI: see Documentation/reference/ABI. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM filemap

#if !defined(_PCT_TRACE_FILEMAP_H) || defined(TRACE_HEADER_MULTI_READ)
#define _PCT_TRACE_FILEMAP_H

#include <linux/fs.h>
#include <linux/tracepoint.h>

#include "protocol.h"

TRACE_EVENT(find_get_page,
	TP_PROTO(const struct inode *inode, pgoff_t offset, unsigned int page),
	TP_ARGS(inode, offset, page),

	TP_STRUCT__entry(
		__field(dev_t, s_dev)
		__field(u64, i_ino)
		__field(u64, offset)
		__field(u64, page)
	),

	TP_fast_assign(
		__entry->s_dev = inode->i_sb->s_dev;
		__entry->i_ino = inode->i_ino;
		__entry->offset = offset;
		__entry->page = page;
	),

	TP_printk("s_dev=%u:%u i_ino=%llu offset=%llu %s",
		  MAJOR(__entry->s_dev), MINOR(__entry->s_dev),
		  __entry->i_ino, __entry->offset,
		  __entry->page ? "page_found" : "page_not_found")
);

DECLARE_EVENT_CLASS(pct_page_change,
	TP_PROTO(const struct inode *inode, pgoff_t offset),
	TP_ARGS(inode, offset),

	TP_STRUCT__entry(
		__field(dev_t, s_dev)
		__field(u64, i_ino)
		__field(u64, offset)
	),

	TP_fast_assign(
		__entry->s_dev = inode->i_sb->s_dev;
		__entry->i_ino = inode->i_ino;
		__entry->offset = offset;
	),

	TP_printk("s_dev=%u:%u i_ino=%llu offset=%llu",
		  MAJOR(__entry->s_dev), MINOR(__entry->s_dev),
		  __entry->i_ino, __entry->offset)
);

DEFINE_EVENT(pct_page_change, add_to_page_cache,
	TP_PROTO(const struct inode *inode, pgoff_t offset),
	TP_ARGS(inode, offset)
);

DEFINE_EVENT(pct_page_change, remove_from_page_cache,
	TP_PROTO(const struct inode *inode, pgoff_t offset),
	TP_ARGS(inode, offset)
);

TRACE_DEFINE_ENUM(PCT_WAIT_READ);
TRACE_DEFINE_ENUM(PCT_WAIT_FAULT);
TRACE_DEFINE_ENUM(PCT_WAIT_THROTTLE);
TRACE_DEFINE_ENUM(PCT_WAIT_WRITEBACK);
TRACE_DEFINE_ENUM(PCT_WAIT_SYNC);
TRACE_DEFINE_ENUM(PCT_WAIT_RECLAIM);
TRACE_DEFINE_ENUM(PCT_WAIT_METADATA);
TRACE_DEFINE_ENUM(PCT_WAIT_WRITE);
TRACE_DEFINE_ENUM(PCT_WAIT_MEMORY_HIGH);

/* This fires in the context that wakes @task. perf also delivers it to events bound to @task. */
DECLARE_EVENT_CLASS(pct_wait_end,
	TP_PROTO(struct task_struct *task, dev_t dev, u64 ino, enum pct_wait cause, u64 ns,
		 bool first),
	TP_ARGS(__perf_task(task), dev, ino, cause, ns, first),

	TP_STRUCT__entry(
		__array(char, comm, TASK_COMM_LEN)
		__field(pid_t, pid)
		__field(dev_t, s_dev)
		__field(u64, i_ino)
		__field(u64, ns)
		__field(u32, cause)
		__field(u32, first)
	),

	TP_fast_assign(
		memcpy(__entry->comm, task->comm, TASK_COMM_LEN);
		__entry->pid = task->pid;
		__entry->s_dev = dev;
		__entry->i_ino = ino;
		__entry->ns = ns;
		__entry->cause = cause;
		__entry->first = first;
	),

	TP_printk("pid=%d s_dev=%u:%u i_ino=%llu ns=%llu cause=%s first=%u",
		  __entry->pid, MAJOR(__entry->s_dev), MINOR(__entry->s_dev), __entry->i_ino,
		  __entry->ns,
		  __print_symbolic(__entry->cause,
				   { PCT_WAIT_READ, "read" }, { PCT_WAIT_FAULT, "fault" },
				   { PCT_WAIT_THROTTLE, "throttle" },
				   { PCT_WAIT_WRITEBACK, "writeback" }, { PCT_WAIT_SYNC, "sync" },
				   { PCT_WAIT_RECLAIM, "reclaim" },
				   { PCT_WAIT_METADATA, "metadata" }, { PCT_WAIT_WRITE, "write" },
				   { PCT_WAIT_MEMORY_HIGH, "memory_high" }),
		  __entry->first)
);

DEFINE_EVENT(pct_wait_end, wait_for_page_cache,
	TP_PROTO(struct task_struct *task, dev_t dev, u64 ino, enum pct_wait cause, u64 ns,
		 bool first),
	TP_ARGS(task, dev, ino, cause, ns, first)
);

#endif /* _PCT_TRACE_FILEMAP_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH events
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace_filemap
#include <trace/define_trace.h>
