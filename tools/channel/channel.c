// SPDX-License-Identifier: GPL-2.0
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "../module/limits.h"
#include "channel/channel.h"
#include "sys/sys.h"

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
	fail_if_out_of_descriptors(error);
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

/* Takes @path over. */
static int open_at_path(struct channel *channel, char *path)
{
	int fd;

	free(channel->path);
	channel->path = path;
	fd = open(path, O_RDWR | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

/* Tries @file under each mount of @fstype, until the answer is other than ENOENT. */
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
	struct walk walk = {};
	int error = channel_walk(channel, &walk, PCT_SCOPE_NAME, 0, fd, "");
	const struct pct_inode_record *inode = error ? NULL : walk_inode(&walk);
	char *root = inode && inode->head.flags & PCT_TREE ? xstrdup(inode->name) : NULL;

	walk_free(&walk);
	return root;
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
		return refuse(channel, CHANNEL_VERSION,
			      "the loaded module is version %.*s, and this tool is %s; run: %s",
			      (int)sizeof(hello.version), hello.version, PCT_VERSION,
			      "sudo rmmod pagecache_trace && sudo modprobe pagecache_trace");
	helper_exclude_fd(fd);
	mounts_set_root_resolver(ask_root, channel);
	return true;
}

bool channel_open_another(struct channel *channel, const struct channel *first)
{
	*channel = (struct channel){ .fd = open(first->path, O_RDWR | O_CLOEXEC), .is_another = true };
	return channel->fd >= 0;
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
	free(channel->path);
	channel->fd = -1;
	channel->path = NULL;
	if (channel->is_another)
		return;
	helper_exclude_fd(-1);
	mounts_set_root_resolver(NULL, NULL);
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

		walk->answer = (struct pct_walk_request){
			.path = (uintptr_t)label, .fd = fd, .scope = scope, .flags = flags,
			.buffer = (uintptr_t)walk->buffer, .size = room,
		};
		error = request_walk(channel, &walk->answer);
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

int channel_walk_entry(const struct channel *channel, struct walk *walk, unsigned int flags,
		       int dirfd, const char *name)
{
	int fd = openat(dirfd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC), error;

	if (fd < 0)
		return -errno;
	error = channel_walk(channel, walk, PCT_SCOPE_FILE, PCT_WALK_NO_NAMES | flags, fd, "");
	close(fd);
	return error;
}

const char *walk_problem(int error)
{
	static char text[96];

	snprintf(text, sizeof(text), "it has more than %d mounts below it; give a part of it",
		 PCT_MOUNTS_MAX);
	return error == -E2BIG ? text : strerror(-error);
}

void walk_free(struct walk *walk)
{
	if (walk->buffer)
		munmap(walk->buffer, walk->size);
	*walk = (struct walk){};
}

static const void *first_record(const struct walk *walk, enum pct_record_type type)
{
	struct records records = walk_records(walk);
	const struct pct_record *head;

	do {
		head = records_next(&records);
	} while (head && head->type != type);
	return head;
}

const struct pct_inode_record *walk_inode(const struct walk *walk)
{
	return first_record(walk, PCT_REC_INODE);
}

const struct pct_fs_record *walk_filesystem(const struct walk *walk)
{
	return first_record(walk, PCT_REC_FS);
}

void beware_passthrough(const struct pct_fs_record *fs, const char *what)
{
	if (fs && (fs->head.flags & (PCT_FS_PASSTHROUGH | PCT_FS_LAYER)) == PCT_FS_PASSTHROUGH)
		incomplete("pages of %s may be missing: %s %u:%u can use passthrough, %s", what,
			   fs->fstype, KDEV_MAJOR(fs->dev), KDEV_MINOR(fs->dev),
			   "and then they belong to its backing files; list those");
}
