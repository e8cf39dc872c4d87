// SPDX-License-Identifier: GPL-2.0
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "../module/limits.h"
#include "source/channel.h"

#define TRACEFS		"/sys/kernel/tracing"
#define CHANNEL		"objects/mm/pages/channel"

/* Address space for a few million files, so that a walk is seldom done twice. */
#define WALK_BUFFER	(512 << 20)
/* Enough for one file. It is also the fallback if address space is limited. */
#define SMALL_BUFFER	(256 << 10)
#define SHORT_REPLY	(1 << 20)

static __printf(2, 3) bool refuse(struct channel *channel, const char *format, ...)
{
	va_list args;

	channel_close(channel);
	va_start(args, format);
	vsnprintf(channel->why, sizeof(channel->why), format, args);
	va_end(args);
	return false;
}

bool locked_down(void)
{
	char *modes __autofree = read_file("/sys/kernel/security/lockdown", 4096, NULL);

	return modes && strstr(modes, "[confidentiality]");
}

bool module_missing(void)
{
	return access("/sys/module/pagecache_trace", F_OK) && !access("/sys/module", F_OK);
}

static bool diagnose(struct channel *channel, int error)
{
	fail_if_out_of_descriptors(error);
	if (locked_down())
		return refuse(channel, "kernel lockdown forbids tracing; %s",
			      "boot without lockdown=confidentiality");
	if (module_missing())
		return refuse(channel, "%s; run: sudo modprobe pagecache_trace",
			      "the pagecache_trace module is not loaded");
	switch (error) {
	case EACCES:
	case EPERM:
		return refuse(channel, "only root can use the module; %s",
			      geteuid() ? "run this with sudo" :
			      "run this with CAP_SYS_ADMIN, outside any user namespace");
	case ENOENT:
		return refuse(channel, "tracefs is not mounted; run: %s",
			      "sudo mount -t tracefs nodev " TRACEFS);
	case EUSERS:
		return refuse(channel, "the module has %d users already; stop one of them",
			      PCT_CHANNELS_MAX);
	default:
		return refuse(channel, "cannot open %s in tracefs: %s; see dmesg",
			      CHANNEL, strerror(error));
	}
}

/* Takes ownership of @path. */
static int open_at_path(struct channel *channel, char *path)
{
	int fd;

	free(channel->path);
	channel->path = path;
	fd = open(path, O_RDWR | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

/* Tries @file under each mount of @fstype, until one gives another result than ENOENT. */
static int open_under(struct channel *channel, const char *fstype, const char *file)
{
	int fd = -ENOENT;

	for (const struct mount *mount = mount_first_of_type(mounts_own(), fstype);
	     mount && fd == -ENOENT; mount = mount->next_of_type)
		fd = open_at_path(channel, xasprintf("%s/%s", mount->target, file));
	return fd;
}

static int open_channel(struct channel *channel)
{
	int fd = open_at_path(channel, xstrdup(TRACEFS "/" CHANNEL));

	if (fd != -ENOENT || module_missing())
		return fd;
	fd = open_under(channel, "tracefs", CHANNEL);
	return fd == -ENOENT ? open_under(channel, "debugfs", "tracing/" CHANNEL) : fd;
}

static char *ask_root(int fd, const void *channel)
{
	struct probe probe;

	return probe_name(channel, fd, &probe) && probe.flags & PCT_ROOT_ID ?
	       xstrdup(probe.name) : NULL;
}

bool channel_open(struct channel *channel)
{
	struct pct_hello hello;
	int fd;

	*channel = (struct channel){};
	fd = open_channel(channel);
	channel->fd = MAX(fd, -1);
	if (fd < 0)
		return diagnose(channel, -fd);
	if (ioctl(fd, PCT_IOC_HELLO, &hello))
		return diagnose(channel, errno);
	if (hello.protocol != PCT_PROTOCOL)
		return refuse(channel,
			      "the loaded module is version %.*s (protocol %u), and this tool is %s (%u); run: %s",
			      (int)sizeof(hello.version), hello.version, hello.protocol,
			      PCT_VERSION, PCT_PROTOCOL,
			      "sudo rmmod pagecache_trace && sudo modprobe pagecache_trace");
	helper_exclude_fd(fd);
	mounts_set_root_resolver(ask_root, channel);
	return true;
}

bool channel_open_second(struct channel *channel, const struct channel *first)
{
	*channel = (struct channel){ .fd = open(first->path, O_RDWR | O_CLOEXEC),
				     .is_second = true };
	if (channel->fd >= 0)
		helper_exclude_fd(channel->fd);
	return channel->fd >= 0;
}

void channel_require(struct channel *channel)
{
	if (!channel_open(channel))
		fail("%s", channel->why);
}

const struct channel *channel_or_scan(struct channel *channel)
{
	if (channel_open(channel))
		return channel;
	note("asking the kernel file by file, because %s", channel->why);
	return NULL;
}

void channel_close(struct channel *channel)
{
	if (channel->fd >= 0)
		close_excluded_fd(channel->fd);
	free(channel->path);
	channel->fd = -1;
	channel->path = NULL;
	if (!channel->is_second)
		mounts_set_root_resolver(NULL, NULL);
}

static void *try_reserve(size_t size)
{
	void *buffer = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (buffer == MAP_FAILED)
		return NULL;
	/* A short reply should not pay for clearing a huge page. */
	madvise(buffer, MIN(size, SHORT_REPLY), MADV_NOHUGEPAGE);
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

/* Returns 0 or an errno. A helper may block at any other time, and must not pin the module. */
static int request_walk(const struct channel *channel, struct pct_walk_request *request)
{
	int fd = in_helper() ? open(channel->path, O_RDWR | O_CLOEXEC) : channel->fd;
	int error = fd < 0 || ioctl(fd, PCT_IOC_WALK, request) ? errno : 0;

	if (fd < 0) {
		struct channel failed = { .fd = -1 };

		diagnose(&failed, error);
		fail("%s", failed.why);
	}
	if (in_helper())
		close(fd);
	return error;
}

int channel_walk(const struct channel *channel, struct walk *walk, enum pct_scope scope,
		 unsigned int flags, int fd, const char *label)
{
	bool one_file = scope == PCT_SCOPE_FILE || scope == PCT_SCOPE_NAME;

	if (!walk->buffer)
		walk_reserve(walk, one_file ? SMALL_BUFFER : WALK_BUFFER, SMALL_BUFFER);
	for (;;) {
		uint64_t used, room = walk->size - sizeof(struct pct_record);
		int error;

		walk->reply = (struct pct_walk_request){
			.path = (uintptr_t)label, .fd = fd, .scope = scope, .flags = flags,
			.buffer = (uintptr_t)walk->buffer, .size = room,
		};
		error = request_walk(channel, &walk->reply);
		used = walk->reply.used;
		if (!error && used <= room) {
			memset((char *)walk->buffer + used, 0, sizeof(struct pct_record));
			return 0;
		}
		walk->reply.used = 0;
		/* The cache goes on growing between two tries. */
		if (error == ENOSPC && used > room && used < SIZE_MAX / 2)
			walk_reserve(walk, 2 * used, used + used / 16);
		else if (error != EINTR)
			return error ? -error : -EPROTO;
	}
}

void channel_walk_upath(const struct channel *channel, struct walk *walk,
			const struct user_path *upath, unsigned int flags)
{
	const int error = channel_walk(channel, walk, upath ? PCT_SCOPE_PATH : PCT_SCOPE_MACHINE,
				       flags, upath ? upath->fd : -1,
				       upath ? user_path_label(upath) : "");
	const char *path = upath ? upath->path : "/";

	if (error == -E2BIG)
		fail("cannot walk '%s': it has more than %d mounts below it; give a part of it",
		     path, PCT_MOUNTS_MAX);
	if (error)
		fail("cannot walk '%s': %s", path, strerror(-error));
}

void walk_free(struct walk *walk)
{
	if (walk->buffer)
		munmap(walk->buffer, walk->size);
	*walk = (struct walk){};
}
