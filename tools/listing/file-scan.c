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
	const struct place *place;
	const struct mount *mount;	/* NULL for the place itself */
	char *path;
	struct filesystem *fs;
};

struct census {
	struct crawl crawl;		/* first, so that a visitor can get back here */
	struct listing *listing;
	enum census_scope scope;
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
	(void)crawl;
	probe_failed(path, -error);
}

/* Only the filesystem's mount and name need the mount table, which is slow to read. */
static struct filesystem *filesystem_of(struct listing *listing, const struct tree *tree)
{
	const struct mount *mount = tree->mount;
	struct filesystem *fs;

	if (!mount && listing->describe_filesystems)
		mount = place_mount(tree->place);
	fs = listing_filesystem(listing, tree->place, mount ? mount->dev : tree->place->dev,
				mount ? listing_strdup(listing, mount->fstype) : NULL);
	if (!*fs->mounted)
		fs->mounted = listing_strdup(listing, tree->path);
	return fs;
}

static void add_file(void *data, size_t step, const void *head, const char *path)
{
	const struct census *census = data;
	const struct find *find = head;
	struct listing *listing = census->listing;
	struct filesystem *fs = census->trees[step].fs;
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
static const char *path_of(struct census *census, const char *name)
{
	return census->crawl.path ? crawl_path(&census->crawl, name) : name;
}

static void send_file(struct census *census, const struct find *find, const char *name)
{
	if (find->pages.nrpages || census->scope == CENSUS_ALL)
		errand_send(find, sizeof(*find),
			    census->listing->flags & PCT_WALK_NO_NAMES ? "" : path_of(census, name));
}

/* Passes on @error, that of the walk. */
static int send_walked(struct census *census, int error, const char *name)
{
	const struct pct_inode_record *inode = error ? NULL : walk_inode(&census->walk);

	if (!inode)
		return error;
	if (census->unchecked)
		beware_passthrough(walk_filesystem(&census->walk), census->unchecked);
	census->unchecked = NULL;
	send_file(census, &(struct find){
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

static int ask_kernel(struct census *census, int fd, const char *name)
{
	struct find find = { .pages = {
		.head = { .type = PCT_REC_CHARGE, .size = sizeof(find.pages) },
		.dirty = UNKNOWN, .writeback = UNKNOWN, .mapped = UNKNOWN,
	} };
	struct pct_charge_record tail = {};
	int error = -ENOSYS;
	struct stat st;

	/*
	 * Early cachestat(2) tells anyone, so it is asked only where mincore(2) would tell:
	 * the right to O_NOATIME is enough for that.
	 */
	if (census->use_cachestat && (census->is_root || fcntl(fd, F_GETFL) & O_NOATIME)) {
		error = probe_cachestat(fd, 0, &find.pages);
		census->use_cachestat = error != -ENOSYS;
	}
	if (!error && !find.pages.nrpages && census->scope != CENSUS_ALL)
		return 0;
	if (fstat(fd, &st))
		return -errno;
	find.ino = st.st_ino;
	find.id = st.st_dev;
	find.size = S_ISBLK(st.st_mode) ? probe_size(fd) : (uint64_t)st.st_size;
	if (error) {
		error = probe_mincore(fd, find.size, count_run, &find);
	} else if (find.pages.nrpages && census->listing->flags & PCT_WALK_ENDS) {
		error = probe_cachestat(fd, pages_in(find.size), &tail);
		find.pages.beyond = MIN(tail.nrpages, find.pages.nrpages);
	}
	if (!error || error == PROBE_PARTIAL)
		send_file(census, &find, name);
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
	const struct listing *listing = census->listing;
	const char *name = dirent->d_name;
	int error;

	if (crawl->entries % 1024 == 0)
		progress("%" PRIu64 " names read", crawl->entries);
	if (dirent->d_type != DT_REG)
		return true;
	if (listing->channel)
		error = send_walked(census, channel_walk_entry(listing->channel, &census->walk,
							       listing->flags, dirfd, name), name);
	else
		error = ask_and_close(census, crawl_open(crawl, dirfd, name, 0), name);
	/* It may be gone, be replaced, or have a mount on it that has its own turn. */
	if (error && error != -ENOENT && error != -ELOOP && error != -EISDIR && error != -EXDEV)
		probe_failed(crawl_path(crawl, name), error);
	return true;
}

static int read_tree(struct census *census, const struct place *top, bool was_given)
{
	const struct listing *listing = census->listing;
	struct statfs fs;

	if (!S_ISDIR(top->mode) && !S_ISREG(top->mode) && !(S_ISBLK(top->mode) && was_given))
		return 0;
	if (fstatfs(top->fd, &fs))
		return -errno;
	if (holds_no_cache(&fs))
		return 0;
	if (!listing->channel && probe_may_open(&fs))
		return PROBE_HARMFUL;
	census->use_cachestat = fs.f_type != OVERLAYFS_SUPER_MAGIC;
	census->unchecked = top->path;
	census->crawl.has_mounts = top->has_mounts;
	if (S_ISDIR(top->mode)) {
		crawl_tree(&census->crawl, top->fd, top->path);
		return 0;
	}
	if (!listing->channel)
		return ask_and_close(census, place_read(top), top->path);
	return send_walked(census, channel_walk(listing->channel, &census->walk, PCT_SCOPE_FILE,
						listing->flags | PCT_WALK_NO_NAMES, top->fd, ""),
			   top->path);
}

static int read_mount(struct census *census, const struct tree *tree)
{
	struct place top = {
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
		error = read_tree(census, &top, false);
	}
	close(top.fd);
	return error;
}

static void run(void *data, size_t step)
{
	struct census *census = data;
	const struct tree *tree = &census->trees[step];
	int error = tree->mount ? read_mount(census, tree) : read_tree(census, tree->place, true);

	if (error)
		probe_failed(tree->path, error);
}

static void give_up(void *data, size_t step, const char *why)
{
	incomplete("%s is left out: %s", ((const struct census *)data)->trees[step].path, why);
}

static uint64_t obstacle(void *data, size_t step)
{
	return ((const struct census *)data)->trees[step].fs->dev;
}

static void add_tree(struct census *census, const struct place *place, const struct mount *mount,
		     const char *path)
{
	struct tree tree = { place, mount, xstrdup(path), NULL };

	tree.fs = filesystem_of(census->listing, &tree);
	census->trees = grow(census->trees, census->nr_trees, &census->capacity, sizeof(tree));
	census->trees[census->nr_trees++] = tree;
}

static void add_mount(const struct mount *mount, const char *path, bool behind_server, void *data)
{
	struct census *census = data;

	if (mount_is_covered(mount))
		return;
	if (behind_server)
		incomplete("%s is left out, as its server might not answer; give it as a path", path);
	else
		add_tree(census, census->trees[census->nr_trees - 1].place, mount, path);
}

void census_take(struct listing *listing, const struct place *places, size_t count,
		 enum census_scope scope)
{
	struct census census = {
		.crawl = { .visit = visit, .trouble = report_trouble },
		.listing = listing, .scope = scope,
	};
	struct stat st;

	census.is_root = !geteuid() && !stat("/proc/self/ns/user", &st) &&
			 st.st_ino == INITIAL_USER_NAMESPACE;
	for (const struct place *place = places; place < places + count; place++) {
		add_tree(&census, place, NULL, place->path);
		if (!place_visit_mounts(place, add_mount, &census))
			incomplete("any mounts below %s are left out; mount /proc", place->path);
	}
	errand_run(&(struct errand){
		.steps = census.nr_trees, .data = &census, .run = run, .take = add_file,
		.give_up = give_up, .obstacle = obstacle,
	});
	while (census.nr_trees)
		free(census.trees[--census.nr_trees].path);
	free(census.trees);
}

const struct channel *census_channel(struct channel *channel)
{
	if (channel_open(channel))
		return channel;
	note("asking the kernel file by file, because %s", channel->why);
	return NULL;
}
