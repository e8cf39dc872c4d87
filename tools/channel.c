// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../module/limits.h"
#include "channel.h"
#include "message.h"
#include "mounts.h"

#define TRACEFS		"/sys/kernel/tracing"
#define CHANNEL		"objects/mm/pages/channel"

/* Address space for a few million files, so that a walk is seldom done twice. */
#define WALK_BUFFER	(512 << 20)
/* Enough for one file, and what is tried where address space is rationed. */
#define SMALL_BUFFER	(256 << 10)
#define SHORT_ANSWER	(1 << 20)

static __printf(3, 4) bool refuse(struct channel *channel, enum channel_problem problem,
				  const char *format, ...)
{
	va_list args;

	channel_close(channel);
	channel->problem = problem;
	va_start(args, format);
	vsnprintf(channel->why, sizeof(channel->why), format, args);
	va_end(args);
	return false;
}

bool locked_down(void)
{
	char *modes = read_file("/sys/kernel/security/lockdown", 4096, NULL);
	bool locked = modes && strstr(modes, "[confidentiality]");

	free(modes);
	return locked;
}

bool module_missing(void)
{
	return access("/sys/module/pagecache_trace", F_OK) && !access("/sys/module", F_OK);
}

static bool diagnose(struct channel *channel, int error)
{
	if (locked_down())
		return refuse(channel, CHANNEL_LOCKDOWN, "kernel lockdown forbids tracing; %s",
			      "boot without lockdown=confidentiality");
	if (module_missing())
		return refuse(channel, CHANNEL_NO_MODULE, "%s; run: sudo modprobe pagecache_trace",
			      "the pagecache_trace module is not loaded");
	switch (error) {
	case EACCES:
	case EPERM:
		return refuse(channel, CHANNEL_NO_PRIVILEGE, "the module answers only to root; %s",
			      geteuid() ? "run this with sudo" :
			      "run this with CAP_SYS_ADMIN, outside any user namespace");
	case ENOENT:
		return refuse(channel, CHANNEL_NO_TRACEFS, "tracefs is not mounted; run: %s",
			      "sudo mount -t tracefs nodev " TRACEFS);
	case EUSERS:
		return refuse(channel, CHANNEL_BUSY, "the module has %d users already; end one",
			      PCT_CHANNELS_MAX);
	default:
		return refuse(channel, CHANNEL_ERROR, "cannot open %s in tracefs: %s; see dmesg",
			      CHANNEL, strerror(error));
	}
}

/* Tries @file under each mount of @fstype, until the answer is other than ENOENT. */
static int open_under(const char *fstype, const char *file)
{
	int fd = -ENOENT;

	for (const struct mount *mount = mounts_own(); mount && fd == -ENOENT;
	     mount = mount->next) {
		char *path;

		if (strcmp(mount->fstype, fstype))
			continue;
		path = xasprintf("%s/%s", mount->target, file);
		fd = open(path, O_RDWR | O_CLOEXEC);
		if (fd < 0)
			fd = -errno;
		free(path);
	}
	return fd;
}

static int open_channel(void)
{
	int fd = open(TRACEFS "/" CHANNEL, O_RDWR | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	fd = -errno;
	if (fd != -ENOENT || module_missing())
		return fd;
	fd = open_under("tracefs", CHANNEL);
	return fd == -ENOENT ? open_under("debugfs", "tracing/" CHANNEL) : fd;
}

bool channel_open(struct channel *channel)
{
	struct pct_hello hello;
	int fd = open_channel();

	*channel = (struct channel){ .fd = MAX(fd, -1) };
	if (fd < 0)
		return diagnose(channel, -fd);
	if (ioctl(fd, PCT_IOC_HELLO, &hello))
		return diagnose(channel, errno);
	if (hello.protocol != PCT_PROTOCOL)
		return refuse(channel, CHANNEL_VERSION,
			      "the loaded module is version %.*s, and this tool is %s; run: %s",
			      (int)sizeof(hello.version), hello.version, PCT_VERSION,
			      "sudo rmmod pagecache_trace && sudo modprobe pagecache_trace");
	return true;
}

void channel_require(struct channel *channel)
{
	if (!channel_open(channel))
		fail("%s", channel->why);
}

void channel_close(struct channel *channel)
{
	if (channel->fd >= 0)
		close(channel->fd);
	channel->fd = -1;
}

static void *try_reserve(size_t size)
{
	void *buffer = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (buffer == MAP_FAILED)
		return NULL;
	/* A short answer should not pay for clearing a huge page. */
	madvise(buffer, MIN(size, SHORT_ANSWER), MADV_NOHUGEPAGE);
	return buffer;
}

void *reserve_buffer(size_t size)
{
	void *buffer = try_reserve(size);

	if (!buffer)
		fail_memory();
	return buffer;
}

static void walk_reserve(struct walk *walk, size_t wanted, size_t needed)
{
	walk_free(walk);
	walk->buffer = try_reserve(wanted);
	walk->size = walk->buffer ? wanted : needed;
	if (!walk->buffer)
		walk->buffer = reserve_buffer(needed);
}

int channel_walk(const struct channel *channel, struct walk *walk, enum pct_scope scope,
		 unsigned int flags, int dirfd, const char *path)
{
	if (!walk->buffer)
		walk_reserve(walk, scope == PCT_SCOPE_FILE ? SMALL_BUFFER : WALK_BUFFER,
			     SMALL_BUFFER);
	for (;;) {
		uint64_t used, room = walk->size - sizeof(struct pct_record);
		int error;

		walk->answer = (struct pct_walk_request){
			.path = (uintptr_t)path, .dirfd = dirfd, .scope = scope, .flags = flags,
			.buffer = (uintptr_t)walk->buffer, .size = room,
		};
		error = ioctl(channel->fd, PCT_IOC_WALK, &walk->answer) ? errno : 0;
		used = walk->answer.used;
		if (!error && used <= room) {
			memset((char *)walk->buffer + used, 0, sizeof(struct pct_record));
			return 0;
		}
		walk->answer.used = 0;
		/* The cache goes on growing between two tries. */
		if (error == ENOSPC && used > room && used < SIZE_MAX / 2)
			walk_reserve(walk, 2 * used, used + used / 16);
		else if (error != EINTR)
			return error ? -error : -EPROTO;
	}
}

void walk_free(struct walk *walk)
{
	if (walk->buffer)
		munmap(walk->buffer, walk->size);
	*walk = (struct walk){};
}

const struct pct_inode_record *walk_inode(const struct walk *walk)
{
	struct records records = walk_records(walk);
	const struct pct_record *head;

	do {
		head = records_next(&records);
	} while (head && head->type != PCT_REC_INODE);
	return (const struct pct_inode_record *)head;
}
