// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <sys/file.h>
#include <sys/statvfs.h>

#include "output/output.h"
#include "source/recording/db.h"

#define VERSION		2
#define APPLICATION	"PCTR"
#define USES_LOG	2
/* If the header is damaged, this many pages are searched for a valid checksum. */
#define FIRST_PAGES	16

static const char schema[] = {
#include "schema.h"
};

/* The start of any database. */
struct header {
	char magic[16];
	uint16_t page_size;
	uint8_t write_format;
	char before_version[41];
	uint32_t version;
	uint32_t vacuum;
	char application[4];
};

struct file_format {
	bool uses_log;
	/* Version 1 has none, nor has a file that another program has rewritten. */
	bool has_checksums;
};

enum part { DATABASE, LOG, LOG_INDEX, JOURNAL, NR_PARTS };

/* The recording that this process writes. */
static struct {
	struct db *db;
	/* Holds our lock. Closing it drops SQLite's locks too, so close the database first. */
	int fd;
	char *names[NR_PARTS];
	struct stat opened[NR_PARTS];
	bool is_provisional;	/* we created the file, and may still refuse to record */
} writer;

static int open_regular(const char *path, int flags, struct stat *st)
{
	const int fd = open(path, flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0600);

	if (fd < 0)
		fail("cannot open '%s': %s%s", path, strerror(errno),
		     errno == EACCES ? "; run this with sudo" : "");
	if (fstat(fd, st) || !S_ISREG(st->st_mode))
		fail("'%s' cannot be a recording: it is not a regular file", path);
	return fd;
}

/* Reads the header directly, because SQLite may modify a file that it opens. */
static struct file_format read_format(int fd, const char *path)
{
	char pages[FIRST_PAGES][RECORDING_PAGE_BYTES] = {};
	struct header header;

	if (pread(fd, pages, sizeof(pages), 0) < 0)
		fail("cannot read '%s': %s", path, strerror(errno));
	memcpy(&header, pages, sizeof(header));
	if (strncmp(header.magic, "SQLite format 3", sizeof(header.magic)) ||
	    memcmp(header.application, APPLICATION, sizeof(header.application)) ||
	    !header.version) {
		for (size_t i = 1; i < FIRST_PAGES; i++)
			if (page_checksum_matches(pages[i]))
				return (struct file_format){ .has_checksums = true };
		fail("'%s' is not a recording of pagecachetop, and is left as it is", path);
	}
	if (be32toh(header.version) > VERSION)
		fail("'%s' is a recording of version %u, and newer than this tool, %s %d; upgrade",
		     path, be32toh(header.version), "which knows up to version", VERSION);
	return (struct file_format){
		.uses_log = header.write_format == USES_LOG,
		.has_checksums = page_checksum_matches(pages[0]),
	};
}

/* SQLite puts these files beside a symlink's target. The caller frees the name. */
static char *name_of(const char *path, enum part part)
{
	char *real __autofree = realpath(path, NULL);
	static const char *const endings[NR_PARTS] = { "", "-wal", "-shm", "-journal" };

	return xasprintf("%s%s", real ?: path, endings[part]);
}

void recording_read(struct db *db, const char *path)
{
	char *log __autofree = name_of(path, LOG), *index __autofree = name_of(path, LOG_INDEX);
	char *options __autofree = NULL;
	struct stat st;
	const int fd = open_regular(path, O_RDONLY, &st);
	bool lacks_log, lacks_index;
	struct file_format format;

	if (!st.st_size)
		fail("'%s' holds no interval yet", path);
	format = read_format(fd, path);
	close(fd);
	/* A running recorder has both files, so a recording that lacks one is a copy. */
	lacks_log = format.uses_log && access(log, F_OK);
	lacks_index = format.uses_log && !lacks_log && access(index, F_OK);
	options = xasprintf("mode=ro&readonly_shm=1&checksums=%d&immutable=%d&unlocked=%d",
			    format.has_checksums, lacks_log, lacks_index);
	vfs_register(true);
	db_open(db, path, options);
	db_exec(db, "PRAGMA locking_mode = %s; PRAGMA cell_size_check = %d",
		lacks_index ? "EXCLUSIVE" : "NORMAL", !format.has_checksums);
	db_exec(db, "PRAGMA temp_store = MEMORY; SELECT id FROM intervals LIMIT 1");
	if (db->error)
		fail("cannot read '%s': %s", path, db->why);
	db->keeps_errors = false;
}

static void hold(int fd)
{
	writer.fd = fd;
	helper_exclude_fd(fd);
}

/* Errors other than ENOENT are inconclusive; the next write reports them. */
static bool is_gone(const char *name, const struct stat *opened)
{
	struct stat st;

	if (stat(name, &st))
		return errno == ENOENT;
	return st.st_dev != opened->st_dev || st.st_ino != opened->st_ino;
}

/* Returns the size of the file. */
static off_t lock_file(const char *path)
{
	const bool is_new = access(path, F_OK);
	struct stat st;
	int error;

	hold(open_regular(path, O_RDWR | O_CREAT, &st));
	error = flock(writer.fd, LOCK_EX | LOCK_NB) ? errno : 0;
	/* It is gone if another recorder has just replaced it. */
	if (error == EWOULDBLOCK || is_gone(path, &st))
		fail("another recorder is writing '%s'; stop it, or give another file", path);
	for (enum part part = 0; part < NR_PARTS; part++) {
		free(writer.names[part]);
		writer.names[part] = name_of(path, part);
	}
	writer.is_provisional = is_new;
	if (error)
		fail("cannot lock '%s': %s", path, strerror(error));
	return st.st_size;
}

/*
 * Atomically replaces the locked file with a copy of @source that has checksums, and closes
 * @source. On error, nothing is changed.
 */
static bool replace_file(const char *path, struct db *source)
{
	struct output out;
	struct db copy;
	int fd;

	output_open(&out, path, -1);
	if (!out.temporary)
		fail("cannot record to '%s'; give the file by its own name", path);
	db_copy(source, out.temporary);
	/*
	 * The first page's checksum covers this number, so that a table or index that a user adds
	 * is not taken for damage. A copy by .backup starts again at 1.
	 */
	db_open(&copy, out.temporary, "mode=rw&checksums=1");
	db_exec(&copy, "PRAGMA journal_mode = OFF; PRAGMA schema_version = 1");
	db_close(&copy);
	if (copy.error)
		db_refuse(source, copy.why);
	fd = fcntl(out.fd, F_DUPFD_CLOEXEC, 0);
	if (fd < 0 || flock(fd, LOCK_EX) || fsync(fd))
		db_refuse(source, strerror(errno));
	if (source->error) {
		close(fd);
		output_discard(&out);
		return false;
	}
	db_close(source);
	/* SQLite would apply the log of an old or deleted file to the new one. */
	for (enum part part = LOG; part < NR_PARTS; part++)
		unlink(writer.names[part]);
	output_close(&out);
	close_excluded_fd(writer.fd);
	hold(fd);
	return true;
}

static void create_tables(const char *path)
{
	struct db empty;

	fchmod(writer.fd, 0600);
	db_open(&empty, path, "mode=memory");
	db_exec(&empty, "%s", schema);
	if (!replace_file(path, &empty))
		fail("cannot record to '%s': %s", path, empty.why);
}

/* Reads the pages that every replay needs from the file, and not from SQLite's cache. */
static void probe(struct db *db)
{
	struct query *query;

	db_exec(db, "PRAGMA shrink_memory; SELECT min(time) FROM intervals");
	query = db_query(db, "SELECT name, type = 'table', sql FROM sqlite_master", NO_VALUES);
	while (query_next(query)) {
		char *name = query_text(query, 0);

		if (query_count(query, 1) && !strchr(name, '"'))
			db_exec(db, "SELECT * FROM \"%s\" LIMIT 1", name);
		free(name);
	}
}

static void open_database(struct db *db, const char *path, struct file_format format)
{
	uint64_t page;

	db_open(db, path, format.has_checksums ? "mode=rw&checksums=1" : "mode=rw");
	probe(db);
	/* Checksums must not be put on pages that are damaged already. */
	if (!format.has_checksums)
		db_check_structure(db);
	page = db_run(db, "SELECT page_size FROM chapters LIMIT 1", NO_VALUES);
	if (page != UNKNOWN && page != page_size())
		fail("'%s' was recorded with pages of %" PRIu64 " bytes; give another file", path,
		     page);
	/* Switching to WAL writes one page. A journal file could block read-only users. */
	if (!format.uses_log)
		db_exec(db, "PRAGMA journal_mode = MEMORY; PRAGMA journal_mode = WAL");
	db_exec(db,
		"PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 0; PRAGMA secure_delete = FAST; %s",
		"PRAGMA cache_size = -512; SELECT id FROM intervals LIMIT 1");
	if (!has_column(db, "needs", "n"))
		db_exec(db, "BEGIN IMMEDIATE; %s COMMIT", strstr(schema, "-- Version 1 ends"));
	if (!has_column(db, "paths", "label"))
		db_exec(db, "ALTER TABLE paths ADD COLUMN label");
	tables_upgrade(db);
}

/* The copy must not fill the disk. Without it, the recorder goes on and tries at its next start. */
static void add_checksums(struct db *db, off_t size)
{
	const char *path = db->path;
	struct statvfs disk;

	if (!fstatvfs(writer.fd, &disk) && disk.f_blocks &&
	    disk.f_bavail * disk.f_frsize / 2 < (uint64_t)size)
		db_refuse(db, "that needs free space of twice its size");
	if (!db->error && replace_file(path, db)) {
		open_database(db, path, read_format(writer.fd, path));
		return;
	}
	note("cannot add checksums to '%s': %s; the recording goes on without them", path, db->why);
	db->error = 0;
}

/* Gives the damaged file the first free name of FILE.damaged.N. */
static bool set_aside(struct db *db)
{
	char *aside __autofree = NULL, *log __autofree = NULL;
	unsigned int n = 0;
	bool is_moved;

	do {
		free(aside);
		aside = xasprintf("%s.damaged.%u", writer.names[DATABASE], ++n);
	} while (!access(aside, F_OK));
	log = name_of(aside, LOG);
	is_moved = !rename(writer.names[DATABASE], aside);
	if (is_moved) {
		rename(writer.names[LOG], log);
		note("'%s' is damaged, and is kept as '%s'; the recording goes on in a new file",
		     db->path, aside);
	} else {
		snprintf(db->why, sizeof(db->why), "it is damaged, and cannot be renamed: %s",
			 strerror(errno));
	}
	return is_moved;
}

/* If the file was moved, SQLite keeps its log: the name may belong to a new file by now. */
static void release(struct db *db)
{
	db_close(db);
	close_excluded_fd(writer.fd);
	writer.fd = -1;
}

static void open_file(struct db *db, const char *path)
{
	const off_t size = lock_file(path);
	struct file_format format;

	if (!size)
		create_tables(path);
	format = read_format(writer.fd, path);
	open_database(db, path, format);
	if (size && db->is_damaged && set_aside(db)) {
		release(db);
		open_file(db, path);
		return;
	}
	if (!db->error && !format.has_checksums)
		add_checksums(db, size);
	db_exec(db, "PRAGMA cache_spill = OFF");
	if (db->error)
		fail("cannot record to '%s': %s", path, db->why);
	for (enum part part = 0; part < JOURNAL; part++)
		stat(writer.names[part], &writer.opened[part]);
}

/* Runs at exit. Closing the database removes its log. */
static void clean_up_at_exit(void)
{
	if (in_helper())
		return;
	db_close(writer.db);
	for (enum part part = NR_PARTS; writer.is_provisional && part--;)
		unlink(writer.names[part]);
}

void recording_write(struct db *db, const char *path)
{
	writer.db = db;
	atexit(clean_up_at_exit);
	vfs_register(false);
	open_file(db, path);
}

bool recording_reopen_if_lost(struct db *db)
{
	const char *path = db->path;

	writer.is_provisional = false;
	if (is_gone(path, &writer.opened[DATABASE])) {
		note("'%s' was removed or replaced; the recording goes on in a new file", path);
		/* If it was only renamed, it should hold all that was written. */
		db_checkpoint(db, 0);
	} else if (is_gone(writer.names[LOG], &writer.opened[LOG]) ||
		   is_gone(writer.names[LOG_INDEX], &writer.opened[LOG_INDEX])) {
		note("the -wal or -shm file of '%s' was removed; opening the recording again",
		     path);
	} else {
		db->error = 0;
		probe(db);
		if (!db->is_damaged || !set_aside(db))
			return false;
	}
	release(db);
	open_file(db, path);
	writer.is_provisional = false;
	return true;
}

void recording_close(struct db *db)
{
	db->error = 0;
	/* Leave WAL mode, unless a reader has the file open. */
	if (!is_gone(db->path, &writer.opened[DATABASE]))
		db_exec(db, "PRAGMA busy_timeout = 0; PRAGMA journal_mode = MEMORY");
	release(db);
}
