// SPDX-License-Identifier: GPL-2.0
#include <linux/magic.h>

#include "source/walk/walk.h"

/* The inode number of the initial user namespace, which is fixed. */
#define INITIAL_USER_NAMESPACE	0xeffffffdU

/* A path that the user gave, or a mount below it. */
struct tree {
	const struct user_path *upath;
	const struct mount *mount;	/* NULL for the path itself */
	char *path;
	struct listed_fs *fs;
};

struct file_scan {
	struct crawl crawl;		/* must be first: callbacks cast it back */
	struct listing *listing;
	const struct filter *filter;
	enum scan_scope scope;
	struct tree *trees;
	size_t nr_trees, capacity;

	/* For the helper. */
	const struct user_path *upath;
	bool is_root;
	bool use_cachestat;
	const char *unchecked;		/* the tree, until its filesystem's record is seen */
};

/* The helper's message about a file. Detail records follow, as in a walk, and then the path. */
struct found_file {
	uint64_t ino, id, size;
	uint32_t dev;			/* 0 for that of the tree */
	uint32_t flags;			/* enum pct_file_flag */
	uint64_t cached, past_end;	/* pages */
	uint64_t details_size;
};

struct count {
	struct extent part;		/* pages */
	uint64_t end;			/* of the file */
	struct page_counts pages;
};

static void on_error(struct crawl *crawl, const char *path, int error)
{
	probe_failed(path, -error);
}

/* Only the filesystem's mount and name need the mount table, which is slow to read. */
static struct listed_fs *filesystem_of(struct listing *listing, const struct tree *tree)
{
	const struct mount *mount = tree->mount;
	struct listed_fs *fs;

	if (!mount && listing->source.needs & NEED_DEVICE)
		mount = user_path_mount(tree->upath);
	fs = listing_get_fs(listing, tree->upath, mount ? mount->dev : tree->upath->dev,
			    mount ? mount->fstype : NULL);
	if (!*fs->mounted)
		fs->mounted = listing_strdup(listing, tree->path);
	return fs;
}

static void add_file(void *data, size_t step, const void *head, const char *path)
{
	const struct file_scan *scan = data;
	const struct found_file *find = head;
	struct listing *listing = scan->listing;
	struct filesystem *fs = &scan->trees[step].fs->fs;
	const struct pct_record *details = NULL;
	const struct pct_cgroup_record *cgroup;

	/* A zeroed head ends the details. */
	if (find->details_size)
		details = memcpy(listing_alloc(listing, find->details_size + sizeof(*details)),
				 find + 1, find->details_size);
	*listing_add(listing, find->flags) = (struct listed_file){
		.file = {
			.id = find->id, .ino = find->ino, .dev = find->dev ?: fs->dev, .fs = fs,
			.flags = find->flags, .name = listing_strdup(listing, path),
			.size = find->size, .cached = find->cached * page_size(),
		},
		.past_end = find->past_end * page_size(),
		.details = details,
	};
	while ((cgroup = details_next(&details, PCT_REC_CGROUP)))
		listing_add_cgroup(listing, cgroup);
}

/* The path of the file @name in the crawl; with no crawl, @name is the path. */
static const char *path_of(struct file_scan *scan, const char *name)
{
	return scan->crawl.path ? crawl_path(&scan->crawl, name) : name;
}

static bool is_listed(const struct file_scan *scan, uint64_t cached, uint64_t evicted)
{
	return cached || scan->scope != SCAN_CACHED ||
	       (scan->listing->flags & PCT_WALK_EMPTIED && evicted && evicted != UNKNOWN);
}

static void send_file(struct file_scan *scan, const struct found_file *find, const void *details,
		      const char *name)
{
	const size_t size = sizeof(*find) + find->details_size;
	struct found_file *whole = find->details_size ? xreallocarray(NULL, 1, size) : NULL;

	if (whole)
		memcpy(mempcpy(whole, find, sizeof(*find)), details, find->details_size);
	helper_send(whole ?: find, size,
		    scan->listing->flags & PCT_WALK_NO_NAMES ? "" : path_of(scan, name));
	free(whole);
}

/* Returns the error of the probe. */
static int send_probed(struct file_scan *scan, const struct probe *probe, const char *name)
{
	if (!probe->details)
		return probe->error;
	if (scan->unchecked)
		warn_if_passthrough(probe->fs, scan->unchecked);
	scan->unchecked = NULL;
	if (is_listed(scan, probe->pages.cached, probe->pages.evicted))
		send_file(scan, &(struct found_file){
			probe->ino, probe->id, probe->size, probe->dev, probe->flags & PCT_SHMEM,
			probe->pages.cached, probe->pages.past_end, probe->details_size,
		}, probe->details, name);
	return 0;
}

static void count_run(uint64_t first, uint64_t pages, void *data)
{
	struct count *count = data;

	pages = extent_length(extent_intersect((struct extent){ first, first + pages },
					       count->part));
	count->pages.cached += pages;
	count->pages.past_end += first >= count->end ? pages : 0;
}

static int identify(struct found_file *find, int fd)
{
	struct stat st;

	if (fstat(fd, &st))
		return -errno;
	find->ino = st.st_ino;
	find->id = st.st_dev;
	find->size = S_ISBLK(st.st_mode) ? probe_size(fd) : (uint64_t)st.st_size;
	return 0;
}

/* Without the module, the cgroup and most page states are unknown. */
static void send_counted(struct file_scan *scan, struct found_file find,
			 const struct page_counts *pages, const char *name)
{
	const struct pct_charge_record charge = {
		.head = { .type = PCT_REC_CHARGE, .size = sizeof(charge) },
		.nrpages = pages->cached, .beyond = pages->past_end, .dirty = pages->dirty,
		.writeback = pages->writeback, .evicted = pages->evicted,
		.mapped = UNKNOWN, .locked = UNKNOWN, .active = UNKNOWN,
	};

	find.cached = pages->cached;
	find.past_end = pages->past_end;
	find.details_size = scan->listing->flags & PCT_WALK_CHARGES ? sizeof(charge) : 0;
	if (is_listed(scan, pages->cached, pages->evicted))
		send_file(scan, &find, &charge, name);
}

static int measure_with_syscalls(struct file_scan *scan, int fd, const char *name)
{
	const struct listing *listing = scan->listing;
	const bool has_range = filter_has_range(scan->filter);
	struct count count = {
		.part = WHOLE_FILE,
		.pages = { .dirty = UNKNOWN, .writeback = UNKNOWN, .evicted = UNKNOWN },
	};
	struct page_counts tail = {};
	struct found_file find = {};
	int error = -ENOSYS;

	if (has_range && identify(&find, fd))
		return -errno;
	if (has_range)
		count.part = filter_pages(scan->filter, find.size);
	/*
	 * Older kernels let anyone call cachestat(2). Use it only where mincore(2) is allowed too;
	 * permission to use O_NOATIME implies that.
	 */
	if (scan->use_cachestat && extent_length(count.part) &&
	    (scan->is_root || fcntl(fd, F_GETFL) & O_NOATIME)) {
		error = probe_cachestat(fd, count.part, &count.pages);
		scan->use_cachestat = error != -ENOSYS;
	}
	if (!error && !is_listed(scan, count.pages.cached, count.pages.evicted))
		return 0;
	if (!has_range && identify(&find, fd))
		return -errno;
	count.end = pages_in(find.size);
	if (error) {
		error = probe_mincore_part(fd, find.size, count.part, count_run, &count);
	} else if (count.pages.cached && listing->flags & PCT_WALK_ENDS && !has_range) {
		error = probe_cachestat(fd, (struct extent){ count.end, UINT64_MAX }, &tail);
		count.pages.past_end = MIN(tail.cached, count.pages.cached);
	}
	if (!error || error == PROBE_PARTIAL)
		send_counted(scan, find, &count.pages, name);
	return error;
}

static int measure_and_close(struct file_scan *scan, int fd, const char *name)
{
	int error = fd < 0 ? -errno : measure_with_syscalls(scan, fd, name);

	if (fd >= 0)
		close(fd);
	return error;
}

static bool visit(struct crawl *crawl, int dirfd, const struct dirent64 *dirent)
{
	struct file_scan *scan = (struct file_scan *)crawl;
	const struct listing *listing = scan->listing;
	const char *name = dirent->d_name;
	struct probe probe;
	int error;

	if (crawl->entries % 1024 == 0)
		progress("%" PRIu64 " names read", crawl->entries);
	if (scan->scope == SCAN_LINKS && dirent->d_type == DT_LNK)
		send_file(scan, &(struct found_file){}, NULL, name);
	if (scan->scope == SCAN_LINKS || dirent->d_type != DT_REG)
		return true;
	if (filter_has_globs(scan->filter) &&
	    !filter_globs(scan->filter, scan->upath, crawl_path(crawl, name)))
		return true;
	if (scan->scope == SCAN_NAMES) {
		send_file(scan, &(struct found_file){ .ino = dirent->d_ino }, NULL, name);
		return true;
	}
	if (listing->channel) {
		probe_at(listing->channel, dirfd, name, listing->flags, &probe);
		error = send_probed(scan, &probe, name);
	} else {
		error = measure_and_close(scan, crawl_open(crawl, dirfd, name, 0), name);
	}
	/* The file may be gone or replaced, or be a mount point, which is scanned separately. */
	if (error && error != -ENOENT && error != -ELOOP && error != -EISDIR && error != -EXDEV)
		probe_failed(crawl_path(crawl, name), error);
	return true;
}

static bool should_enter(struct crawl *crawl, const char *path)
{
	const struct file_scan *scan = (const struct file_scan *)crawl;

	return !filter_excludes(scan->filter, scan->upath, path);
}

static int read_tree(struct file_scan *scan, const struct user_path *top, bool was_given)
{
	const struct listing *listing = scan->listing;
	struct probe probe;
	struct statfs fs;

	if (!S_ISDIR(top->mode) && !S_ISREG(top->mode) && !(S_ISBLK(top->mode) && was_given))
		return 0;
	if (fstatfs(top->fd, &fs))
		return -errno;
	if (probe_holds_no_cache(&fs))
		return 0;
	if (!listing->channel && scan->scope < SCAN_NAMES && probe_may_open(&fs))
		return PROBE_WOULD_EVICT;
	scan->use_cachestat = fs.f_type != OVERLAYFS_SUPER_MAGIC;
	scan->unchecked = top->path;
	scan->crawl.has_mounts = top->has_mounts;
	if (S_ISDIR(top->mode)) {
		crawl_tree(&scan->crawl, top->fd, top->path);
		return 0;
	}
	if (scan->scope == SCAN_LINKS ||
	    (filter_has_globs(scan->filter) && !filter_globs(scan->filter, scan->upath, top->path)))
		return 0;
	if (scan->scope == SCAN_NAMES) {
		send_file(scan, &(struct found_file){}, NULL, top->path);
		return 0;
	}
	if (!listing->channel)
		return measure_and_close(scan, user_path_read(top), top->path);
	probe_file(listing->channel, top->fd, listing->flags, &probe);
	return send_probed(scan, &probe, top->path);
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

static int read_upath(struct file_scan *scan, const struct user_path *upath)
{
	struct user_path top = *upath;
	int error = upath->fd < 0 ? user_path_reopen(&top) : 0;

	error = error ?: read_tree(scan, &top, true);
	if (top.fd != upath->fd)
		close(top.fd);
	return error;
}

static void run(void *data, size_t step)
{
	struct file_scan *scan = data;
	const struct tree *tree = &scan->trees[step];
	int error;

	scan->upath = tree->upath;
	error = tree->mount ? read_mount(scan, tree) : read_upath(scan, tree->upath);
	if (error)
		probe_failed(tree->path, error);
}

static void give_up(void *data, size_t step, const char *why)
{
	incomplete("'%s' is left out: %s", ((const struct file_scan *)data)->trees[step].path, why);
}

static uint64_t stall_key(void *data, size_t step)
{
	return ((const struct file_scan *)data)->trees[step].fs->fs.dev;
}

static void add_tree(struct file_scan *scan, const struct user_path *upath,
		     const struct mount *mount, const char *path)
{
	struct tree tree = { upath, mount, xstrdup(path), NULL };

	tree.fs = filesystem_of(scan->listing, &tree);
	scan->trees = grow(scan->trees, scan->nr_trees, &scan->capacity, sizeof(tree));
	scan->trees[scan->nr_trees++] = tree;
}

static void add_mount(const struct mount *mount, const char *path, bool behind_server, void *data)
{
	struct file_scan *scan = data;
	const struct user_path *upath = scan->trees[scan->nr_trees - 1].upath;

	if (mount_is_covered(mount) ||
	    (filter_has_globs(scan->filter) && filter_excludes(scan->filter, upath, path)))
		return;
	if (behind_server)
		incomplete("%s'%s' %s left out, as its server might not answer; give it as a path",
			   scan->scope == SCAN_LINKS ? "symbolic links under " : "", path,
			   scan->scope == SCAN_LINKS ? "are" : "is");
	else
		add_tree(scan, upath, mount, path);
}

void scan_files(struct listing *listing, const struct user_path *upaths, size_t count,
		enum scan_scope scope)
{
	static const struct filter all = FILTER_ALL;
	struct file_scan scan = {
		.crawl = { .visit = visit, .on_error = on_error },
		.listing = listing, .filter = listing->source.filter ?: &all, .scope = scope,
	};
	struct stat st;

	scan.is_root = !geteuid() && !stat("/proc/self/ns/user", &st) &&
		       st.st_ino == INITIAL_USER_NAMESPACE;
	if (filter_has_globs(scan.filter))
		scan.crawl.should_enter = should_enter;
	for (const struct user_path *upath = upaths; upath < upaths + count; upath++) {
		if (scope == SCAN_LINKS && !S_ISDIR(upath->mode))
			continue;
		add_tree(&scan, upath, NULL, upath->path);
		if (!user_path_visit_mounts(upath, add_mount, &scan))
			incomplete("any mounts below '%s' are left out; mount /proc", upath->path);
	}
	debug("scanning %zu trees file by file, %s the module", scan.nr_trees,
	      listing->channel ? "with" : "without");
	helper_run(&(struct helper_job){
		.steps = scan.nr_trees, .data = &scan, .run = run, .take = add_file,
		.give_up = give_up, .stall_key_of = stall_key,
	});
	while (scan.nr_trees)
		free(scan.trees[--scan.nr_trees].path);
	free(scan.trees);
}
