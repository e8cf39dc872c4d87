// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"
#include "history/recording.h"
#include "report/output.h"
#include "sys/errand.h"

#define VERSION		1
#define APPLICATION	"PCTR"
#define USES_LOG	2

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

static int open_regular(const char *path, int flags, struct stat *st)
{
	const int fd = open(path, flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0600);

	if (fd < 0)
		fail("cannot open %s: %s%s", path, strerror(errno),
		     errno == EACCES ? "; run this with sudo" : "");
	if (fstat(fd, st) || !S_ISREG(st->st_mode))
		fail("%s is not a regular file, as a recording is", path);
	return fd;
}

/* By hand, as SQLite would recover or mark what it opens. */
static struct header read_header(int fd, const char *path)
{
	struct header header = {};

	if (pread(fd, &header, sizeof(header), 0) < 0)
		fail("cannot read %s: %s", path, strerror(errno));
	if (strncmp(header.magic, "SQLite format 3", sizeof(header.magic)) ||
	    memcmp(header.application, APPLICATION, sizeof(header.application)) || !header.version)
		fail("%s is not a recording of pagecachetop, and is left as it is", path);
	if (be32toh(header.version) > VERSION)
		fail("%s is a recording of version %u, and newer than this tool, %s %d; upgrade",
		     path, be32toh(header.version), "which knows up to version", VERSION);
	return header;
}

/* SQLite keeps these beside the file itself, and not beside a link to it. The caller frees it. */
static char *companion(const char *path, const char *ending)
{
	char *real = realpath(path, NULL), *name = xasprintf("%s%s", real ?: path, ending);

	free(real);
	return name;
}

static bool try_reading(struct db *db, const char *path, const char *options, const char *pragmas)
{
	db_open(db, path, options);
	db_exec(db, "%s SELECT id FROM intervals LIMIT 1", pragmas);
	if (db->error)
		db_close(db);
	return !db->error;
}

void recording_read(struct db *db, const char *path)
{
	char *log = companion(path, "-wal"), *index = companion(path, "-shm");
	struct stat st;
	const int fd = open_regular(path, O_RDONLY, &st);
	bool is_copy, is_open;

	if (!st.st_size)
		fail("%s holds no interval yet", path);
	/* A recorder keeps both for as long as it runs. */
	is_copy = read_header(fd, path).write_format == USES_LOG &&
		  (access(log, F_OK) || access(index, F_OK));
	close(fd);
	if (!is_copy)
		is_open = try_reading(db, path, "mode=ro", "");
	else if (access(log, F_OK))
		is_open = try_reading(db, path, "mode=ro&immutable=1", "");
	else
		is_open = try_reading(db, path, "mode=ro&vfs=unix-none",
				      "PRAGMA locking_mode = EXCLUSIVE;");
	if (!is_open)
		fail("cannot read %s: %s", path, db->why);
	db->keeps_errors = false;
	free(index);
	free(log);
}

/* At once, so that no crash leaves half of it. */
static void lay_out(const char *path, int fd)
{
	static const char *const endings[] = { "-wal", "-shm", "-journal" };
	struct output out;
	struct db db;

	/* Those of a file that was deleted would be taken for this one's. */
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		char *name = companion(path, endings[i]);

		unlink(name);
		free(name);
	}
	fchmod(fd, 0600);
	output_open(&out, path, -1);
	if (!out.temporary)
		fail("cannot record to %s; give the file by its own name", path);
	db_open(&db, out.temporary, "mode=rw");
	db_exec(&db, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; %s", schema);
	db_close(&db);
	if (db.error) {
		unlink(out.temporary);
		fail("cannot record to %s: %s", path, db.why);
	}
	output_close(&out);
}

static int open_locked(const char *path, struct stat *st)
{
	const int fd = open_regular(path, O_RDWR | O_CREAT, st);

	if (!flock(fd, LOCK_EX | LOCK_NB))
		return fd;
	if (errno == EWOULDBLOCK)
		fail("another recorder is writing %s; end that, or give another file", path);
	fail("cannot lock %s: %s", path, strerror(errno));
}

void recording_write(struct db *db, const char *path)
{
	struct stat st;
	/* Never closed, as that would end SQLite's own locks too. */
	int fd = open_locked(path, &st);
	bool uses_log;

	if (!st.st_size) {
		lay_out(path, fd);
		fd = open_locked(path, &st);
	}
	errand_withhold_lock(fd);
	uses_log = read_header(fd, path).write_format == USES_LOG;
	db_open(db, path, "mode=rw");
	/*
	 * The change to a log is of one sector, and needs no journal that a reader could not
	 * recover.
	 */
	if (!uses_log)
		db_exec(db, "PRAGMA journal_mode = MEMORY; PRAGMA journal_mode = WAL");
	db_exec(db,
		"PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 0; PRAGMA cache_spill = OFF; %s",
		"PRAGMA cache_size = -512; PRAGMA secure_delete = FAST; SELECT id FROM intervals LIMIT 1");
	if (db->error)
		fail("cannot record to %s: %s", path, db->why);
}

void recording_close(struct db *db)
{
	db->error = 0;
	/* With a reader about, it stays as it is. */
	db_exec(db, "PRAGMA busy_timeout = 0; PRAGMA journal_mode = MEMORY");
	db_close(db);
}
