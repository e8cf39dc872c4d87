/* SPDX-License-Identifier: GPL-2.0 */
/* Opens the file of a recording. Each ends the tool, and changes nothing, if it is not one. */
#ifndef PAGECACHETOP_RECORDING_H
#define PAGECACHETOP_RECORDING_H

#include "history/db.h"

/* As in schema.sql. */
#define RECORDING_PAGE_BYTES	1024

void recording_read(struct db *db, const char *path);
/* Makes it if it is not there, or is empty. No other recorder can have it until the tool ends. */
void recording_write(struct db *db, const char *path);
/* Leaves one file, which any reader can open in a directory that it cannot write. */
void recording_close(struct db *db);

#endif
