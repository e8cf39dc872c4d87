/* SPDX-License-Identifier: GPL-2.0 */
/* Asks the kernel about one open file, without the module. */
#ifndef PAGECACHETOP_PROBE_H
#define PAGECACHETOP_PROBE_H

#include "../module/protocol.h"
#include "util.h"

/* Each returns 0 or a negative errno: EPERM where the kernel will not tell the truth. */

/* Sets the counts of @pages. ENOSYS before Linux 6.5. It sees nothing through an overlay. */
int probe_cachestat(int fd, struct pct_charge_record *pages);

/* Calls @found for each run of cached pages in the first @size bytes, in order. */
int probe_mincore(int fd, uint64_t size, void (*found)(uint64_t first, uint64_t count, void *data),
		  void *data);

/* Where the contents of a file or block device end. */
uint64_t probe_size(int fd);

/* What to tell the user about such an errno. */
const char *probe_problem(int error);

#endif
