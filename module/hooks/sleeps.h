/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_SLEEPS_H
#define _PCT_SLEEPS_H

#include "compat.h"
#include "hooks/calls.h"
#include "hooks/causes.h"
#include "lib/identity.h"

/* A read that first waited to revalidate with its server is still the same wait. */
static __always_inline void pct_expect_read(struct pct_call *call, const struct inode *inode)
{
	struct pct_wait_context *context = pct_call_context(call, PCT_WAIT_READ);
	const bool waited = context->early && context->serial == pct_read_serial();

	pct_call_expect(call, PCT_WAIT_READ, inode, pct_read_serial());
	context->waited = waited;
}

static __always_inline bool pct_expects_dirtying(struct pct_call *call, const struct inode *inode)
{
	const struct pct_wait_context *context = pct_call_context(call, PCT_WAIT_THROTTLE);

	return context->file.inode == (unsigned long)inode && context->serial == pct_write_serial();
}

/* For pages that pct_on_write() did not see: those of a block device or a shared mapping. */
static __always_inline void pct_expect_dirtying(struct pct_call *call, const struct inode *inode)
{
	if (pct_expects_dirtying(call, inode))
		call->has_context |= BIT(PCT_WAIT_THROTTLE);
	/* A writer is not throttled for the metadata that the filesystem dirties on its behalf. */
	else if (S_ISREG(inode->i_mode) ? !pct_is_metadata(inode) : !current->journal_info)
		pct_call_expect(call, PCT_WAIT_THROTTLE, inode, pct_write_serial());
}

/* Tells the counters the name of the file of a sleeper's call. Returns its inode, or NULL. */
struct inode *pct_report_name(const struct pct_sleeper *sleeper);
/*
 * Begins a sleep of a thread that is current or cannot wake up, for the file of its system call.
 * Without one, the sleep is for an unknown file.
 */
void pct_begin_sleep(const struct pct_sleeper *sleeper, struct pct_call *call, enum pct_wait cause);

/* Probes of the kernel's tracepoints. The first two run with the scheduler's locks held. */
void pct_on_switch(void *unused, bool preempt, struct task_struct *prev, struct task_struct *next,
		   unsigned int prev_state);
void pct_on_wakeup(void *unused, struct task_struct *task);
void pct_on_writeback_wait(void *unused, struct folio *folio, struct address_space *mapping);
PCT_RECLAIM_BEGIN_PROBE(pct_on_reclaim_begin);
void pct_on_node_reclaim_begin(void *unused, int nid, int order, gfp_t gfp_flags);
PCT_RECLAIM_END_PROBE(pct_on_reclaim_end);

/* Each runs on entry to a kernel function. @caller is that function's return address. */
void pct_on_sync(struct file *file, unsigned long caller);
void pct_on_sync_syscall(void);
void pct_on_swap_fault(void);

#endif /* _PCT_SLEEPS_H */
