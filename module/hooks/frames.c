// SPDX-License-Identifier: GPL-2.0
/*
 * Determines from a thread's stack why it sleeps. No hook sees a call return; a return probe
 * would slow down every hit, and could run out of instances. Reading the stack costs only the
 * threads that sleep, and the stack is never stale.
 *
 * Functions are matched by name, which also finds the compiler's clones of them, and the
 * functions of modules that are loaded later.
 */
#include <linux/hash.h>
#include <linux/jiffies.h>
#include <linux/kallsyms.h>
#include <linux/stacktrace.h>
#include <linux/string.h>

#include "compat.h"
#include "hooks/frames.h"
#include "limits.h"

/* Where a function was renamed, both names are here. */
static const struct {
	const char *name;
	enum pct_activity activity;
} functions[] = {
	{ "mem_cgroup_handle_over_high", PCT_IN_MEMORY_HIGH },
	{ "__mem_cgroup_handle_over_high", PCT_IN_MEMORY_HIGH },
	{ "__break_lease", PCT_IN_UNRELATED },
	{ "fanotify_handle_event", PCT_IN_UNRELATED },
	{ "migration_entry_wait_on_locked", PCT_IN_UNRELATED },
	{ "softleaf_entry_wait_on_locked", PCT_IN_UNRELATED },
	{ "do_swap_page", PCT_IN_SWAP },
	{ "shmem_swapin_folio", PCT_IN_SWAP },
	{ "__iomap_dio_rw", PCT_IN_DIRECT_IO },
	{ "__iomap_dio_read_simple", PCT_IN_DIRECT_IO },
	{ "blkdev_direct_IO", PCT_IN_DIRECT_IO },
	{ "fuse_direct_io", PCT_IN_DIRECT_IO },
	{ "fuse_direct_IO", PCT_IN_DIRECT_IO },
	{ "balance_dirty_pages", PCT_IN_THROTTLE },
	{ "balance_dirty_pages_ratelimited_flags", PCT_IN_THROTTLE },
	{ "folio_wait_writeback", PCT_IN_WRITEBACK },
	{ "folio_wait_writeback_killable", PCT_IN_WRITEBACK },
	{ "folio_wait_stable", PCT_IN_WRITEBACK },
	{ "nfs_wait_on_request", PCT_IN_WRITEBACK },
	{ "filemap_fault", PCT_IN_FILE_FAULT },
	{ "do_page_mkwrite", PCT_IN_FILE_FAULT },
	{ "handle_mm_fault", PCT_IN_OTHER_FAULT },
	{ "touch_atime", PCT_IN_ATIME },
	{ "filemap_read", PCT_IN_READ },
	{ "filemap_splice_read", PCT_IN_READ },
	/* The read for a partial write, which on FUSE is not iowait. */
	{ "fuse_do_readpage", PCT_IN_READ },
	{ "fuse_do_readfolio", PCT_IN_READ },
	{ "fuse_update_get_attr", PCT_IN_REVALIDATE },
	{ "fuse_do_getattr", PCT_IN_REVALIDATE },
	{ "nfs_revalidate_mapping", PCT_IN_REVALIDATE },
	{ "nfs_clear_invalid_mapping", PCT_IN_REVALIDATE },
	{ "generic_perform_write", PCT_IN_WRITE },
	{ "iomap_file_buffered_write", PCT_IN_WRITE },
	{ "btrfs_buffered_write", PCT_IN_WRITE },
	{ "jbd2__journal_start", PCT_IN_JOURNAL },
	{ "do_get_write_access", PCT_IN_JOURNAL },
};

/*
 * Looking up a name is slow, so return addresses are kept in a two-way cache. Each word holds an
 * address without its constant top bits, and the activity of that address's function.
 */
#define CACHE_BITS	12
#define ACTIVITY_BITS	8
static unsigned long frame_cache[BIT(CACHE_BITS)];

static noinline enum pct_activity look_up(unsigned long address)
{
	char name[KSYM_SYMBOL_LEN];
	size_t i;

	/* A return address may be the start of the next function, so look up the byte before it. */
	sprint_symbol_no_offset(name, address - 1);
	name[strcspn(name, ". ")] = '\0';
	for (i = 0; i < ARRAY_SIZE(functions); i++)
		if (!strcmp(name, functions[i].name))
			return functions[i].activity;
	return PCT_IN_OTHER;
}

static enum pct_activity activity_at(unsigned long address)
{
	unsigned int i = hash_long(address, CACHE_BITS), way;
	unsigned long activity;

	for (way = 0; way < 2; way++) {
		activity = READ_ONCE(frame_cache[i ^ way]) ^ address << ACTIVITY_BITS;
		if (!(activity >> ACTIVITY_BITS))
			return activity;
	}
	/* If both ways are taken, evict at random, so that hot addresses end up staying. */
	way = READ_ONCE(frame_cache[i]) && (!READ_ONCE(frame_cache[i ^ 1]) || jiffies % 2);
	activity = look_up(address);
	WRITE_ONCE(frame_cache[i ^ way], address << ACTIVITY_BITS | activity);
	return activity;
}

static enum pct_activity classify(const unsigned long *addresses, unsigned int count,
				  unsigned long sync_caller)
{
	unsigned long seen = BIT(count ? PCT_IN_OTHER : PCT_IN_UNKNOWN);
	enum pct_activity activity;
	unsigned int i;

	for (i = 0; i < count && !(seen & BIT(PCT_IN_OTHER_FAULT)); i++)
		seen |= BIT(addresses[i] == sync_caller ? PCT_IN_SYNC : activity_at(addresses[i]));
	activity = __ffs(seen & ~BIT(PCT_IN_JOURNAL));
	return activity == PCT_IN_WRITE && seen & BIT(PCT_IN_JOURNAL) ? PCT_IN_JOURNAL : activity;
}

enum pct_activity pct_current_activity(unsigned long sync_caller)
{
	unsigned long addresses[PCT_FRAMES_MAX];

	return classify(addresses, stack_trace_save(addresses, PCT_FRAMES_MAX, 1), sync_caller);
}

enum pct_activity pct_task_activity(struct task_struct *task, unsigned long sync_caller)
{
	unsigned long addresses[PCT_FRAMES_MAX];

	return classify(addresses, pct_stack_of(task, addresses, PCT_FRAMES_MAX), sync_caller);
}

void pct_frames_forget(void)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(frame_cache); i++)
		WRITE_ONCE(frame_cache[i], 0);
}
