// SPDX-License-Identifier: GPL-2.0
/*
 * Determines from a thread's stack why it sleeps. No hook sees a call return; a return probe
 * would slow down every hit, and could run out of instances. Reading the stack costs only the
 * threads that sleep, and the stack is never stale.
 *
 * Functions are matched by name, which also finds the compiler's clones of them, and the
 * functions of modules that are loaded later.
 */
#include <linux/bitfield.h>
#include <linux/hash.h>
#include <linux/jiffies.h>
#include <linux/kallsyms.h>
#include <linux/module.h>
#include <linux/sched/task_stack.h>
#include <linux/stacktrace.h>
#include <linux/string.h>

#ifdef CONFIG_UNWINDER_ORC
#include <asm/unwind.h>
#endif

#include "compat.h"
#include "hooks/frames.h"
#include "limits.h"

static const struct {
	const char *name;
	enum pct_activity activity;
} functions[] = {
	{ "filemap_read", PCT_IN_READ },
	{ "filemap_splice_read", PCT_IN_READ },
	{ "fuse_update_get_attr", PCT_IN_REVALIDATE },
	{ "fuse_do_getattr", PCT_IN_REVALIDATE },
	{ "nfs_revalidate_mapping", PCT_IN_REVALIDATE },
	{ "nfs_clear_invalid_mapping", PCT_IN_REVALIDATE },
	{ "filemap_fault", PCT_IN_FAULT },
	{ "generic_perform_write", PCT_IN_WRITE },
	{ "iomap_file_buffered_write", PCT_IN_WRITE },
	{ "btrfs_buffered_write", PCT_IN_WRITE },
	{ "balance_dirty_pages", PCT_IN_THROTTLE },
	{ "balance_dirty_pages_ratelimited_flags", PCT_IN_THROTTLE },
	{ "folio_wait_writeback", PCT_IN_WRITEBACK },
	{ "folio_wait_writeback_killable", PCT_IN_WRITEBACK },
	{ "folio_wait_stable", PCT_IN_WRITEBACK },
	{ "do_fsync", PCT_IN_SYNC },
	{ "__x64_sys_fsync", PCT_IN_SYNC },
	{ "__x64_sys_fdatasync", PCT_IN_SYNC },
	{ "__arm64_sys_fsync", PCT_IN_SYNC },
	{ "__arm64_sys_fdatasync", PCT_IN_SYNC },
	/* A read's user buffer may be in swap, and its atime update may wait for a journal. */
	{ "handle_mm_fault", PCT_IN_NESTED },
	{ "touch_atime", PCT_IN_NESTED },
	/* These only end the scan early. */
	{ "do_syscall_64", PCT_IN_OTHER },
	{ "kthread", PCT_IN_OTHER },
};

/*
 * A two-way cache of return addresses. Each word holds, from the top: the address without its
 * constant top bits; the step to the next return address on the stack, or 0 if unknown; and the
 * activity of the address's function.
 */
#define CACHE_BITS	12
#define ACTIVITY_BITS	4
#define STEP_BITS	(IS_ENABLED(CONFIG_UNWINDER_ORC) ? 12 : 0)
#define INFO_BITS	(ACTIVITY_BITS + STEP_BITS)
static unsigned long frame_cache[BIT(CACHE_BITS)];

/* The result of scanning the frames so far, starting at the innermost. */
struct scan {
	unsigned long sync_caller;
	enum pct_activity activity;
};

static noinline enum pct_activity activity_at(unsigned long address)
{
	char name[KSYM_SYMBOL_LEN];
	size_t i;

	/* A return address may be the start of the next function, so look up the byte before it. */
	sprint_symbol_no_offset(name, address - 1);
	name[strcspn(name, ". ")] = '\0';
	for (i = 0; i < ARRAY_SIZE(functions); i++)
		if (!strcmp(name, functions[i].name))
			return functions[i].activity;
	return PCT_IN_UNKNOWN;
}

/* Returns the cache word for @address and sets *@info, or returns NULL. */
static __always_inline unsigned long *cache_find(unsigned long address, unsigned long *info)
{
	unsigned int i = hash_long(address, CACHE_BITS), way;

	for (way = 0; way < 2; way++) {
		*info = READ_ONCE(frame_cache[i ^ way]) ^ address << INFO_BITS;
		if (likely(!(*info >> INFO_BITS)))
			return &frame_cache[i ^ way];
	}
	return NULL;
}

/* Returns the activity of @address, and caches it, together with @step unless that is 0. */
static enum pct_activity cache_add(unsigned long address, unsigned long step)
{
	unsigned long info, *word = cache_find(address, &info);

	if (word && (!step || step == info >> ACTIVITY_BITS))
		return info % BIT(ACTIVITY_BITS);
	if (!word) {
		unsigned int i = hash_long(address, CACHE_BITS);

		info = activity_at(address);
		/* If both ways are taken, evict at random, so that hot addresses end up staying. */
		word = &frame_cache[READ_ONCE(frame_cache[i]) &&
		       (!READ_ONCE(frame_cache[i ^ 1]) || jiffies % 2) ? i ^ 1 : i];
	}
	info %= BIT(ACTIVITY_BITS);
	WRITE_ONCE(*word, address << INFO_BITS | step << ACTIVITY_BITS | info);
	return info;
}

/* Whether no outer frame can change the result. */
static bool is_final(enum pct_activity activity)
{
	return activity != PCT_IN_UNKNOWN && activity != PCT_IN_WRITE &&
	       activity != PCT_IN_THROTTLE && activity != PCT_IN_WRITEBACK;
}

/*
 * The innermost known function decides, except that everything inside a sync counts as sync.
 * Returns whether the result is final.
 */
static __always_inline bool scan_frame(struct scan *scan, unsigned long address,
				       enum pct_activity activity)
{
	if (address == scan->sync_caller)
		activity = PCT_IN_SYNC;
	if (!scan->activity || activity == PCT_IN_SYNC)
		scan->activity = activity;
	return is_final(activity);
}

static enum pct_activity classify(const unsigned long *addresses, unsigned int count,
				  unsigned long sync_caller)
{
	struct scan scan = { sync_caller };
	unsigned int i;

	if (!count)
		return PCT_IN_UNKNOWN;
	for (i = 0; i < count; i++)
		if (scan_frame(&scan, addresses[i], cache_add(addresses[i], 0)))
			break;
	return scan.activity ?: PCT_IN_OTHER;
}

#ifdef CONFIG_UNWINDER_ORC
/*
 * A step is the number of words to the next return address. A frame with a frame pointer can
 * vary in size, so its step also records how many words below the return address the callee
 * saved that pointer, which lets take_step() verify the size.
 */
#define STEP_WORDS	GENMASK(STEP_BITS - 1, 3)
#define STEP_POINTER	GENMASK(2, 0)

/* The step from the return address at @slot, whose function had @bp. Returns 0 if unknown. */
static unsigned long step_from(const unsigned long *slot, unsigned long bp,
			       const struct unwind_state *next)
{
	const unsigned long *next_slot = (const unsigned long *)next->sp - 1;
	const unsigned long words = next_slot - slot;
	int down;

	/* An exception frame, or a return address that a tracer has replaced. */
	if (next->regs || !FIELD_FIT(STEP_WORDS, words) ||
	    READ_ONCE_NOCHECK(*next_slot) != next->ip)
		return 0;
	if (bp <= (unsigned long)slot || bp >= (unsigned long)next_slot ||
	    READ_ONCE_NOCHECK(((const unsigned long *)bp)[1]) != next->ip)
		return FIELD_PREP(STEP_WORDS, words);
	for (down = 1; down <= FIELD_MAX(STEP_POINTER); down++)
		if (READ_ONCE_NOCHECK(slot[-down]) == bp)
			return FIELD_PREP(STEP_WORDS, words) | FIELD_PREP(STEP_POINTER, down);
	return 0;
}

/* Returns the location of the next return address, or NULL if @step does not apply. */
static __always_inline const unsigned long *take_step(const unsigned long *slot, unsigned long step)
{
	const unsigned long *next = slot + FIELD_GET(STEP_WORDS, step);
	const long down = FIELD_GET(STEP_POINTER, step);

	if (!step || (down && READ_ONCE_NOCHECK(slot[-down]) != (unsigned long)(next - 1)))
		return NULL;
	return next;
}

static noinline enum pct_activity unwind(unsigned long sync_caller)
{
	struct scan scan = { sync_caller };
	struct unwind_state state;
	unsigned int i;

	unwind_start(&state, current, NULL, NULL);
	for (i = 0; i < PCT_FRAMES_MAX; i++) {
		const unsigned long address = unwind_get_return_address(&state);
		const unsigned long sp = state.sp, bp = state.bp;
		const bool called = !state.regs;
		unsigned long step = 0;

		if (!address)
			break;
		if (unwind_next_frame(&state) && called)
			step = step_from((const unsigned long *)sp - 1, bp, &state);
		if (scan_frame(&scan, address, cache_add(address, step)))
			break;
	}
	return scan.activity ?: i ? PCT_IN_OTHER : PCT_IN_UNKNOWN;
}

/*
 * The ORC unwinder searches a table for each frame, which would be most of the cost of timing a
 * wait. So it is used only until the size of each frame is cached.
 */
enum pct_activity pct_current_activity(unsigned long sync_caller)
{
	const unsigned long *slot = (const unsigned long *)__builtin_frame_address(0) + 1;
	const unsigned long *top = (const unsigned long *)task_pt_regs(current);
	struct scan scan = { sync_caller };
	unsigned long info;

	for (; slot && slot < top; slot = take_step(slot, info >> ACTIVITY_BITS)) {
		const unsigned long address = READ_ONCE_NOCHECK(*slot);

		if (!address || !cache_find(address, &info))
			break;
		if (scan_frame(&scan, address, info % BIT(ACTIVITY_BITS)))
			return scan.activity;
	}
	return unwind(sync_caller);
}
#else
enum pct_activity pct_current_activity(unsigned long sync_caller)
{
	unsigned long addresses[PCT_FRAMES_MAX];

	return classify(addresses, stack_trace_save(addresses, PCT_FRAMES_MAX, 1), sync_caller);
}
#endif

enum pct_activity pct_task_activity(struct task_struct *task, unsigned long sync_caller)
{
	unsigned long addresses[PCT_FRAMES_MAX];

	return classify(addresses, pct_stack_of(task, addresses, PCT_FRAMES_MAX), sync_caller);
}

/* A new module may reuse the addresses of one that was unloaded. */
static int on_module(struct notifier_block *block, unsigned long state, void *module)
{
	size_t i;

	for (i = 0; state == MODULE_STATE_COMING && i < ARRAY_SIZE(frame_cache); i++)
		WRITE_ONCE(frame_cache[i], 0);
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = on_module };

int pct_frames_init(void)
{
	return register_module_notifier(&module_notifier);
}

void pct_frames_exit(void)
{
	unregister_module_notifier(&module_notifier);
}
