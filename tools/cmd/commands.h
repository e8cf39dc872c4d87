/* SPDX-License-Identifier: GPL-2.0 */
/* A command gets its own name as argv[0], and returns the exit status. */
#ifndef PAGECACHETOP_COMMANDS_H
#define PAGECACHETOP_COMMANDS_H

#include "output/columns.h"

#define NR_LS_VIEWS	7

extern const struct view ls_views[NR_LS_VIEWS], map_view, check_view;
extern const struct view warm_view, evict_view, lock_view, save_view, restore_view;

int cmd_top(int argc, char **argv);
int cmd_size(int argc, char **argv);
int cmd_record(int argc, char **argv);
int cmd_ls(int argc, char **argv);
int cmd_map(int argc, char **argv);
int cmd_check(int argc, char **argv);
int cmd_warm(int argc, char **argv);
int cmd_evict(int argc, char **argv);
int cmd_lock(int argc, char **argv);
int cmd_save(int argc, char **argv);
int cmd_restore(int argc, char **argv);
int cmd_baseline(int argc, char **argv);
int cmd_doctor(int argc, char **argv);

#endif
