/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads the directories that an overlay is made of. That looks up no file, and
 * gives the numbers of the inodes that hold the pages, which the overlay does not.
 */
#ifndef PAGECACHETOP_LAYERS_H
#define PAGECACHETOP_LAYERS_H

#include <dirent.h>

#include "listing/listing.h"
#include "sys/sys.h"

/* The layer records of a listing. Start from zero. */
struct layers {
	struct sort_item *by_overlay, *roots;
	size_t nr_used, nr_roots;
};

void layers_sort(struct layers *layers, const struct listing *listing);
void layers_free(struct layers *layers);

/* @rest is the directory of the regular file, below the one given: empty, or with a slash first. */
typedef bool layer_visit_fn(void *data, const char *rest, const struct dirent64 *entry);

/*
 * In a helper: visits all that the layers have under the directory @fd of the overlay @mount.
 * Returns false if @visit did, or if the overlay may show a file by another name than a layer has.
 */
bool layers_visit(const struct layers *layers, const struct listing *listing,
		  const struct mount *mount, int fd, layer_visit_fn *visit, void *data);

#endif
