/* SPDX-License-Identifier: GPL-2.0 */
/* Small text files, as those of /proc and /sys. */
#ifndef PAGECACHETOP_FILES_H
#define PAGECACHETOP_FILES_H

#include "lib/message.h"

/* All of a file and a NUL, for the caller to free. NULL with errno, EFBIG past @max. */
char *read_file(const char *path, size_t max, size_t *length);
char *read_and_close(int fd, size_t max, size_t *length);
/* One write(2) to a file that exists. Returns 0 or a negative errno. */
int write_file(const char *path, const char *text);

/* Raises the limit on descriptors as far as it goes. */
void allow_many_files(void);

/* The number after @key at the start of a line, as in meminfo and memory.stat. */
bool find_figure(const char *text, const char *key, uint64_t *value);

#endif
