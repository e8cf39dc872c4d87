/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_REPLY_H
#define _PCT_REPLY_H

#include <linux/uaccess.h>

#include "protocol.h"

/*
 * The user buffer that receives the records of a request. Writing to it can fault and sleep, so
 * the caller must hold no lock that another task needs. Once the buffer is full, @used keeps
 * growing, to tell the caller what size is needed.
 */
struct pct_reply {
	char __user *buffer;
	u64 size;
	u64 used;
};

/*
 * Sets the type and size of @record, and appends it, followed by @name unless that is NULL.
 * Inlined, so that @fixed_size is a constant.
 */
static __always_inline int pct_reply_put(struct pct_reply *reply, enum pct_record_type type,
					 struct pct_record *record, size_t fixed_size,
					 const char *name, size_t name_len)
{
	size_t size = fixed_size + (name ? ALIGN(name_len + 1, sizeof(u64)) : 0);
	char __user *to = reply->buffer + reply->used;
	size_t i;

	reply->used += size;
	if (reply->used > reply->size)
		return 0;
	record->type = type;
	record->size = size;
	/* Records are small, so the checks in copy_to_user() would cost more than the copy. */
	if (!user_write_access_begin(to, size))
		return -EFAULT;
#pragma GCC unroll 32
	for (i = 0; i < fixed_size / sizeof(u64); i++)
		unsafe_put_user(((const u64 *)record)[i], (u64 __user *)to + i, fault);
	if (name) {
		/* The last word holds the NUL and the padding. */
		unsafe_put_user(0, (u64 __user *)(to + size) - 1, fault);
		unsafe_copy_to_user(to + fixed_size, name, name_len, fault);
	}
	user_write_access_end();
	return 0;
fault:
	user_write_access_end();
	return -EFAULT;
}

#endif /* _PCT_REPLY_H */
