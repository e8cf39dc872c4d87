/* SPDX-License-Identifier: GPL-2.0 */
/* Loading the module, and its control files. */
#ifndef SELFTESTS_MODULE_H
#define SELFTESTS_MODULE_H

#include <stdbool.h>
#include <stddef.h>

#define TRACEFS		"/sys/kernel/tracing"
#define WALK_FS		TRACEFS "/objects/mm/pages/walk-fs"
#define WALK_FILE	TRACEFS "/objects/mm/pages/walk-file"

bool module_loaded(void);
/* Whether the hooks are attached, according to ftrace. */
bool module_hooked(void);

/* $PAGECACHE_TRACE_KO, or pagecache_trace.ko beside the tests. */
const char *module_path(void);
/* The bytes of that file, for init_module(2). */
char *module_image(size_t *size);

/* Load it unless it is loaded. */
void module_load(void);

/* These return 0 or the errno. */
int module_try_load(const char *parameters);
int module_try_unload(void);

/* Unload it if it is loaded. The next case finds it loaded again. */
void module_unload(void);

/* Write @path to WALK_FS or WALK_FILE. Returns 0 or the errno. */
int walk(const char *control, const char *path);

#endif
