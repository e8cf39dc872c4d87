/* SPDX-License-Identifier: GPL-2.0 */
/* A command gets its own name as argv[0], and returns the exit status. */
#ifndef PAGECACHETOP_COMMANDS_H
#define PAGECACHETOP_COMMANDS_H

#endif
