/* SPDX-License-Identifier: GPL-2.0 */
/* Failure, strings and small text files. Strings are never freed: a case is a process. */
#ifndef SELFTESTS_UTIL_H
#define SELFTESTS_UTIL_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

#ifndef __printf
#define __printf(a, b) __attribute__((format(printf, a, b)))
#endif

#define PAGE_BYTES ((uint64_t)getpagesize())

/* Fail the case with a message; %m works. */
_Noreturn void die(const char *fmt, ...) __printf(1, 2);

/* The value of a system call, which must not be negative. */
#define must(call) ({								\
	__auto_type result_ = (call);						\
	if (result_ < 0)							\
		die("%s:%d: %s: %m", __FILE__, __LINE__, #call);		\
	result_;								\
})

/* A load that the compiler cannot optimize away. */
static inline char peek(const char *address)
{
	return __atomic_load_n(address, __ATOMIC_RELAXED);
}

char *format(const char *fmt, ...) __printf(1, 2);
unsigned int lines_in(const char *text);

/* All that is left to read, with a NUL after it. @length may be NULL. */
char *read_all(int fd, size_t *length);
char *read_text(const char *path);

/* One write(2) to an existing file. Returns 0 or the errno. */
int try_write(const char *path, const void *data, size_t length);
void write_text(const char *path, const char *text);

/* The number after @key in a file such as /proc/meminfo ("Cached:") or memory.stat ("file"). */
uint64_t read_keyed(const char *path, const char *key);

/*
 * Like fork(2), but the child is killed when its parent exits. A surviving child would hold the
 * program's output open, and the runner would wait forever.
 */
pid_t fork_tied(void);

/* Confine a process, or this one if @pid is 0, to one CPU. */
void run_on_cpu(pid_t pid, unsigned int cpu);

/* The path of something installed with the tests: "helpers/NAME", "source/tools/perf". */
char *beside_tests(const char *name);

#endif
