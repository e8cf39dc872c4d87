/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_CALLS_H
#define _PCT_CALLS_H

#include <linux/types.h>

struct address_space;
struct file;
struct folio;

#define PCT_NO_LIMIT	(-1)

/*
 * What a thread was last seen doing. The hooks fire when a function is entered,
 * never when it returns, so this is how one tells the next.
 *
 * It goes by the thread, which may be preempted or moved between two hooks, and
 * lasts for one attachment. Only that thread touches it, and never from an
 * interrupt. No reference is held: the pointers are compared, never followed.
 */
struct pct_call {
	u64 start_time;
	unsigned long last_used;

	/* Pages that it asked for and found absent, and is about to read in. */
	struct {
		const struct address_space *mapping;
		pgoff_t first, last;
		/* The read cannot wait, so they are not counted until they come. */
		bool uncounted;
	} awaited;

	/* Its last read that could not wait, and the pages that it may have got. */
	struct {
		const struct file *file;
		loff_t prev_pos;
		pgoff_t first, end;
	} hasty;

	/* File plus position of a page that its last splice may not have got. */
	u64 overhang;

	/* Its last page fault, which passes the hooks up to six times. */
	struct {
		const struct address_space *mapping;
		unsigned long address;
		pgoff_t index;
		bool write;
		u8 stage;
	} fault;

	/* Set by a truncation, and cleared by an invalidation. */
	const struct address_space *truncating;

	/* The folio that reclaim has announced, and is about to remove. */
	struct {
		const struct folio *folio;
		/* The depth of the cgroup at its limit, or PCT_NO_LIMIT. */
		int limit_level;
	} reclaim;
};

int pct_calls_create(void);
void pct_calls_destroy(void);
struct pct_call *pct_call_find(void);
struct pct_call *pct_call_get(void);

#endif /* _PCT_CALLS_H */
