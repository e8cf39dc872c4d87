// SPDX-License-Identifier: GPL-2.0
/* Finds and reads the catalogs that describe one directory. It runs in a helper, and frees nothing. */
#include <glob.h>

#include "labels/labels.h"

#define FILE_BYTES_MAX	(64 << 20)
#define SEGMENTS_MAX	64
#define SEGMENT_XIDS	(32 * PG_PAGE_BYTES * 4)
#define MAP		"pg_filenode.map"

enum { PG_CLASS = 1259, PG_DATABASE = 1262, PG_DEFAULT = 1663, PG_GLOBAL = 1664, PG_NAMESPACE = 2615 };

struct contents {
	char *bytes;
	size_t size;
};

/* @root is what an absolute link of the cluster is relative to. */
static struct cluster {
	const char *data, *root;
	uid_t owner;
} cluster;

/* Direct I/O leaves the cache as it is, and so does any read of tmpfs. A link could lead anywhere. */
static __printf(1, 2) struct contents read_uncached(const char *format, ...)
{
	char *path __autofree = format_varargs(format);
	const int handle = open(path, O_PATH | O_NOFOLLOW);
	struct contents file = {};
	struct statfs fs;
	struct stat st;
	int fd;

	if (handle < 0 || fstat(handle, &st) || fstatfs(handle, &fs) || !S_ISREG(st.st_mode) ||
	    st.st_uid != cluster.owner || st.st_size > FILE_BYTES_MAX || probe_may_open(&fs))
		return file;
	fd = open(xasprintf("/proc/self/fd/%d", handle),
		  O_RDONLY | O_NONBLOCK | O_NOATIME | (fs.f_type == TMPFS_MAGIC ? 0 : O_DIRECT));
	file.bytes = aligned_alloc(1 << 16, roundup(st.st_size + 1, 1 << 16));
	if (file.bytes && read(fd, file.bytes, roundup(st.st_size + 1, 1 << 16)) >= st.st_size)
		file.size = st.st_size;
	close(fd);
	close(handle);
	return file;
}

static enum outcome outcome_of(uint32_t xid)
{
	static struct hashmap segments = HASHMAP_OF(struct contents);
	struct contents *segment = hashmap_get(&segments, xid / SEGMENT_XIDS);
	const size_t at = xid % SEGMENT_XIDS / 4;

	if (segments.was_added && segments.count <= SEGMENTS_MAX)
		*segment = read_uncached("%s/pg_xact/%04X", cluster.data, xid / SEGMENT_XIDS);
	return at < segment->size ? segment->bytes[at] >> xid % 4 * 2 & 3 : IN_PROGRESS;
}

static struct hashmap read_catalog(const char *dir, uint32_t file_number)
{
	const struct contents file = read_uncached("%s/%u", dir, file_number);

	return catalog_parse(file.bytes, file.size, outcome_of);
}

static uint32_t mapped(struct contents map, uint32_t oid)
{
	return catalog_mapped(map.bytes, map.size, oid);
}

static const struct catalog_row *row_of(const struct hashmap *rows, uint32_t oid)
{
	static const struct catalog_row unknown;

	return hashmap_find(rows, oid) ?: &unknown;
}

/* Calls @accept for the directory @rest of each tablespace. Returns the first that it takes, or NULL. */
static char *find_tablespace(const struct cluster *in, const char *rest, uint32_t *oid,
			     bool (*accept)(const char *dir, const struct stat *same),
			     const struct stat *same)
{
	DIR *links = opendir(xasprintf("%s/pg_tblspc", in->data));
	char *found = NULL;

	for (const struct dirent *link; links && !found && (link = readdir(links));) {
		char target[PATH_MAX] = "";
		glob_t dirs;

		*oid = atoll(link->d_name);
		if (readlinkat(dirfd(links), link->d_name, target, sizeof(target) - 1) > 0 &&
		    *target == '/')
			found = xasprintf("%s%s/PG_*/%s", in->root, target, rest);
		else
			found = xasprintf("%s/pg_tblspc/%s/PG_*/%s", in->data, link->d_name, rest);
		if (!*oid || glob(found, 0, NULL, &dirs))
			dirs.gl_pathc = 0;
		found = NULL;
		for (size_t i = 0; i < dirs.gl_pathc && !found; i++)
			found = accept(dirs.gl_pathv[i], same) ? dirs.gl_pathv[i] : NULL;
	}
	if (links)
		closedir(links);
	return found;
}

static bool is_same(const char *dir, const struct stat *same)
{
	struct stat st;

	return !stat(dir, &st) && st.st_dev == same->st_dev && st.st_ino == same->st_ino;
}

static bool has_catalogs(const char *dir, const struct stat *unused)
{
	return !access(xasprintf("%s/" MAP, dir), F_OK);
}

static uint32_t tablespace_in(struct cluster candidate, const char *dir, const struct stat *st)
{
	struct stat data;
	uint32_t oid;

	if (stat(candidate.data, &data) || data.st_uid != st->st_uid ||
	    !find_tablespace(&candidate, basename(dir), &oid, is_same, st))
		return 0;
	cluster = candidate;
	return oid;
}

/*
 * A tablespace does not say whose it is, so this looks for the cluster that links to it: a running
 * one, or else the only one beside it or in a usual place. Returns its OID, or 0.
 */
static uint32_t find_cluster(const char *dir, const struct stat *st)
{
	DIR *processes = proc_open(0, NULL);
	uint32_t oid = 0, matches = 0;
	struct stat first = {};
	glob_t others;

	for (pid_t pid; !oid && (pid = proc_next(processes));)
		if (!strncmp(proc_read(pid, "comm") ?: "", "post", strlen("post")))
			oid = tablespace_in((struct cluster){ xasprintf("/proc/%d/cwd", pid),
					    xasprintf("/proc/%d/root", pid), st->st_uid }, dir, st);
	if (oid || glob(xasprintf("{%s/../../../*,/var/lib/{postgresql,pgsql}/{*,*/*}}/PG_VERSION", dir),
			GLOB_BRACE, NULL, &others))
		return oid;
	for (char **path = others.gl_pathv; *path; path++) {
		*strrchr(*path, '/') = '\0';
		if (is_same(*path, &first) ||
		    !tablespace_in((struct cluster){ *path, "", st->st_uid }, dir, st))
			continue;
		stat(*path, &first);
		matches++;
	}
	return matches == 1 ? tablespace_in(cluster, dir, st) : 0;
}

/* @tablespace is what pg_class says of the files in @dir. */
static void send_relations(const char *dir, const char *catalogs, const char *database,
			   uint32_t tablespace)
{
	const struct contents map = read_uncached("%s/" MAP, dir);
	const struct hashmap classes =
		read_catalog(catalogs, mapped(read_uncached("%s/" MAP, catalogs), PG_CLASS));
	const struct hashmap schemas =
		read_catalog(catalogs, row_of(&classes, PG_NAMESPACE)->file_number);

	/* The rows have had this layout since version 12. */
	if (strcmp(row_of(&classes, PG_CLASS)->name, "pg_class") || !*database)
		return;
	for (size_t i = 0; i < classes.count; i++) {
		const struct catalog_row *class = hashmap_at(&classes, i);
		const struct label_head head = { class->file_number ?: mapped(map, class->oid) };
		const char *schema = row_of(&schemas, class->namespace)->name;

		if (class->oid && head.file_number && class->tablespace == tablespace && *schema)
			helper_send(&head, sizeof(head),
				    xasprintf("%s/%s.%s", database, schema, class->name));
	}
}

void cluster_send_labels(const char *dir, uint64_t stamp)
{
	const bool is_global = !strcmp(basename(dir), "global");
	const char *database = is_global ? "1" : basename(dir), *catalogs, *global;
	uint32_t tablespace = is_global ? PG_GLOBAL : 0;
	struct label_head head = {};
	struct hashmap databases;
	struct stat st;

	if (stat(dir, &st))
		return;
	cluster = (struct cluster){ xasprintf("%s/..%s", dir, is_global ? "" : "/.."),
				    xstrndup(dir, proc_root_length(dir)), st.st_uid };
	if (!is_global && strncmp(database - strlen("/base/"), "/base/", strlen("/base/")))
		tablespace = find_cluster(dir, &st);
	if (stat(xasprintf("%s/global/pg_control", cluster.data), &st))
		return;
	head.stamp = fingerprint(fingerprint(st.st_ino, st.st_mtim.tv_sec), st.st_mtim.tv_nsec);
	helper_send(&head, sizeof(head), "");
	if (head.stamp == stamp)
		return;
	/* The catalogs are in the database's default tablespace, which pg_class calls 0. */
	catalogs = xasprintf("%s/base/%s", cluster.data, database);
	if (!has_catalogs(catalogs, NULL))
		catalogs =
			find_tablespace(&cluster, database, &(uint32_t){ 0 }, has_catalogs, NULL);
	if (!is_global)
		tablespace = has_catalogs(dir, NULL) ? 0 : tablespace ?: PG_DEFAULT;
	global = xasprintf("%s/global", cluster.data);
	databases = read_catalog(global, mapped(read_uncached("%s/" MAP, global), PG_DATABASE));
	if (catalogs)
		send_relations(dir, catalogs,
			       is_global ? "global" : row_of(&databases, atoll(database))->name,
			       tablespace);
}
