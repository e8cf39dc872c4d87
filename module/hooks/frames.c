// SPDX-License-Identifier: GPL-2.0
/*
 * Tells from its stack why a thread sleeps. No hook sees a call end, and one on
 * its return would cost every hit and could run out of instances. The stack costs
 * only those that sleep, and cannot be out of date.
 *
 * Functions go by name, which also finds the compiler's clones of them, and those
 * of a module that is loaded later.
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
	enum pct_doing doing;
} functions[] = {
	{ "filemap_read", PCT_DOING_READ },
	{ "filemap_splice_read", PCT_DOING_READ },
	{ "fuse_update_get_attr", PCT_DOING_REVALIDATE },
	{ "fuse_do_getattr", PCT_DOING_REVALIDATE },
	{ "nfs_revalidate_mapping", PCT_DOING_REVALIDATE },
	{ "nfs_clear_invalid_mapping", PCT_DOING_REVALIDATE },
	{ "filemap_fault", PCT_DOING_FAULT },
	{ "generic_perform_write", PCT_DOING_WRITE },
	{ "iomap_file_buffered_write", PCT_DOING_WRITE },
	{ "btrfs_buffered_write", PCT_DOING_WRITE },
	{ "balance_dirty_pages", PCT_DOING_THROTTLE },
	{ "balance_dirty_pages_ratelimited_flags", PCT_DOING_THROTTLE },
	{ "folio_wait_writeback", PCT_DOING_WRITEBACK },
	{ "folio_wait_writeback_killable", PCT_DOING_WRITEBACK },
	{ "folio_wait_stable", PCT_DOING_WRITEBACK },
	{ "do_fsync", PCT_DOING_SYNC },
	{ "__x64_sys_fsync", PCT_DOING_SYNC },
	{ "__x64_sys_fdatasync", PCT_DOING_SYNC },
	{ "__arm64_sys_fsync", PCT_DOING_SYNC },
	{ "__arm64_sys_fdatasync", PCT_DOING_SYNC },
	/* A read's own buffer may be in swap, and its access time may wait for a journal. */
	{ "handle_mm_fault", PCT_DOING_ERRAND },
	{ "touch_atime", PCT_DOING_ERRAND },
	/* These only spare us the rest of the stack. */
	{ "do_syscall_64", PCT_DOING_OTHER },
	{ "kthread", PCT_DOING_OTHER },
};

/*
 * What is known of return addresses. Each word has one, whose top bits say nothing,
 * above two facts: the step from there to the next one on the stack, or 0 if that is
 * unknown, and its function's meaning. An address may be in either of two words.
 */
#define MEMO_BITS	12
#define DOING_BITS	4
#define STEP_BITS	(IS_ENABLED(CONFIG_UNWINDER_ORC) ? 12 : 0)
#define FACT_BITS	(DOING_BITS + STEP_BITS)
static unsigned long memo[BIT(MEMO_BITS)];

/* What the frames so far have shown, from the innermost on. */
struct verdict {
	unsigned long sync_caller;
	enum pct_doing doing;
};

static noinline enum pct_doing look_up(unsigned long address)
{
	char name[KSYM_SYMBOL_LEN];
	size_t i;

	/* The call is before the address that it returns to, which may be the next function's. */
	sprint_symbol_no_offset(name, address - 1);
	name[strcspn(name, ". ")] = '\0';
	for (i = 0; i < ARRAY_SIZE(functions); i++)
		if (!strcmp(name, functions[i].name))
			return functions[i].doing;
	return PCT_DOING_UNKNOWN;
}

/* Returns the word that has @address, or NULL. */
static __always_inline unsigned long *recall(unsigned long address, unsigned long *facts)
{
	unsigned int i = hash_long(address, MEMO_BITS), way;

	for (way = 0; way < 2; way++) {
		*facts = READ_ONCE(memo[i ^ way]) ^ address << FACT_BITS;
		if (likely(!(*facts >> FACT_BITS)))
			return &memo[i ^ way];
	}
	return NULL;
}

/* Returns the meaning of @address, and remembers that and any @step. */
static enum pct_doing learn(unsigned long address, unsigned long step)
{
	unsigned long facts, *word = recall(address, &facts);

	if (word && (!step || step == facts >> DOING_BITS))
		return facts % BIT(DOING_BITS);
	if (!word) {
		unsigned int i = hash_long(address, MEMO_BITS);

		facts = look_up(address);
		/* If both are taken, those that are in use come to stay by chance. */
		word = &memo[READ_ONCE(memo[i]) && (!READ_ONCE(memo[i ^ 1]) || jiffies % 2) ?
			     i ^ 1 : i];
	}
	facts %= BIT(DOING_BITS);
	WRITE_ONCE(*word, address << FACT_BITS | step << DOING_BITS | facts);
	return facts;
}

/* Whether no function further out can change what a thread is said to do. */
static bool is_last_word(enum pct_doing doing)
{
	return doing != PCT_DOING_UNKNOWN && doing != PCT_DOING_WRITE &&
	       doing != PCT_DOING_THROTTLE && doing != PCT_DOING_WRITEBACK;
}

/*
 * The innermost function decides, but all that happens in a sync is part of that.
 * Returns whether the verdict is final.
 */
static __always_inline bool weigh(struct verdict *verdict, unsigned long address,
				  enum pct_doing doing)
{
	if (address == verdict->sync_caller)
		doing = PCT_DOING_SYNC;
	if (!verdict->doing || doing == PCT_DOING_SYNC)
		verdict->doing = doing;
	return is_last_word(doing);
}

static enum pct_doing judge(const unsigned long *addresses, unsigned int count,
			    unsigned long sync_caller)
{
	struct verdict verdict = { sync_caller };
	unsigned int i;

	if (!count)
		return PCT_DOING_UNKNOWN;
	for (i = 0; i < count; i++)
		if (weigh(&verdict, addresses[i], learn(addresses[i], 0)))
			break;
	return verdict.doing ?: PCT_DOING_OTHER;
}

#ifdef CONFIG_UNWINDER_ORC
/*
 * A step is the words up to the next return address. A frame with a frame pointer can
 * vary in size, so its step also has how many words down its callee keeps that pointer.
 */
#define STEP_WORDS	GENMASK(STEP_BITS - 1, 3)
#define STEP_POINTER	GENMASK(2, 0)

/* From the return address at @slot, whose function had @bp. Returns 0 if there is no telling. */
static unsigned long step_from(const unsigned long *slot, unsigned long bp,
			       const struct unwind_state *next)
{
	const unsigned long *next_slot = (const unsigned long *)next->sp - 1;
	const unsigned long words = next_slot - slot;
	int down;

	/* An exception's frame, or a return that a tracer has diverted. */
	if (next->regs || !FIELD_FIT(STEP_WORDS, words) || READ_ONCE_NOCHECK(*next_slot) != next->ip)
		return 0;
	if (bp <= (unsigned long)slot || bp >= (unsigned long)next_slot ||
	    READ_ONCE_NOCHECK(((const unsigned long *)bp)[1]) != next->ip)
		return FIELD_PREP(STEP_WORDS, words);
	for (down = 1; down <= FIELD_MAX(STEP_POINTER); down++)
		if (READ_ONCE_NOCHECK(slot[-down]) == bp)
			return FIELD_PREP(STEP_WORDS, words) | FIELD_PREP(STEP_POINTER, down);
	return 0;
}

/* Returns the next return address's place, or NULL if @step does not tell. */
static __always_inline const unsigned long *take_step(const unsigned long *slot, unsigned long step)
{
	const unsigned long *next = slot + FIELD_GET(STEP_WORDS, step);
	const long down = FIELD_GET(STEP_POINTER, step);

	if (!step || (down && READ_ONCE_NOCHECK(slot[-down]) != (unsigned long)(next - 1)))
		return NULL;
	return next;
}

static noinline enum pct_doing unwind(unsigned long sync_caller)
{
	struct verdict verdict = { sync_caller };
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
		if (weigh(&verdict, address, learn(address, step)))
			break;
	}
	return verdict.doing ?: i ? PCT_DOING_OTHER : PCT_DOING_UNKNOWN;
}

/*
 * The ORC unwinder searches a table for each frame, which is most of what a wait
 * would cost. So it is asked only until the size of each frame is known.
 */
enum pct_doing pct_doing_now(unsigned long sync_caller)
{
	const unsigned long *slot = (const unsigned long *)__builtin_frame_address(0) + 1;
	const unsigned long *top = (const unsigned long *)task_pt_regs(current);
	struct verdict verdict = { sync_caller };
	unsigned long facts;

	for (; slot && slot < top; slot = take_step(slot, facts >> DOING_BITS)) {
		const unsigned long address = READ_ONCE_NOCHECK(*slot);

		if (!address || !recall(address, &facts))
			break;
		if (weigh(&verdict, address, facts % BIT(DOING_BITS)))
			return verdict.doing;
	}
	return unwind(sync_caller);
}
#else
enum pct_doing pct_doing_now(unsigned long sync_caller)
{
	unsigned long addresses[PCT_FRAMES_MAX];

	return judge(addresses, stack_trace_save(addresses, PCT_FRAMES_MAX, 1), sync_caller);
}
#endif

enum pct_doing pct_doing_of(struct task_struct *task, unsigned long sync_caller)
{
	unsigned long addresses[PCT_FRAMES_MAX];

	return judge(addresses, pct_stack_of(task, addresses, PCT_FRAMES_MAX), sync_caller);
}

/* A new module may have the addresses of one that has gone. */
static int on_module(struct notifier_block *block, unsigned long state, void *module)
{
	size_t i;

	for (i = 0; state == MODULE_STATE_COMING && i < ARRAY_SIZE(memo); i++)
		WRITE_ONCE(memo[i], 0);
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
