// SPDX-License-Identifier: GPL-2.0
/*
 * Attaches the hooks while there is at least one listener.
 *
 * The kernel has tracepoints for some of what we need. For the rest, ftrace calls us on entry
 * to a function, which is cheaper than a kprobe.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/security.h>
#include <linux/tracepoint.h>

#include <trace/events/filemap.h>
#include <trace/events/io_uring.h>
#include <trace/events/sched.h>
#include <trace/events/vmscan.h>
#include <trace/events/writeback.h>

#include "compat.h"
#include "count/recent.h"
#include "hooks/calls.h"
#include "hooks/changes.h"
#include "hooks/dentries.h"
#include "hooks/hooks.h"
#include "hooks/lookups.h"
#include "hooks/page_state.h"
#include "hooks/queues.h"
#include "hooks/sleeps.h"
#include "lib/alloc.h"
#include "lib/identity.h"

/* ftrace's call is at most this far into a function, past any landing pad. */
#define ENTRY_BYTES 12

#define NEEDED			""
#define NEEDED_IF(condition)	((condition) ? NEEDED : NULL)
#define OPTIONAL(loss)		(loss)
#define NOTHING			"nothing"
#define IN_MODULE		OPTIONAL(NOTHING)
#define FOR_SPLICE		(PCT_SPLICE_IS_READ ? OPTIONAL(NOTHING) : NEEDED)

enum function {
#define HOOK(name, ...)		HOOK_##name
#include "hooks/functions.h"
	NR_FUNCTIONS
};

static const struct {
	const char *name;
	/* What is lost without it. Empty if it is required, and NULL if it is not hooked. */
	const char *loss;
} functions[] = {
#define HOOK(name, need, ...)	{ #name, need }
#include "hooks/functions.h"
};

/*
 * These tracepoints are not exported, so register_trace_*() cannot be used. The unused branch
 * of __builtin_choose_expr() does the same type check: a probe of the wrong type, which would
 * trap under kCFI, fails the build.
 */
#define PROBE(name, probe) \
	{ #name, __builtin_choose_expr(1, probe, check_trace_callback_type_##name(probe)) }

static struct probe {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;
} probes[] = {
	PROBE(mm_filemap_delete_from_page_cache, pct_on_remove),
	PROBE(writeback_dirty_folio, pct_on_dirty),
	PROBE(mm_filemap_add_to_page_cache, pct_on_add),
	/*
	 * The probes that end a wait are attached before those that begin one, and detached
	 * after.
	 */
	PROBE(sched_wakeup, pct_on_wakeup),
	PROBE(sched_switch, pct_on_switch),
	PROBE(folio_wait_writeback, pct_on_writeback_wait),
	PROBE(mm_vmscan_direct_reclaim_end, pct_on_reclaim_end),
	PROBE(mm_vmscan_memcg_reclaim_end, pct_on_reclaim_end),
	PROBE(mm_vmscan_node_reclaim_end, pct_on_reclaim_end),
	PROBE(mm_vmscan_direct_reclaim_begin, pct_on_reclaim_begin),
	PROBE(mm_vmscan_memcg_reclaim_begin, pct_on_reclaim_begin),
	PROBE(mm_vmscan_node_reclaim_begin, pct_on_node_reclaim_begin),
#ifdef CONFIG_IO_URING
	PROBE(io_uring_cqring_wait, pct_on_ring_wait),
#endif
};

/* Protects the variables below. It nests inside event_mutex and a channel's lock. */
static DEFINE_MUTEX(hooks_lock);
static unsigned int listeners;
static struct ftrace_ops *ops;
static unsigned long addresses[NR_FUNCTIONS] __read_mostly;
static DECLARE_BITMAP(filtered, NR_FUNCTIONS);
/* What the last attempt was attaching to, for its error message. */
static const char *attaching;
static bool found;
/* The warning about an optional function that was not found. */
static char caveat[128];

#define ARG(n) pct_ftrace_arg(fregs, n)
#define PTR(n) ((void *)ARG(n))
#define DENTRY_OF_PATH(n) (((const struct path *)ARG(n))->dentry)
#define DENTRY_OF_FILE(n) pct_opened_dentry(PTR(n))
#define CALLER parent_ip

/* A chain of tests and direct calls: a table of handlers would cost a retpoline. */
static __always_inline void dispatch(unsigned long ip, unsigned long parent_ip,
				     struct ftrace_regs *fregs)
{
	bool done = false;

#define IS(name)		(ip - addresses[HOOK_##name] <= ENTRY_BYTES)
#define HOOK(name, need, call)	(done = done || ((need) && IS(name) && ((call), true)))
#include "hooks/functions.h"
	(void)done;
}

/*
 * One ftrace_ops serves all functions, because removing each ops takes a Tasks RCU grace
 * period. This handler calls nothing that is hooked, so it cannot recurse.
 */
static void notrace on_entry(unsigned long ip, unsigned long parent_ip,
			     struct ftrace_ops *unused, struct ftrace_regs *fregs)
{
	dispatch(ip, parent_ip, fregs);
}

/*
 * Finds the functions' addresses with kprobes that are never armed. Nothing is ever called
 * through these addresses. Passing the names to ftrace instead would make it resolve the name
 * of every kernel function, once for each of ours. Names must match exactly, because a clone
 * made by the compiler may take different arguments.
 */
static int find_functions(void)
{
	struct kprobe *kprobes, *registered[NR_FUNCTIONS];
	unsigned int i, count = 0;
	int err = 0;

	lockdep_assert_held(&hooks_lock);
	if (found)
		return 0;
	kprobes = pct_zalloc(NR_FUNCTIONS * sizeof(*kprobes), PCT_MEM_HOOK);
	if (!kprobes)
		return -ENOMEM;
	for (i = 0; i < NR_FUNCTIONS && !err; i++) {
		if (!functions[i].loss || addresses[i])
			continue;
		attaching = functions[i].name;
		kprobes[i].symbol_name = functions[i].name;
		kprobes[i].flags = KPROBE_FLAG_DISABLED;
		err = register_kprobe(&kprobes[i]);
		cond_resched();
		if (!err) {
			WRITE_ONCE(addresses[i], (unsigned long)kprobes[i].addr);
			registered[count++] = &kprobes[i];
		} else if (err == -ENOENT && !strcmp(functions[i].loss, NOTHING)) {
			err = 0;
		} else if (err == -ENOENT && *functions[i].loss) {
			snprintf(caveat, sizeof(caveat), "this kernel has no %s: %s",
				 functions[i].name, functions[i].loss);
			pr_warn_once("%s\n", caveat);
			err = 0;
		}
	}
	unregister_kprobes(registered, count);
	pct_free(kprobes, NR_FUNCTIONS * sizeof(*kprobes), PCT_MEM_HOOK);
	found = !err;
	return err;
}

static void free_ops(void)
{
	ftrace_free_filter(ops);
	pct_free(ops, sizeof(*ops), PCT_MEM_HOOK);
	ops = NULL;
}

/* Adds them all at once, because ftrace copies its whole filter for each call. */
static int filter_functions(void)
{
	unsigned long added[NR_FUNCTIONS];
	unsigned int i, count = 0;

	for (i = 0; i < NR_FUNCTIONS; i++)
		if (addresses[i] && !test_and_set_bit(i, filtered))
			added[count++] = addresses[i];
	attaching = "the page cache's functions";
	return count ? ftrace_set_filter_ips(ops, added, count, 0, 0) : 0;
}

static int attach_functions(void)
{
	int err = find_functions();

	if (err)
		return err;
	ops = pct_zalloc(sizeof(*ops), PCT_MEM_HOOK);
	if (!ops)
		return -ENOMEM;
	ops->func = on_entry;
	/* Permanent, or kernel.ftrace_enabled=0 would silently stop the counting. */
	ops->flags = FTRACE_OPS_FL_PERMANENT | PCT_FTRACE_ARGS_FLAG;
	bitmap_zero(filtered, NR_FUNCTIONS);
	err = filter_functions();
	if (!err) {
		attaching = "filemap_read through ftrace (is kernel.ftrace_enabled 1?)";
		err = register_ftrace_function(ops);
	}
	if (err)
		free_ops();
	return err;
}

/* Returns once no call of on_entry() is running, including preempted ones. */
static void detach_functions(void)
{
	unregister_ftrace_function(ops);
	free_ops();
}

static int on_module(struct notifier_block *block, unsigned long state, void *data)
{
	const struct module *module = data;
	unsigned int i;

	if (state == MODULE_STATE_COMING)
		pct_frames_forget();
	if (!str_has_prefix(module->name, "nfs") && strcmp(module->name, "fuse") &&
	    strcmp(module->name, "9p"))
		return NOTIFY_DONE;
	mutex_lock(&hooks_lock);
	for (i = 0; state == MODULE_STATE_GOING && i < NR_FUNCTIONS; i++) {
		if (!within_module(addresses[i], module))
			continue;
		if (ops && test_and_clear_bit(i, filtered))
			ftrace_set_filter_ip(ops, addresses[i], 1, 0);
		WRITE_ONCE(addresses[i], 0);
	}
	if (state == MODULE_STATE_LIVE) {
		found = false;
		if (ops && (find_functions() ?: filter_functions()))
			pr_warn("cannot hook %s\n", attaching);
	}
	mutex_unlock(&hooks_lock);
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = on_module };

int pct_hooks_init(void)
{
	return register_module_notifier(&module_notifier);
}

void pct_hooks_exit(void)
{
	unregister_module_notifier(&module_notifier);
}

static void match_tracepoint(struct tracepoint *tracepoint, void *unused)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(probes); i++)
		if (!strcmp(tracepoint->name, probes[i].name))
			probes[i].tracepoint = tracepoint;
}

static void detach_probes(size_t count)
{
	while (count--)
		tracepoint_probe_unregister(probes[count].tracepoint,
					    probes[count].function, NULL);
	tracepoint_synchronize_unregister();
}

static int attach_probes(void)
{
	size_t i;
	int err;

	if (!probes[0].tracepoint)
		for_each_kernel_tracepoint(match_tracepoint, NULL);
	for (i = 0; i < ARRAY_SIZE(probes); i++) {
		attaching = probes[i].name;
		err = !probes[i].tracepoint ? -ENOENT :
		      tracepoint_probe_register(probes[i].tracepoint,
						probes[i].function, NULL);
		if (err) {
			detach_probes(i);
			return err;
		}
	}
	return 0;
}

static void detach(void)
{
	lockdep_assert_held(&hooks_lock);
	detach_functions();
	detach_probes(ARRAY_SIZE(probes));
	pct_state_map_destroy();
	pct_queues_destroy();
	pct_calls_destroy();
	pct_recents_destroy();
	module_put(THIS_MODULE);
}

/*
 * A hook that consumes state must be attached before the hook that produces it, or state left
 * in between would be attributed to a later call. The function hooks produce struct pct_call
 * state for the probes, and the probes produce page state bits for the function hooks. So the
 * order is probes, functions, page state bits.
 */
static int attach(void)
{
	int err;

	lockdep_assert_held(&hooks_lock);
	attaching = "the page cache";
	if (!try_module_get(THIS_MODULE))
		return -ENODEV;
	err = pct_calls_create() ?: pct_queues_create() ?: pct_recents_create() ?: attach_probes();
	if (err)
		goto destroy;
	err = attach_functions();
	if (err)
		goto detach_probes;
	attaching = "the page cache";
	err = pct_state_map_create();
	if (err)
		detach();
	return err;

detach_probes:
	detach_probes(ARRAY_SIZE(probes));
destroy:
	pct_queues_destroy();
	pct_calls_destroy();
	pct_recents_destroy();
	module_put(THIS_MODULE);
	return err;
}

/*
 * Adds a listener. On failure, @message is set to the reason. On success, it is set to what
 * cannot be counted on this kernel, if anything. @size may be 0.
 */
int pct_hooks_get(char *message, size_t size)
{
	int err = security_locked_down(LOCKDOWN_TRACEFS);

	might_sleep();
	if (err)
		return err;
	pct_identity_init();
	mutex_lock(&hooks_lock);
	err = listeners ? 0 : attach();
	if (err) {
		pr_err("cannot hook %s: %pe\n", attaching, ERR_PTR(err));
		snprintf(message, size, "cannot hook %s", attaching);
	} else {
		listeners++;
		snprintf(message, size, "%s", caveat);
	}
	mutex_unlock(&hooks_lock);
	return err;
}

void pct_hooks_put(void)
{
	mutex_lock(&hooks_lock);
	if (!--listeners)
		detach();
	mutex_unlock(&hooks_lock);
}
