/* SPDX-License-Identifier: GPL-2.0 */
/* Asks the kernel about one open file, without the module. */
#ifndef PAGECACHETOP_PROBE_H
#define PAGECACHETOP_PROBE_H

#include <errno.h>
#include <linux/magic.h>
#include <sys/statfs.h>

#include "../module/protocol.h"
#include "lib/extents.h"
#include "sys/user-path.h"

/* The headers of RHEL 9 lack it. */
#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC 0x65735546
#endif

/* Each returns 0 or a negative errno: EPERM where the kernel will not tell the truth. */

/* What was found is true, but the holes of a giant sparse file were not looked at. */
#define PROBE_PARTIAL	(-ENODATA)
/* See probe_may_open(). */
#define PROBE_HARMFUL	(-EMEDIUMTYPE)

/* Its files hold no page cache, and opening one can have effects. */
bool probe_holds_no_cache(const struct statfs *fs);

/* Opening a file on FUSE drops its pages, unless the server says otherwise. */
int probe_may_open(const struct statfs *fs);

/*
 * Sets the counts in @pages, of a @part that is not empty. ENOSYS before Linux 6.5.
 * It sees nothing through an overlay.
 */
int probe_cachestat(int fd, struct extent part, struct pct_charge_record *pages);

/*
 * Maps @pages, or returns NULL with errno. The mapping is kept from khugepaged, which on newer
 * kernels would read in what it lacks and gather it into huge folios, even if it is never touched.
 */
void *probe_map(int fd, struct extent pages, int protection);

typedef void probe_run_fn(uint64_t first, uint64_t count, void *data);

/* Finds each run of cached pages in a file of @size bytes, in order, and one past its end. */
int probe_mincore(int fd, uint64_t size, probe_run_fn *found, void *data);

/* The same, but it may leave out what lies outside the pages @part. */
int probe_mincore_part(int fd, uint64_t size, struct extent part, probe_run_fn *found, void *data);

/* The same for a place, in a helper. Returns false, and has said why, if it is left out. */
bool probe_place(const struct user_path *place, uint64_t *size, probe_run_fn *found, void *data);

/* Where the contents of a file or block device end. */
uint64_t probe_size(int fd);

/* Marks the result as incomplete, for such an errno about @path. */
void probe_failed(const char *path, int error);

#endif
