/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_ACCESS_H
#define _PCT_ACCESS_H

#include <linux/capability.h>
#include <linux/security.h>

/*
 * Both the opener and the caller must be privileged, because a descriptor can be passed to an
 * ordinary user, or to a setuid program as its output.
 */
static inline int pct_check_access(const struct file *file)
{
	if (!capable(CAP_SYS_ADMIN) ||
	    !file_ns_capable(file, &init_user_ns, CAP_SYS_ADMIN))
		return -EPERM;
	return security_locked_down(LOCKDOWN_TRACEFS);
}

#endif /* _PCT_ACCESS_H */
