// SPDX-License-Identifier: GPL-2.0
/*
 * Makes $GOLDEN_ROOT the root directory, and stops the clocks but while the tool waits.
 *
 * With $GOLDEN_STEPS, the tool stops itself in the middle of each second. The file "clocks"
 * then holds the seconds to add to the wall clock and to the uptime.
 *
 * With $GOLDEN_SCREEN, time passes only as the FIFO "ticks" allows, by 100 ms for each byte.
 * The terminal's bell rings whenever the tool has nothing left to do.
 */
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define REAL(function)	((typeof(&function))dlsym(RTLD_NEXT, #function))
#define START		1800000000
#define INITIAL_PID_NAMESPACE	0xeffffffcU

static long long milliseconds;

static const char *root(void)
{
	return getenv("GOLDEN_ROOT");
}

static const char *inside(const char *path)
{
	static char moved[PATH_MAX];

	if (*path != '/' || !strncmp(path, "/proc/self/fd/", 14) || strstr(path, "/terminfo"))
		return path;
	snprintf(moved, sizeof(moved), "%s%s", root(), path);
	return moved;
}

static char *outside(char *path)
{
	size_t length = strlen(root());

	if (path && !strncmp(path, root(), length))
		memmove(path, path[length] ? path + length : "/", strlen(path + length) + 2);
	return path;
}

int open64(const char *path, int flags, ...)
{
	return REAL(open64)(inside(path), flags, 0644);
}

int openat64(int dirfd, const char *path, int flags, ...)
{
	return REAL(openat64)(dirfd, inside(path), flags, 0644);
}

FILE *fopen(const char *path, const char *mode)
{
	return REAL(fopen)(inside(path), mode);
}

DIR *opendir(const char *path)
{
	return REAL(opendir)(inside(path));
}

int access(const char *path, int mode)
{
	return REAL(access)(inside(path), mode);
}

int stat64(const char *path, struct stat64 *st)
{
	if (strcmp(path, "/proc/1/ns/pid"))
		return REAL(stat64)(inside(path), st);
	st->st_ino = INITIAL_PID_NAMESPACE;
	return 0;
}

int mkostemp64(char *name, int flags)
{
	char *moved = (char *)inside(name);
	const int fd = REAL(mkostemp64)(moved, flags);

	memcpy(name + strlen(name) - 6, moved + strlen(moved) - 6, 6);
	return fd;
}

int unlink(const char *path)
{
	return REAL(unlink)(inside(path));
}

int rename(const char *from, const char *to)
{
	char moved[PATH_MAX];

	snprintf(moved, sizeof(moved), "%s", inside(from));
	return REAL(rename)(moved, inside(to));
}

char *realpath(const char *path, char *to)
{
	return outside(REAL(realpath)(inside(path), to));
}

ssize_t readlink(const char *path, char *to, size_t size)
{
	char target[PATH_MAX] = "";

	if (REAL(readlink)(inside(path), target, sizeof(target) - 2) < 0)
		return -1;
	return stpncpy(to, outside(target), size) - to;
}

long syscall(long number, ...)
{
	va_list args;
	long arg[6];

	va_start(args, number);
	for (int i = 0; i < 6; i++)
		arg[i] = va_arg(args, long);
	va_end(args);
	if (number == SYS_openat2)
		arg[1] = (long)inside((const char *)arg[1]);
	return REAL(syscall)(number, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
}

/* The tool asks only about descriptors. The last mount above the file is the one. */
int statx(int fd, const char *empty, int flags, unsigned int mask, struct statx *stx)
{
	char path[PATH_MAX] = "", point[256];
	int result = REAL(statx)(fd, empty, flags, mask, stx), id;
	FILE *mounts = fopen("/proc/self/mountinfo", "re");

	snprintf(point, sizeof(point), "/proc/self/fd/%d", fd);
	if (readlink(point, path, sizeof(path) - 1) < 0)
		result = -1;
	while (fscanf(mounts, "%d %*s %*s %*s %255s %*[^\n]", &id, point) == 2)
		if (!strncmp(path, point, strlen(point)))
			stx->stx_mnt_id = id;
	fclose(mounts);
	return result;
}

/* Of the screen's descriptors, only the first two are real: its signals and its keys. */
static int poll_screen(struct pollfd *fds, int timeout)
{
	static long long allowed;
	static int ticks;
	struct pollfd all[3] = { fds[0], fds[1] };
	char bytes[PIPE_BUF];

	ticks = ticks ?: open64("/ticks", O_RDWR | O_CLOEXEC);
	all[2] = (struct pollfd){ .fd = ticks, .events = POLLIN };
	if (timeout && milliseconds >= allowed) {
		if (write(STDOUT_FILENO, "\a", 1) != 1)
			abort();
		while (REAL(poll)(all, 3, -1) < 0)
			;
		if (all[2].revents)
			allowed += 100 * read(ticks, bytes, sizeof(bytes));
	}
	milliseconds += MIN(timeout, MAX(allowed - milliseconds, 0));
	return REAL(poll)(fds, 2, 0);
}

int poll(struct pollfd *fds, nfds_t count, int timeout)
{
	if (getenv("GOLDEN_SCREEN") && count >= 2 && (!fds[0].fd || !fds[1].fd))
		return poll_screen(fds, timeout < 0 ? INT_MAX : timeout);
	/* ncurses asks whether a key, or the rest of its escape sequence, has arrived. */
	if (getenv("GOLDEN_SCREEN") && count == 1 && !fds[0].fd && REAL(poll)(fds, 1, 0) > 0)
		return 1;
	if (getenv("GOLDEN_STEPS") && (milliseconds + 500) % 1000 + timeout >= 1000)
		raise(SIGSTOP);
	milliseconds += timeout;
	return 0;
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
	FILE *clocks = getenv("GOLDEN_STEPS") ? fopen("/clocks", "re") : NULL;
	long wall, uptime;

	*now = (struct timespec){ START + milliseconds / 1000, milliseconds % 1000 * 1000000 };
	if (clocks && fscanf(clocks, "%ld %ld", &wall, &uptime) == 2)
		now->tv_sec += clock == CLOCK_REALTIME ? wall : clock == CLOCK_BOOTTIME ? uptime : 0;
	if (clocks)
		fclose(clocks);
	return 0;
}

time_t time(time_t *unused)
{
	return START + milliseconds / 1000;
}
