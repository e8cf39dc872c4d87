/* SPDX-License-Identifier: GPL-2.0 */
/* Field names and order are ABI: see Documentation/ABI. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM filemap

#if !defined(_PCT_TRACE_FILEMAP_H) || defined(TRACE_HEADER_MULTI_READ)
#define _PCT_TRACE_FILEMAP_H

#include <linux/fs.h>
#include <linux/tracepoint.h>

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

#endif /* _PCT_TRACE_FILEMAP_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH events
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace_filemap
#include <trace/define_trace.h>
