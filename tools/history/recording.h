/* SPDX-License-Identifier: GPL-2.0 */
/* Opens the file of a recording. Each ends the tool, and changes nothing, if it is not one. */
#ifndef PAGECACHETOP_RECORDING_H
#define PAGECACHETOP_RECORDING_H

#include "history/db.h"

void recording_read(struct db *db, const char *path);
/*
 * Creates it if it is not there, is empty, or is damaged and has been set aside. Upgrades an older
 * one. No other recorder can have it until the tool ends.
 */
void recording_write(struct db *db, const char *path);
/*
 * Call before each interval: a new file is removed again if the tool ends before the first call.
 * If the file was removed or is damaged, says so, opens @db anew and returns true.
 */
bool recording_reopen_if_lost(struct db *db);
/* Leaves one file, which any reader can open in a directory that it cannot write. */
void recording_close(struct db *db);

#endif
