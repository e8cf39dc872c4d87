// SPDX-License-Identifier: GPL-2.0
/*
 * What tells one file or process from another, without giving an address away.
 * Ids can be made in any context, and none is 0.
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
 * Sleeps. Comes before all else here, and may come twice: an event can be enabled
 * before the module's init runs. get_random_once() will not do. It queues work
 * that holds the module, and that runs in freed memory if init then fails.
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

/* Both parts last through exec. Needs RCU. */
u64 pct_process_id(const struct task_struct *task)
{
	pct_assert_rcu();
	return pct_id_of_pair(task->tgid, task->group_leader->start_time);
}

/* A FUSE server may give no link count at all. There, the name must be gone too. */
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
