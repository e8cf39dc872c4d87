/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_WAIT_EVENT_H
#define _PCT_WAIT_EVENT_H

#include "count/waits.h"
#include "events/trace_filemap.h"

static inline void pct_trace_sleep(struct task_struct *task, const struct pct_sleep *sleep, u64 end)
{
	if (sleep->cause && sleep->cause < PCT_WAIT_DIRECT_IO)
		trace_wait_for_page_cache(task, upper_32_bits(sleep->file.dev_generation),
					  sleep->file.ino, sleep->cause,
					  max(end, sleep->since) - sleep->since, sleep->first);
}

#endif /* _PCT_WAIT_EVENT_H */
