/* SPDX-License-Identifier: GPL-2.0 */
/* What happens around the cases of one test program. */
#ifndef SELFTESTS_SUITE_H
#define SELFTESTS_SUITE_H

/*
 * Skip the program unless it runs as root. Otherwise, before each case and at the end, remove the
 * trace instances and cgroups of dead cases, and load the module if it is not loaded.
 */
void suite_start(void);

/* A new name for a trace instance or cgroup, by which it is cleaned up after this process dies. */
char *suite_unique_name(void);

#endif
