/* SPDX-License-Identifier: GPL-2.0 */
/* Writes what was done in the interval @id to the tables of schema.sql. */
#ifndef PAGECACHETOP_ROWS_H
#define PAGECACHETOP_ROWS_H

#include "history/catalog.h"

/* Both as in struct cut. If it was not cut, @by_task is empty. */
void rows_write(struct catalog *catalog, const struct interval *rows,
		const struct interval *by_task, uint64_t id);
/* In about @most rows. */
void rows_write_shortages(struct catalog *catalog, const struct interval *interval, uint64_t id,
			  size_t most);

#endif
