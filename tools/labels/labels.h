/* SPDX-License-Identifier: GPL-2.0 */
/* The names by which PostgreSQL knows its files. They come from its catalogs, with no connection. */
#ifndef PAGECACHETOP_LABELS_H
#define PAGECACHETOP_LABELS_H

#include "sys/sys.h"

/* labels.c: @path may be NULL. The result is valid until the next call, and NULL unless certain. */
const char *path_label(const char *path);

/* cluster.c, for a helper process. */

/* What it sends: the file number of each relation with its label, and first 0 with the stamp. */
struct label_head {
	uint64_t file_number, stamp;
};

/* Sends the labels of the files in @dir, unless the cluster's last checkpoint still has @stamp. */
void cluster_send_labels(const char *dir, uint64_t stamp);

/* catalog.c: parses the files of the catalogs, which are untrusted. */

#define PG_PAGE_BYTES	8192

enum outcome { IN_PROGRESS, COMMITTED, ABORTED, SUBCOMMITTED };

/* Each catalog starts its rows with the first two. The rest are those of pg_class. */
struct catalog_row {
	uint32_t oid;
	char name[64];
	uint32_t namespace, type, of_type, owner, method, file_number, tablespace;
};

/*
 * Returns the struct catalog_row of each OID. It is zeroed if the files do not show which version of
 * the row is current. If a page is not valid, there are no rows.
 */
struct hashmap catalog_parse(const char *pages, size_t size, enum outcome (*outcome_of)(uint32_t xid));
/* Looks in the text of a pg_filenode.map. Returns 0 if @oid is not there. */
uint32_t catalog_mapped(const char *map, size_t size, uint32_t oid);

#endif
