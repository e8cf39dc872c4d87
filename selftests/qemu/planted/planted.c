// SPDX-License-Identifier: GPL-2.0
/* Bugs on request, to show that the harness notices them. Only ever loaded in a guest. */
#include <linux/jiffies.h>
#include <linux/jump_label.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/string.h>

/* Stale copies of a pointer hide a leak from kmemleak, so leak more than can be hidden. */
#define LEAKS 32
#define PATCHING_SECONDS 30

static char *bug = "";
module_param(bug, charp, 0);
MODULE_PARM_DESC(bug, "warn, use-after-free, overrun, shift, inversion, leak, int3 or patching");

static void *object;

static void use_after_free(void)
{
	WRITE_ONCE(object, kmalloc(64, GFP_KERNEL));
	kfree(object);
	pr_info("read %d\n", *(char *)READ_ONCE(object));
}

/* The kernel's own code reads past the end of a variable on our stack. */
static noinline void overrun(void)
{
	u8 bytes[8] = {};
	size_t size = 2 * sizeof(bytes);

	OPTIMIZER_HIDE_VAR(size);
	print_hex_dump(KERN_INFO, "", DUMP_PREFIX_NONE, 16, 1, bytes, size, false);
}

static void shift(void)
{
	unsigned int bits = 40;

	OPTIMIZER_HIDE_VAR(bits);
	pr_info("shifted %u\n", 1U << bits);
}

static void lock_both(struct mutex *outer, struct mutex *inner)
{
	mutex_lock(outer);
	mutex_lock(inner);
	mutex_unlock(inner);
	mutex_unlock(outer);
}

static void inversion(void)
{
	static DEFINE_MUTEX(first);
	static DEFINE_MUTEX(second);

	lock_both(&first, &second);
	lock_both(&second, &first);
}

static void leak(void)
{
	for (int i = 0; i < LEAKS; i++)
		WRITE_ONCE(object, kzalloc(1000, GFP_KERNEL));
}

static DEFINE_STATIC_KEY_FALSE(key);

static int test_key(void *unused)
{
	while (!kthread_should_stop()) {
		if (static_branch_unlikely(&key))
			WRITE_ONCE(object, NULL);
		cond_resched();
	}
	return 0;
}

/* The bug here is the emulator's: one CPU runs the code that another one patches. */
static int patching(void)
{
	struct task_struct *thread = kthread_run_on_cpu(test_key, NULL, 1, "planted/%u");
	const unsigned long end = jiffies + PATCHING_SECONDS * HZ;

	if (IS_ERR(thread))
		return PTR_ERR(thread);
	while (time_before(jiffies, end)) {
		static_branch_enable(&key);
		static_branch_disable(&key);
	}
	return kthread_stop(thread);
}

static int __init planted_init(void)
{
	if (!strcmp(bug, "warn"))
		WARN_ON(1);
	else if (!strcmp(bug, "use-after-free"))
		use_after_free();
	else if (!strcmp(bug, "overrun"))
		overrun();
	else if (!strcmp(bug, "shift"))
		shift();
	else if (!strcmp(bug, "inversion"))
		inversion();
	else if (!strcmp(bug, "leak"))
		leak();
	else if (!strcmp(bug, "int3"))
		asm volatile("int3");
	else if (!strcmp(bug, "patching"))
		return patching();
	else
		return -EINVAL;
	return 0;
}
module_init(planted_init);

MODULE_DESCRIPTION("Deliberate bugs for testing the test harness");
MODULE_LICENSE("GPL");
