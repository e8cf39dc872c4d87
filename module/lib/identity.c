// SPDX-License-Identifier: GPL-2.0
/*
 * Ids for files and processes that do not leak kernel addresses. They can be computed in any
 * context, and are never 0.
 */
#include <linux/fs.h>
#include <linux/mutex.h>
#include <linux/random.h>
#include <linux/sched.h>
#include <linux/siphash.h>

#include "lib/identity.h"
#include "protocol.h"

static siphash_key_t secret __read_mostly;
u64 pct_salt __read_mostly;

/*
 * Must be called before anything else in this file. May sleep. It can be called more than once,
 * because an event can be enabled before the module's init function runs. get_random_once() is
 * not usable here: it queues work that refers to the module, and that work would run in freed
 * memory if init then failed.
 */
void pct_identity_init(void)
{
	static DEFINE_MUTEX(lock);
	static bool done;

	might_sleep();
	mutex_lock(&lock);
	if (!done) {
		get_random_bytes(&secret, sizeof(secret));
		pct_salt = get_random_u64();
	}
	done = true;
	mutex_unlock(&lock);
}

u64 pct_id_of_address(const void *address)
{
	return siphash_1u64((unsigned long)address, &secret) ?: 1;
}

u64 pct_id_of_pair(u64 first, u64 second)
{
	return siphash_2u64(first, second, &secret) ?: 1;
}

u64 pct_id_of_name(u64 within, const char *name, size_t len)
{
	return pct_id_of_pair(within, siphash(name, len, &secret));
}

/* The tgid and the leader's start time both survive exec. The caller holds the RCU read lock. */
u64 pct_process_id(const struct task_struct *task)
{
	pct_assert_rcu();
	return pct_id_of_pair(task->tgid, task->group_leader->start_time);
}

/* A FUSE server may always report a link count of 0, so there the dentry must be unlinked too. */
bool pct_is_deleted(const struct inode *inode)
{
	const struct dentry *alias;
	bool deleted;

	if (READ_ONCE(inode->i_nlink) || pct_is_metadata(inode))
		return false;
	if (!pct_is_fuse(inode->i_sb))
		return true;
	rcu_read_lock();
	alias = pct_first_alias(inode);
	deleted = alias && d_unlinked(alias);
	rcu_read_unlock();
	return deleted;
}
