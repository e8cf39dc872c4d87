// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "fuse.h"
#include "util.h"

#define TRANSFER_MAX		(128 << 10)
/* These are from Linux 6.9. The headers may be older. */
#define INIT2_PASSTHROUGH	(1U << (37 - 32))
#define OPEN_PASSTHROUGH	(1U << 7)
#define BACKING_OPEN		_IOW(FUSE_DEV_IOC_MAGIC, 1, uint32_t[4])

enum node { NODE_FILE = FUSE_ROOT_ID + 1, NODE_DIR };

struct session {
	struct fuse_server *server;
	int device, backing;
	uint32_t backing_id;
	bool unlinked;
	union {
		struct fuse_in_header head;
		char bytes[TRANSFER_MAX + 4096];
	} request;
};

/* A negative @size is an errno. */
static void reply(const struct session *session, const void *data, ssize_t size)
{
	struct fuse_out_header head = {
		.len = sizeof(head) + (size < 0 ? 0 : size), .error = size < 0 ? size : 0,
		.unique = session->request.head.unique,
	};
	const struct iovec parts[] = { { &head, sizeof(head) }, { (void *)data, size } };

	/* The caller may have been killed. */
	if (writev(session->device, parts, size > 0 ? 2 : 1) < 0 && errno != ENOENT)
		die("cannot answer FUSE request %u: %m", session->request.head.opcode);
}

static struct fuse_attr attributes(const struct session *session, uint64_t node)
{
	return (struct fuse_attr){
		.ino = node, .mode = node == NODE_FILE ? S_IFREG | 0644 : S_IFDIR | 0755,
		.size = node == NODE_FILE ? must(lseek(session->backing, 0, SEEK_END)) : 0,
		.nlink = !session->server->no_link_count,
	};
}

static void initialize(struct session *session, const struct fuse_init_in *offer)
{
	struct fuse_init_out out = {
		.major = FUSE_KERNEL_VERSION, .minor = FUSE_KERNEL_MINOR_VERSION,
		.max_readahead = TRANSFER_MAX, .max_write = TRANSFER_MAX,
		.flags = FUSE_INIT_EXT | FUSE_BIG_WRITES,
	};
	const uint32_t depth = 1;

	session->server->passthrough &= !!(offer->flags2 & INIT2_PASSTHROUGH);
	if (session->server->passthrough) {
		out.flags2 = INIT2_PASSTHROUGH;
		/* max_stack_depth follows. */
		memcpy((char *)&out + offsetof(struct fuse_init_out, flags2) + 4, &depth, 4);
	}
	reply(session, &out, sizeof(out));
}

static void look_up(const struct session *session, const char *name)
{
	uint64_t node = !strcmp(name, "dir") ? NODE_DIR :
			!strcmp(name, "file") && !session->unlinked ? NODE_FILE : 0;
	const struct fuse_entry_out out = { .nodeid = node, .attr = attributes(session, node) };

	reply(session, &out, node ? (ssize_t)sizeof(out) : -ENOENT);
}

static void open_file(struct session *session)
{
	uint32_t map[4] = { session->backing }, out[4] = {};

	if (session->server->passthrough) {
		session->backing_id = session->backing_id ?:
				      must(ioctl(session->device, BACKING_OPEN, map));
		out[2] = OPEN_PASSTHROUGH;
		out[3] = session->backing_id;
	}
	reply(session, out, sizeof(struct fuse_open_out));
}

static void read_directory(const struct session *session, const struct fuse_read_in *in)
{
	uint64_t out[FUSE_DIRENT_ALIGN(FUSE_NAME_OFFSET + 4) / 8] = {};
	const struct fuse_dirent entry = { .ino = NODE_FILE, .off = 1, .namelen = 4, .type = DT_REG };

	memcpy(mempcpy(out, &entry, FUSE_NAME_OFFSET), "file", 4);
	reply(session, out, in->offset || session->request.head.nodeid == NODE_DIR ? 0 : sizeof(out));
}

static void serve_one(struct session *session)
{
	static char data[TRANSFER_MAX];
	const struct fuse_in_header *head = &session->request.head;
	const void *in = head + 1;
	const struct fuse_write_in *writing = in;
	const struct fuse_read_in *reading = in;

	if (read(session->device, &session->request, sizeof(session->request)) < 0) {
		if (errno == ENODEV)
			_exit(0);
		return;
	}
	switch (head->opcode) {
	case FUSE_INIT:
		return initialize(session, in);
	case FUSE_LOOKUP:
		return look_up(session, in);
	case FUSE_GETATTR:
		return reply(session,
			     &(struct fuse_attr_out){ .attr = attributes(session, head->nodeid) },
			     sizeof(struct fuse_attr_out));
	case FUSE_STATFS:
		return reply(session, &(struct fuse_statfs_out){}, sizeof(struct fuse_statfs_out));
	case FUSE_OPEN:
		return open_file(session);
	case FUSE_OPENDIR:
		return reply(session, &(struct fuse_open_out){}, sizeof(struct fuse_open_out));
	case FUSE_READDIR:
		return read_directory(session, in);
	case FUSE_READ:
		return reply(session, data,
			     must(pread(session->backing, data, reading->size, reading->offset)));
	case FUSE_WRITE:
		must(pwrite(session->backing, writing + 1, writing->size, writing->offset));
		return reply(session, &(struct fuse_write_out){ .size = writing->size },
			     sizeof(struct fuse_write_out));
	case FUSE_UNLINK:
		session->unlinked = true;
		return reply(session, NULL, 0);
	case FUSE_FORGET:
	case FUSE_BATCH_FORGET:
	case FUSE_INTERRUPT:
		return;
	default:
		return reply(session, NULL, -ENOSYS);
	}
}

void fuse_start(struct fuse_server *server, const char *mount_point)
{
	static struct session session;

	session = (struct session){
		.server = server, .device = must(open("/dev/fuse", O_RDWR | O_CLOEXEC)),
		.backing = must(open(server->backing, O_RDWR | O_CLOEXEC)),
	};
	must(mount("server", mount_point, "fuse", 0,
		   format("fd=%d,rootmode=40000,user_id=0,group_id=0", session.device)));
	serve_one(&session);
	server->file = format("%s/file", mount_point);
	server->dir = format("%s/dir", mount_point);
	server->pid = fork_tied();
	if (!server->pid) {
		for (;;)
			serve_one(&session);
	}
	close(session.device);
	close(session.backing);
}

void fuse_stall(const struct fuse_server *server)
{
	must(kill(server->pid, SIGSTOP));
	must(waitpid(server->pid, NULL, WUNTRACED));
}

void fuse_resume(const struct fuse_server *server)
{
	must(kill(server->pid, SIGCONT));
}
