// SPDX-License-Identifier: GPL-2.0
/*
 * Attaches to the kernel while anybody listens, and not otherwise.
 *
 * The kernel has tracepoints for some of what we need. For the rest, ftrace
 * calls us on entry to a function, which costs less than a kprobe.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/security.h>
#include <linux/tracepoint.h>

#include "compat.h"
#include "hooks/calls.h"
#include "hooks/changes.h"
#include "hooks/hooks.h"
#include "hooks/lookups.h"
#include "hooks/marks.h"
#include "lib/alloc.h"
#include "lib/identity.h"

/* ftrace's call is at most this far into a function, past any landing pad. */
#define ENTRY_BYTES 12

/* The most frequent first. */
enum function {
	READ_HOOK,
	MAP_PAGES_HOOK,
	WRITE_HOOK,
	FAULT_HOOK,
	RECLAIM_HOOK,
	REFAULT_HOOK,
	SHMEM_READ_HOOK,
	SHMEM_FAULT_HOOK,
	SHMEM_ADD_HOOK,
	MIGRATE_HOOK,
	TRUNCATE_HOOK,
	INVALIDATE_HOOK,
	UNLINK_HOOK,
	RENAME_HOOK,
	SPLICE_HOOK,
	SHMEM_SPLICE_HOOK,
	NR_FUNCTIONS = PCT_SPLICE_IS_READ ? SPLICE_HOOK : SHMEM_SPLICE_HOOK + 1,
};

static const char * const function_names[] = {
	[READ_HOOK]		= "filemap_read",
	[MAP_PAGES_HOOK]	= "filemap_map_pages",
	[WRITE_HOOK]		= "generic_write_checks",
	[FAULT_HOOK]		= "filemap_fault",
	[RECLAIM_HOOK]		= "workingset_eviction",
	[REFAULT_HOOK]		= "workingset_refault",
	[SHMEM_READ_HOOK]	= "shmem_file_read_iter",
	[SHMEM_FAULT_HOOK]	= "shmem_fault",
	[SHMEM_ADD_HOOK]	= "shmem_add_to_page_cache",
	[MIGRATE_HOOK]		= "folio_migrate_flags",
	[TRUNCATE_HOOK]		= "truncate_inode_pages_range",
	[INVALIDATE_HOOK]	= "invalidate_inode_pages2_range",
	[UNLINK_HOOK]		= "d_delete",
	[RENAME_HOOK]		= "d_move",
	[SPLICE_HOOK]		= "filemap_splice_read",
	[SHMEM_SPLICE_HOOK]	= "shmem_file_splice_read",
};

static struct probe {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;
} probes[] = {
	{ "mm_filemap_delete_from_page_cache", pct_on_remove },
	{ "writeback_dirty_folio", pct_on_dirty },
	{ "mm_filemap_add_to_page_cache", pct_on_add },
};

/* Guards all below. It nests inside event_mutex and a channel's lock. */
static DEFINE_MUTEX(hooks_lock);
static unsigned int listeners;
static struct ftrace_ops *ops;
static unsigned long addresses[NR_FUNCTIONS] __read_mostly;
/* What the last attempt to attach was busy with. */
static const char *attaching;
/* The one function that we can do without, if the compiler has inlined it. */
static const char *missing;

#define ARG(n, type) ((type)pct_ftrace_arg(fregs, n))

static noinline void on_other_entry(unsigned long ip, struct ftrace_regs *fregs)
{
	unsigned int i = READ_HOOK + 1;

	while (i < NR_FUNCTIONS && ip - addresses[i] > ENTRY_BYTES)
		i++;
	if (i == NR_FUNCTIONS)
		return;
	switch (i) {
	case MAP_PAGES_HOOK:
		return pct_on_map_pages(ARG(0, void *), ARG(1, pgoff_t), ARG(2, pgoff_t));
	case WRITE_HOOK:
		return pct_on_write(ARG(0, void *), ARG(1, void *));
	case FAULT_HOOK:
	case SHMEM_FAULT_HOOK:
		return pct_on_fault(ARG(0, void *));
	case RECLAIM_HOOK:
		return pct_on_reclaim(ARG(0, void *), ARG(1, void *));
	case REFAULT_HOOK:
		return pct_on_refault(ARG(0, void *));
	case SHMEM_READ_HOOK:
		return pct_on_shmem_read(ARG(0, void *), ARG(1, void *));
	case SHMEM_ADD_HOOK:
		return pct_on_shmem_add(ARG(0, void *), ARG(1, void *), ARG(2, pgoff_t));
	case MIGRATE_HOOK:
		return pct_on_migrate(ARG(0, void *), ARG(1, void *));
	case TRUNCATE_HOOK:
		return pct_on_truncate(ARG(0, void *));
	case INVALIDATE_HOOK:
		return pct_on_invalidate();
	case UNLINK_HOOK:
		return pct_on_unlink(ARG(0, void *));
	case RENAME_HOOK:
		return pct_on_unlink(ARG(1, void *));
	case SPLICE_HOOK:
	case SHMEM_SPLICE_HOOK:
		return pct_on_splice(ARG(0, void *), ARG(1, void *), ARG(2, void *),
				     ARG(3, size_t));
	}
}

/*
 * One ftrace_ops serves every function, since each takes a grace period of
 * Tasks RCU to remove. Nothing that it calls is hooked, so it cannot recurse.
 */
static void notrace on_entry(unsigned long ip, unsigned long parent_ip,
			     struct ftrace_ops *unused, struct ftrace_regs *fregs)
{
	if (likely(ip - addresses[READ_HOOK] <= ENTRY_BYTES))
		pct_on_read(ARG(0, void *), ARG(1, void *));
	else
		on_other_entry(ip, fregs);
}

/*
 * A kprobe that is never armed is how a module asks for an address; nothing is
 * ever called by it. Giving ftrace the names would have it look up the name of
 * every function in the kernel, for each. A name must match exactly: a clone
 * that the compiler made may take other arguments.
 */
static int find_functions(void)
{
	struct kprobe *kprobes, *registered[NR_FUNCTIONS];
	unsigned int i, count = 0;
	int err = 0;

	if (addresses[NR_FUNCTIONS - 1])
		return 0;
	kprobes = pct_zalloc(NR_FUNCTIONS * sizeof(*kprobes), PCT_MEM_HOOK);
	if (!kprobes)
		return -ENOMEM;
	for (i = 0; i < NR_FUNCTIONS && !err; i++) {
		attaching = function_names[i];
		kprobes[i].symbol_name = function_names[i];
		kprobes[i].flags = KPROBE_FLAG_DISABLED;
		err = register_kprobe(&kprobes[i]);
		cond_resched();
		if (!err) {
			addresses[i] = (unsigned long)kprobes[i].addr;
			registered[count++] = &kprobes[i];
		} else if (err == -ENOENT && i == SHMEM_ADD_HOOK) {
			missing = function_names[i];
			pr_warn("this kernel has no %s: pages added to tmpfs are not counted\n",
				missing);
			err = 0;
		}
	}
	unregister_kprobes(registered, count);
	pct_free(kprobes, NR_FUNCTIONS * sizeof(*kprobes), PCT_MEM_HOOK);
	return err;
}

static void free_ops(void)
{
	ftrace_free_filter(ops);
	pct_free(ops, sizeof(*ops), PCT_MEM_HOOK);
	ops = NULL;
}

static int attach_functions(void)
{
	unsigned int i;
	int err = find_functions();

	if (err)
		return err;
	ops = pct_zalloc(sizeof(*ops), PCT_MEM_HOOK);
	if (!ops)
		return -ENOMEM;
	ops->func = on_entry;
	/* Permanent, or kernel.ftrace_enabled=0 would stop the counts in silence. */
	ops->flags = FTRACE_OPS_FL_PERMANENT | PCT_FTRACE_ARGS_FLAG;
	for (i = 0; i < NR_FUNCTIONS && !err; i++) {
		attaching = function_names[i];
		if (addresses[i])
			err = ftrace_set_filter_ip(ops, addresses[i], 0, 0);
	}
	if (!err) {
		attaching = "filemap_read through ftrace (is kernel.ftrace_enabled 1?)";
		err = register_ftrace_function(ops);
	}
	if (err)
		free_ops();
	return err;
}

/* Returns once no call of on_entry() is left, also none that was preempted. */
static void detach_functions(void)
{
	unregister_ftrace_function(ops);
	free_ops();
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
	detach_functions();
	detach_probes(ARRAY_SIZE(probes));
	pct_marks_destroy();
	pct_calls_destroy();
	module_put(THIS_MODULE);
}

/*
 * Whatever takes up a note is in place before whatever leaves it, or one left in
 * between would be taken for a later call's. Functions leave calls for the probes,
 * and the probes leave marks for the functions: so the marks come last.
 */
static int attach(void)
{
	int err;

	attaching = "the page cache";
	if (!try_module_get(THIS_MODULE))
		return -ENODEV;
	err = pct_calls_create();
	if (err)
		goto put_module;
	err = attach_probes();
	if (err)
		goto destroy_calls;
	err = attach_functions();
	if (err)
		goto detach_probes;
	attaching = "the page cache";
	err = pct_marks_create();
	if (err)
		detach();
	return err;

detach_probes:
	detach_probes(ARRAY_SIZE(probes));
destroy_calls:
	pct_calls_destroy();
put_module:
	module_put(THIS_MODULE);
	return err;
}

/*
 * Adds a listener. @message, which may have no room, is set to why that failed,
 * or else to what cannot be counted, if anything.
 */
int pct_hooks_get(char *message, size_t size)
{
	int err = security_locked_down(LOCKDOWN_TRACEFS);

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
		if (missing)
			snprintf(message, size,
				 "this kernel has no %s: pages added to tmpfs are not counted",
				 missing);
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
