/* SPDX-License-Identifier: GPL-2.0 */
/* The cgroups in the module's answers. */
#ifndef PAGECACHETOP_CHARGES_H
#define PAGECACHETOP_CHARGES_H

#include "channel/channel.h"

/* The caller frees these. */

/* The name of a cgroup for people, or NULL. */
char *cgroup_text(const struct pct_cgroup_record *record);
/* That of the one which most pages are charged to, in the @walk of one file. */
char *walk_charged_to(const struct walk *walk);

#endif
