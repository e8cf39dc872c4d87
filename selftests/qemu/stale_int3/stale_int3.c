// SPDX-License-Identifier: GPL-2.0
/*
 * Keep an emulated x86 guest from dying of a breakpoint that is no longer there.
 *
 * The kernel patches a static key by putting an int3 on it for a while. Before a store, QEMU
 * drops its translations of those bytes, but it holds no lock until the store is done. A parallel
 * CPU can translate the int3 again in between, and then runs it after the patch is
 * over, as no real CPU would: "Oops: int3". So drop the translation, and try the instruction again.
 */
#include <linux/kdebug.h>
#include <linux/module.h>
#include <asm/processor-flags.h>
#include <asm/text-patching.h>

/*
 * A real int3 uses up these retries at once, and then oopses. Reading the code cannot tell a real
 * one from a stale one, because the next patch may have put an int3 back.
 */
#define MAX_RETRIES 10000

static unsigned int retries;

/* A store that changes nothing. Interrupts are off, and write_cr0() would keep WP set. */
static void drop_translation(u8 *code)
{
	const unsigned long cr0 = read_cr0();

	asm volatile("mov %1, %%cr0; lock orb $0, %0; mov %2, %%cr0"
		     : "+m" (*code) : "r" (cr0 & ~X86_CR0_WP), "r" (cr0) : "memory", "cc");
}

static int on_trap(struct notifier_block *block, unsigned long trap, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;

	if (trap != DIE_INT3 || user_mode(regs) || retries >= MAX_RETRIES)
		return NOTIFY_DONE;
	retries++;
	regs->ip -= INT3_INSN_SIZE;
	drop_translation((u8 *)regs->ip);
	return NOTIFY_STOP;
}

static struct notifier_block notifier = { .notifier_call = on_trap };

static int __init stale_int3_init(void)
{
	return register_die_notifier(&notifier);
}
module_init(stale_int3_init);

MODULE_DESCRIPTION("Drop QEMU's stale translations of int3");
MODULE_LICENSE("GPL");
