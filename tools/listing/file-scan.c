// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"
#include "listing/file-scan.h"
#include "sys/crawl.h"
#include "sys/errand.h"
#include "sys/probe.h"

/* The inode number of the initial user namespace, which is fixed. */
#define INITIAL_USER_NAMESPACE	0xeffffffdU

/* A place, or a mount below it. */
struct tree {
	const struct user_path *place;
	const struct mount *mount;	/* NULL for the place itself */
	char *path;
	struct filesystem *fs;
};

struct file_scan {
	struct crawl crawl;		/* first, so that a visitor can get back here */
	struct listing *listing;
	enum scan_scope scope;
	struct tree *trees;
	size_t nr_trees, capacity;

	/* For the helper. */
	bool is_root;
	bool use_cachestat;
	const char *unchecked;		/* the tree, until its filesystem's record is seen */
	struct walk walk;
};

/* What the helper sends of a file, with its path. */
struct find {
	uint64_t ino, id, size;
	uint32_t dev;			/* 0 for that of the tree */
	struct pct_charge_record pages;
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
	probe_failed(path, -error);
}

/* Only the filesystem's mount and name need the mount table, which is slow to read. */
static struct filesystem *filesystem_of(struct listing *listing, const struct tree *tree)
{
	const struct mount *mount = tree->mount;
	struct filesystem *fs;

	if (!mount && listing->describe_filesystems)
		mount = user_path_mount(tree->place);
	fs = listing_filesystem(listing, tree->place, mount ? mount->dev : tree->place->dev,
				mount ? listing_strdup(listing, mount->fstype) : NULL);
	if (!*fs->mounted)
		fs->mounted = listing_strdup(listing, tree->path);
	return fs;
}

static void add_file(void *data, size_t step, const void *head, const char *path)
{
	const struct file_scan *scan = data;
	const struct find *find = head;
	struct listing *listing = scan->listing;
	struct filesystem *fs = scan->trees[step].fs;
	struct pct_inode_record *inode;
	size_t length = strlen(path), size = sizeof(*inode) + roundup(length + 1, 8);
	/* As in a walk: its charge, and a head that ends the charges. */
	size_t charges = listing->flags & PCT_WALK_CHARGES ?
			 sizeof(find->pages) + sizeof(find->pages.head) : 0;

	inode = listing_alloc(listing, size + charges);
	*inode = (struct pct_inode_record){
		.head = { .type = PCT_REC_INODE, .size = size },
		.dev = find->dev ?: fs->dev, .name_len = length, .ino = find->ino, .id = find->id,
		.size = find->size, .nrpages = find->pages.nrpages, .beyond = find->pages.beyond,
	};
	memcpy(inode->name, path, length);
	if (charges)
		memcpy((char *)inode + size, &find->pages, sizeof(find->pages));
	listing_add(listing, inode, fs);
}

/* The path of the file @name in the crawl; with no crawl, @name is the path. */
static const char *path_of(struct file_scan *scan, const char *name)
{
	return scan->crawl.path ? crawl_path(&scan->crawl, name) : name;
}

static bool is_listed(const struct file_scan *scan, const struct find *find)
{
	return find->pages.nrpages || scan->scope == SCAN_ALL ||
	       (scan->listing->flags & PCT_WALK_EMPTIED && find->pages.evicted &&
		find->pages.evicted != UNKNOWN);
}

static void send_file(struct file_scan *scan, const struct find *find, const char *name)
{
	if (is_listed(scan, find))
		errand_send(find, sizeof(*find),
			    scan->listing->flags & PCT_WALK_NO_NAMES ? "" : path_of(scan, name));
}

/* Passes on @error, that of the walk. */
static int send_walked(struct file_scan *scan, int error, const char *name)
{
	const struct pct_inode_record *inode = error ? NULL : walk_inode(&scan->walk);

	if (!inode)
		return error;
	if (scan->unchecked)
		beware_passthrough(walk_filesystem(&scan->walk), scan->unchecked);
	scan->unchecked = NULL;
	send_file(scan, &(struct find){
		.ino = inode->ino, .id = inode->id, .size = inode->size, .dev = inode->dev,
		.pages = { .nrpages = inode->nrpages, .beyond = inode->beyond },
	}, name);
	return 0;
}

static void count_run(uint64_t first, uint64_t count, void *data)
{
	struct find *find = data;

	find->pages.nrpages += count;
	find->pages.beyond += first >= pages_in(find->size) ? count : 0;
}

static int ask_kernel(struct file_scan *scan, int fd, const char *name)
{
	struct find find = { .pages = {
		.head = { .type = PCT_REC_CHARGE, .size = sizeof(find.pages) },
		.dirty = UNKNOWN, .writeback = UNKNOWN, .mapped = UNKNOWN, .locked = UNKNOWN,
		.active = UNKNOWN, .evicted = UNKNOWN,
	} };
	struct pct_charge_record tail = {};
	int error = -ENOSYS;
	struct stat st;

	/*
	 * Early cachestat(2) tells anyone, so it is asked only where mincore(2) would tell:
	 * the right to O_NOATIME is enough for that.
	 */
	if (scan->use_cachestat && (scan->is_root || fcntl(fd, F_GETFL) & O_NOATIME)) {
		error = probe_cachestat(fd, 0, &find.pages);
		scan->use_cachestat = error != -ENOSYS;
	}
	if (!error && !is_listed(scan, &find))
		return 0;
	if (fstat(fd, &st))
		return -errno;
	find.ino = st.st_ino;
	find.id = st.st_dev;
	find.size = S_ISBLK(st.st_mode) ? probe_size(fd) : (uint64_t)st.st_size;
	if (error) {
		error = probe_mincore(fd, find.size, count_run, &find);
	} else if (find.pages.nrpages && scan->listing->flags & PCT_WALK_ENDS) {
		error = probe_cachestat(fd, pages_in(find.size), &tail);
		find.pages.beyond = MIN(tail.nrpages, find.pages.nrpages);
	}
	if (!error || error == PROBE_PARTIAL)
		send_file(scan, &find, name);
	return error;
}

static int ask_and_close(struct file_scan *scan, int fd, const char *name)
{
	int error = fd < 0 ? -errno : ask_kernel(scan, fd, name);

	if (fd >= 0)
		close(fd);
	return error;
}

static bool visit(struct crawl *crawl, int dirfd, const struct dirent64 *dirent)
{
	struct file_scan *scan = (struct file_scan *)crawl;
	const struct listing *listing = scan->listing;
	const char *name = dirent->d_name;
	int error;

	if (crawl->entries % 1024 == 0)
		progress("%" PRIu64 " names read", crawl->entries);
	if (dirent->d_type != DT_REG)
		return true;
	if (listing->channel)
		error = send_walked(scan, channel_walk_entry(listing->channel, &scan->walk,
							       listing->flags, dirfd, name), name);
	else
		error = ask_and_close(scan, crawl_open(crawl, dirfd, name, 0), name);
	/* It may be gone, be replaced, or have a mount on it that has its own turn. */
	if (error && error != -ENOENT && error != -ELOOP && error != -EISDIR && error != -EXDEV)
		probe_failed(crawl_path(crawl, name), error);
	return true;
}

static int read_tree(struct file_scan *scan, const struct user_path *top, bool was_given)
{
	const struct listing *listing = scan->listing;
	struct statfs fs;

	if (!S_ISDIR(top->mode) && !S_ISREG(top->mode) && !(S_ISBLK(top->mode) && was_given))
		return 0;
	if (fstatfs(top->fd, &fs))
		return -errno;
	if (holds_no_cache(&fs))
		return 0;
	if (!listing->channel && probe_may_open(&fs))
		return PROBE_HARMFUL;
	scan->use_cachestat = fs.f_type != OVERLAYFS_SUPER_MAGIC;
	scan->unchecked = top->path;
	scan->crawl.has_mounts = top->has_mounts;
	if (S_ISDIR(top->mode)) {
		crawl_tree(&scan->crawl, top->fd, top->path);
		return 0;
	}
	if (!listing->channel)
		return ask_and_close(scan, user_path_read(top), top->path);
	return send_walked(scan, channel_walk(listing->channel, &scan->walk, PCT_SCOPE_FILE,
						listing->flags | PCT_WALK_NO_NAMES, top->fd, ""),
			   top->path);
}

static int read_mount(struct file_scan *scan, const struct tree *tree)
{
	struct user_path top = {
		.fd = open(tree->mount->target, O_PATH | O_CLOEXEC), .path = tree->path,
		.has_mounts = true,
	};
	struct stat st;
	int error;

	if (top.fd < 0)
		return -errno;
	error = fstat(top.fd, &st) ? -errno : 0;
	if (!error) {
		top.mode = st.st_mode;
		error = read_tree(scan, &top, false);
	}
	close(top.fd);
	return error;
}

static void run(void *data, size_t step)
{
	struct file_scan *scan = data;
	const struct tree *tree = &scan->trees[step];
	int error = tree->mount ? read_mount(scan, tree) : read_tree(scan, tree->place, true);

	if (error)
		probe_failed(tree->path, error);
}

static void give_up(void *data, size_t step, const char *why)
{
	incomplete("%s is left out: %s", ((const struct file_scan *)data)->trees[step].path, why);
}

static uint64_t obstacle(void *data, size_t step)
{
	return ((const struct file_scan *)data)->trees[step].fs->dev;
}

static void add_tree(struct file_scan *scan, const struct user_path *place, const struct mount *mount,
		     const char *path)
{
	struct tree tree = { place, mount, xstrdup(path), NULL };

	tree.fs = filesystem_of(scan->listing, &tree);
	scan->trees = grow(scan->trees, scan->nr_trees, &scan->capacity, sizeof(tree));
	scan->trees[scan->nr_trees++] = tree;
}

static void add_mount(const struct mount *mount, const char *path, bool behind_server, void *data)
{
	struct file_scan *scan = data;

	if (mount_is_covered(mount))
		return;
	if (behind_server)
		incomplete("%s is left out, as its server might not answer; give it as a path", path);
	else
		add_tree(scan, scan->trees[scan->nr_trees - 1].place, mount, path);
}

void scan_files(struct listing *listing, const struct user_path *places, size_t count,
		 enum scan_scope scope)
{
	struct file_scan scan = {
		.crawl = { .visit = visit, .trouble = report_trouble },
		.listing = listing, .scope = scope,
	};
	struct stat st;

	scan.is_root = !geteuid() && !stat("/proc/self/ns/user", &st) &&
			 st.st_ino == INITIAL_USER_NAMESPACE;
	for (const struct user_path *place = places; place < places + count; place++) {
		add_tree(&scan, place, NULL, place->path);
		if (!user_path_visit_mounts(place, add_mount, &scan))
			incomplete("any mounts below %s are left out; mount /proc", place->path);
	}
	errand_run(&(struct errand){
		.steps = scan.nr_trees, .data = &scan, .run = run, .take = add_file,
		.give_up = give_up, .obstacle_of = obstacle,
	});
	while (scan.nr_trees)
		free(scan.trees[--scan.nr_trees].path);
	free(scan.trees);
}

const struct channel *channel_or_scan(struct channel *channel)
{
	if (channel_open(channel))
		return channel;
	note("asking the kernel file by file, because %s", channel->why);
	return NULL;
}
