// SPDX-License-Identifier: GPL-2.0
/* pagecache_trace: what the page cache holds, and who uses it. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>

#include "hooks/hooks.h"
#include "lib/identity.h"
#include "protocol.h"
#include "tracefs/tracefs.h"

static int __init pct_init(void)
{
	int err;

	pct_identity_init();
	err = pct_hooks_init();
	if (err)
		return err;
	err = pct_tracefs_create();
	if (err) {
		pr_err("cannot create objects/mm/pages in tracefs: %pe\n",
		       ERR_PTR(err));
		pct_hooks_exit();
	}
	return err;
}

/* Open files and attached hooks each pin the module, so none exist at this point. */
static void __exit pct_exit(void)
{
	pct_tracefs_remove();
	pct_hooks_exit();
}

module_init(pct_init);
module_exit(pct_exit);

MODULE_DESCRIPTION("Page cache walks and per-file hit counts");
MODULE_LICENSE("GPL");
MODULE_VERSION(PCT_VERSION);
