// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <sqlite3.h>

#include "source/recording/db.h"


struct page {
	uint64_t content[(RECORDING_PAGE_BYTES - CHECKSUM_BYTES) / 8];
	union {
		uint64_t checksum;	/* little-endian */
		uint32_t halves[2];
	};
	uint32_t balance[2];		/* see write_page() */
};

/* The methods of an open file: SQLite's own, with two of them replaced. */
struct methods {
	sqlite3_io_methods ours;
	const sqlite3_io_methods *theirs;
	bool has_checksums;
};

static sqlite3_vfs *unix_vfs;

static uint64_t checksum_of(struct page page)
{
	char *header = (char *)page.content;
	uint64_t sum = 0;

	/* Leave out what sqlite3's .backup changes: the journal mode, counters and its version. */
	if (!strncmp(header, "SQLite format 3", 16)) {
		memset(header + 18, 0, 2);
		memset(header + 24, 0, 4);
		memset(header + 92, 0, 8);
	}
	for (size_t i = 0; i < ARRAY_SIZE(page.content); i++)
		sum = fingerprint(sum, le64toh(page.content[i]));
	return htole64(sum);
}

bool page_checksum_matches(const void *bytes)
{
	struct page page;

	memcpy(&page, bytes, sizeof(page));
	return page.checksum == checksum_of(page);
}

static unsigned int be16_at(const uint8_t *bytes)
{
	return bytes[0] << 8 | bytes[1];
}

/*
 * For a page without a checksum. SQLite notices if the first sector of a B-tree page is zeroed, but
 * not the second. Rows fill a page from its end, so only a free block can leave that all zero.
 */
static bool has_lost_its_end(const uint8_t *page)
{
	static const uint8_t zeros[RECORDING_PAGE_BYTES / 2];
	const unsigned int block = be16_at(page + 1), rows = be16_at(page + 3);

	if (!memchr("\x02\x05\x0a\x0d", page[0], 4) || !rows ||
	    memcmp(page + sizeof(zeros), zeros, sizeof(zeros)))
		return false;
	for (unsigned int at = block, last = 0; at > last && at < sizeof(zeros);
	     last = at, at = be16_at(page + at)) {
		const unsigned int rest = RECORDING_PAGE_BYTES - at - be16_at(page + at + 2);

		if (!rest || rest == CHECKSUM_BYTES)
			return false;
	}
	return true;
}

static const struct methods *methods_of(const sqlite3_file *file)
{
	return (const struct methods *)file->pMethods;
}

/* SQLite reads and writes each page in one call, and nothing else has the size of a page. */
static int read_page(sqlite3_file *file, void *to, int size, sqlite3_int64 offset)
{
	const int result = methods_of(file)->theirs->xRead(file, to, size, offset);

	if (size != RECORDING_PAGE_BYTES || (result && result != SQLITE_IOERR_SHORT_READ))
		return result;
	/* SQLite reads some new pages before it writes them. They lie wholly past the end. */
	if (result && !memcmp(to, &(struct page){}, size))
		return result;
	if (!methods_of(file)->has_checksums)
		return result || has_lost_its_end(to) ? SQLITE_CORRUPT : SQLITE_OK;
	return page_checksum_matches(to) ? result : SQLITE_CORRUPT;
}

/*
 * Pages get their checksums in the log already, because any sqlite3 may move them from there to
 * the file. But SQLite has by now added the page to the log's own checksum, which the file format
 * defines for each pair of words as "s0 += x0 + s1; s1 += x1 + s0". The last two words of the
 * page cancel what our checksum adds to those sums, so that the log stays valid.
 */
static int write_page(sqlite3_file *file, const void *from, int size, sqlite3_int64 offset)
{
	struct page old, page;
	uint32_t s0, s1;

	if (size != RECORDING_PAGE_BYTES)
		return methods_of(file)->theirs->xWrite(file, from, size, offset);
	memcpy(&old, from, sizeof(old));
	page = old;
	page.checksum = checksum_of(old);
	s0 = page.halves[0] - old.halves[0];
	s1 = page.halves[1] - old.halves[1] + s0;
	page.balance[0] -= s0 + s1;
	page.balance[1] -= s1;
	return methods_of(file)->theirs->xWrite(file, &page, size, offset);
}

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *used)
{
	const bool has_pages = name && flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL);
	const bool has_checksums = has_pages && sqlite3_uri_boolean(name, "checksums", false);
	const bool is_reader = has_pages && sqlite3_uri_boolean(name, "readonly_shm", false);
	struct methods *methods = (void *)((char *)file + unix_vfs->szOsFile);
	int result;

	/* SQLite opens the log with O_CREAT even to read, which blocks on a frozen filesystem. */
	if (is_reader)
		flags = (flags & ~(SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE)) |
			SQLITE_OPEN_READONLY;
	vfs = has_pages && sqlite3_uri_boolean(name, "unlocked", false) ?
		      sqlite3_vfs_find("unix-none") : unix_vfs;
	result = vfs->xOpen(vfs, name, file, flags, used);
	if (result || (!has_checksums && !is_reader))
		return result;
	*methods = (struct methods){ *file->pMethods, file->pMethods, has_checksums };
	/* Version 3 adds mapped reads, which would bypass the check. */
	methods->ours.iVersion = MIN(methods->ours.iVersion, 2);
	methods->ours.xRead = read_page;
	methods->ours.xWrite = write_page;
	file->pMethods = &methods->ours;
	return SQLITE_OK;
}

static int keep_owner(int fd, uid_t user, gid_t group)
{
	return 0;
}

void vfs_register(bool only_reads)
{
	static sqlite3_vfs vfs;

	if (unix_vfs)
		return;
	unix_vfs = sqlite3_vfs_find("unix");
	/* As root, SQLite sets the owner of each log that it opens. That waits for a thaw too. */
	if (only_reads)
		unix_vfs->xSetSystemCall(unix_vfs, "fchown", (sqlite3_syscall_ptr)keep_owner);
	vfs = *unix_vfs;
	vfs.zName = "pagecachetop";
	vfs.szOsFile += sizeof(struct methods);
	vfs.xOpen = open_file;
	sqlite3_vfs_register(&vfs, true);
}
