// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "census.h"
#include "crawl.h"
#include "message.h"
#include "probe.h"

/* The inode number of the initial user namespace, which is fixed. */
#define INITIAL_USER_NAMESPACE	0xeffffffdU

struct census {
	struct crawl crawl;		/* first, so that a visitor can get back here */
	struct listing *listing;
	const struct place *place;
	enum census_scope scope;
	struct filesystem *fs;
	bool is_root;
	bool use_cachestat;
	struct walk walk;
};

/* Their files hold no page cache, and opening one can have effects. */
static bool holds_no_cache(const struct statfs *fs)
{
	static const uint32_t magics[] = {
		AUTOFS_SUPER_MAGIC, BINFMTFS_MAGIC, BPF_FS_MAGIC, CGROUP_SUPER_MAGIC,
		CGROUP2_SUPER_MAGIC, DEBUGFS_MAGIC, DEVPTS_SUPER_MAGIC, EFIVARFS_MAGIC,
		HUGETLBFS_MAGIC, NSFS_MAGIC, PROC_SUPER_MAGIC, PSTOREFS_MAGIC,
		RDTGROUP_SUPER_MAGIC, SECURITYFS_MAGIC, SELINUX_MAGIC, SYSFS_MAGIC, TRACEFS_MAGIC,
		0x19800202 /* mqueue */, 0x62656570 /* configfs */, 0x65735543 /* fusectl */,
		0x67596969 /* rpc_pipefs */, 0x6e667364 /* nfsd */,
	};

	for (size_t i = 0; i < ARRAY_SIZE(magics); i++)
		if ((uint32_t)fs->f_type == magics[i])
			return true;
	return false;
}

static void report_trouble(struct crawl *crawl, const char *path, int error)
{
	(void)crawl;
	incomplete("%s is left out: %s", path, probe_problem(-error));
}

static void add_file(struct census *census, const struct pct_inode_record *found,
		     const struct pct_charge_record *pages, const char *path)
{
	struct listing *listing = census->listing;
	size_t length = listing->flags & PCT_WALK_NO_NAMES ? 0 : strlen(path);
	size_t size = sizeof(*found) + roundup(length + 1, 8);
	bool charged = pages && listing->flags & PCT_WALK_CHARGES;
	struct pct_inode_record *inode;

	/* As in a walk: its charge, and a head that ends the charges. */
	inode = listing_alloc(listing, size + (charged ? sizeof(*pages) + sizeof(pages->head) : 0));
	*inode = *found;
	inode->head = (struct pct_record){ .type = PCT_REC_INODE, .size = size };
	inode->name_len = length;
	memcpy(inode->name, path, length);
	if (charged)
		memcpy((char *)inode + size, pages, sizeof(*pages));
	listing_add(listing, inode, census->fs);
}

/* The path of the file @name in the crawl; with no crawl, @name is the path. */
static const char *path_of(struct census *census, const char *name)
{
	return census->crawl.path ? crawl_path(&census->crawl, name) : name;
}

static int ask_module(struct census *census, int dirfd, const char *lookup, unsigned int flags,
		      const char *name)
{
	int error = channel_walk(census->listing->channel, &census->walk, PCT_SCOPE_FILE,
				 PCT_WALK_NO_NAMES | flags, dirfd, lookup);
	const struct pct_inode_record *inode = error ? NULL : walk_inode(&census->walk);

	if (inode && (inode->nrpages || census->scope == CENSUS_ALL))
		add_file(census, inode, NULL, path_of(census, name));
	return error;
}

static void count_run(uint64_t first, uint64_t count, void *data)
{
	(void)first;
	((struct pct_charge_record *)data)->nrpages += count;
}

static int ask_kernel(struct census *census, int fd, const char *name)
{
	struct pct_charge_record pages = {
		.head = { .type = PCT_REC_CHARGE, .size = sizeof(pages) },
		.dirty = UNKNOWN, .writeback = UNKNOWN, .mapped = UNKNOWN,
	};
	bool wanted = census->scope == CENSUS_ALL;
	int error = -ENOSYS;
	struct stat st;

	/*
	 * Early cachestat(2) tells anyone, so it is asked only where mincore(2) would tell:
	 * the right to O_NOATIME is enough for that.
	 */
	if (census->use_cachestat && (census->is_root || fcntl(fd, F_GETFL) & O_NOATIME)) {
		error = probe_cachestat(fd, &pages);
		census->use_cachestat = error != -ENOSYS;
	}
	if (!error && !pages.nrpages && !wanted)
		return 0;
	if (fstat(fd, &st))
		return -errno;
	if (S_ISBLK(st.st_mode))
		st.st_size = probe_size(fd);
	if (error)
		error = probe_mincore(fd, st.st_size, count_run, &pages);
	if (!error && (pages.nrpages || wanted))
		add_file(census, &(struct pct_inode_record){
			.dev = census->fs->dev, .ino = st.st_ino, .id = st.st_dev,
			.size = st.st_size, .nrpages = pages.nrpages,
		}, &pages, path_of(census, name));
	return error;
}

static int ask_and_close(struct census *census, int fd, const char *name)
{
	int error = fd < 0 ? -errno : ask_kernel(census, fd, name);

	if (fd >= 0)
		close(fd);
	return error;
}

static bool visit(struct crawl *crawl, int dirfd, const struct dirent64 *dirent)
{
	struct census *census = (struct census *)crawl;
	const char *name = dirent->d_name;
	int error;

	if (crawl->entries % 1024 == 0)
		progress("%" PRIu64 " names read", crawl->entries);
	if (dirent->d_type != DT_REG)
		return true;
	if (census->listing->channel)
		error = ask_module(census, dirfd, name, PCT_WALK_NOFOLLOW, name);
	else
		error = ask_and_close(census, crawl_open(crawl, dirfd, name, 0), name);
	/* It may be gone, be replaced, or have a mount on it that has its own turn. */
	if (error && error != -ENOENT && error != -ELOOP && error != -EISDIR && error != -EXDEV)
		report_trouble(crawl, crawl_path(crawl, name), -error);
	return true;
}

/* Only the filesystem's mount and name need the mount table, which is slow to read. */
static void choose_filesystem(struct census *census, const struct place *top,
			      const struct mount *mount)
{
	struct listing *listing = census->listing;
	struct stat st = {};

	if (!mount && listing->describe_filesystems)
		mount = place_mount(top);
	if (!mount)
		fstat(top->fd, &st);
	census->fs = listing_filesystem(listing, census->place,
					mount ? mount->dev : KDEV(major(st.st_dev), minor(st.st_dev)),
					mount ? listing_strdup(listing, mount->fstype) : NULL);
	if (!*census->fs->mounted)
		census->fs->mounted = listing_strdup(listing, top->path);
}

/* @top is the place itself, or the root of @mount below it. */
static void take_tree(struct census *census, const struct place *top, const struct mount *mount)
{
	bool is_file = S_ISREG(top->mode) || (S_ISBLK(top->mode) && !mount);
	struct statfs fs;
	int error = fstatfs(top->fd, &fs) ? -errno : 0;

	if (!error && !holds_no_cache(&fs)) {
		choose_filesystem(census, top, mount);
		census->use_cachestat = fs.f_type != OVERLAYFS_SUPER_MAGIC &&
					fs.f_type != FUSE_SUPER_MAGIC;
		census->crawl.has_mounts = top->has_mounts;
		if (S_ISDIR(top->mode))
			crawl_tree(&census->crawl, top->fd, top->path);
		else if (is_file && census->listing->channel)
			error = ask_module(census, AT_FDCWD, place_lookup(top), 0, top->path);
		else if (is_file)
			error = ask_and_close(census, place_read(top), top->path);
	}
	if (error)
		report_trouble(&census->crawl, top->path, -error);
}

static void take_mount(const struct mount *mount, const char *path, bool behind_server, void *data)
{
	struct place top = { .path = (char *)path, .has_mounts = true };
	struct census *census = data;
	struct stat st;

	if (mount_is_covered(mount))
		return;
	if (behind_server) {
		incomplete("%s is left out, as its server might not answer; give it as a path", path);
		return;
	}
	top.fd = open(mount->target, O_PATH | O_CLOEXEC);
	if (top.fd < 0 || fstat(top.fd, &st)) {
		report_trouble(&census->crawl, path, errno);
	} else {
		top.mode = st.st_mode;
		take_tree(census, &top, mount);
	}
	if (top.fd >= 0)
		close(top.fd);
}

void census_take(struct listing *listing, const struct place *place, enum census_scope scope)
{
	struct census census = {
		.crawl = { .visit = visit, .trouble = report_trouble },
		.listing = listing, .place = place, .scope = scope,
	};
	struct stat st;

	census.is_root = !geteuid() && !stat("/proc/self/ns/user", &st) &&
			 st.st_ino == INITIAL_USER_NAMESPACE;
	take_tree(&census, place, NULL);
	if (!place_visit_mounts(place, take_mount, &census))
		incomplete("any mounts below %s are left out; mount /proc", place->path);
	walk_free(&census.walk);
}

const struct channel *census_channel(struct channel *channel)
{
	if (channel_open(channel))
		return channel;
	note("asking the kernel file by file, because %s", channel->why);
	return NULL;
}
