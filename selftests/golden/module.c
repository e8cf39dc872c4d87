// SPDX-License-Identifier: GPL-2.0
/*
 * With $GOLDEN_ROOT, stands in for the module, and answers from the file "answers"
 * there. With $GOLDEN_RECORD, adds the real module's answers to that file.
 */
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "../../module/protocol.h"
#include "answers.h"

#define SPARING_FLAGS	(PCT_WALK_NO_NAMES | PCT_WALK_TOTALS | PCT_WALK_FEW_IDS | \
			 PCT_WALK_FEW_UNPLACED | PCT_WALK_LAYERS)

/* The line before an answer. The caller frees it. */
static char *heading(const struct pct_walk_request *walk)
{
	static const char *const scopes[] = {
		[PCT_SCOPE_PATH] = "path", [PCT_SCOPE_FILE] = "file",
		[PCT_SCOPE_MACHINE] = "machine", [PCT_SCOPE_NAME] = "name",
	};
	char link[32], path[PATH_MAX] = "", *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	snprintf(link, sizeof(link), "/proc/self/fd/%d", walk ? walk->fd : -1);
	fprintf(out, "# %s", walk ? scopes[walk->scope] : "flush");
	if (readlink(link, path, sizeof(path) - 1) > 0) {
		fputc(' ', out);
		print_text(out, path);
	}
	fputc('\n', out);
	fclose(out);
	return text;
}

/* Gives the answer that comes after @skip others of its kind. */
static bool replay(const struct pct_walk_request *walk, unsigned int skip, __u64 buffer, __u64 *used)
{
	char *wanted = heading(walk), *line = NULL;
	FILE *in = fopen("/answers", "re");
	size_t capacity = 0;
	bool found = false;

	while (!found && getline(&line, &capacity, in) > 0)
		found = !strcmp(line, wanted) && !skip--;
	*used = found ? answer_scan(in, (void *)(uintptr_t)buffer) : 0;
	fclose(in);
	free(wanted);
	free(line);
	return found;
}

static int replay_walk(struct pct_walk_request *walk)
{
	const char *at = (const char *)(uintptr_t)walk->buffer, *end;

	errno = ENOENT;
	if (!replay(walk, 0, walk->buffer, &walk->used))
		return -1;
	for (end = at + walk->used; at < end; at += ((const struct pct_record *)at)->size) {
		const struct pct_inode_record *inode = (const void *)at;

		if (inode->head.type == PCT_REC_INODE)
			*(inode->head.flags & PCT_UNPLACED ? &walk->unplaced_pages : &walk->nrpages) +=
				inode->nrpages;
	}
	return 0;
}

/* Each line "# loop CGROUP FILE PAGES PASSES" of the answers stands for whole reads of a file. */
static void replay_loops(struct pct_flush_request *flush)
{
	struct pct_sample *samples = (void *)(uintptr_t)flush->samples;
	unsigned int cgroup, file, pages, passes;
	FILE *in = fopen("/answers", "re");
	size_t capacity = 0;
	char *line = NULL;

	while (getline(&line, &capacity, in) > 0) {
		if (sscanf(line, "# loop %u %u %u %u", &cgroup, &file, &pages, &passes) != 4)
			continue;
		for (unsigned int done = 0; done < pages * passes; done += PCT_CHUNK_PAGES)
			samples[flush->nr_samples++] = (struct pct_sample){
				.file = file, .name = file, .index = done % pages, .kind = PCT_ACCESS_READ,
				.nr = PCT_CHUNK_PAGES, .extent = PCT_CHUNK_PAGES,
				.flags = PCT_SAMPLE_SEQUENTIAL, .cgroup = cgroup,
			};
	}
	fclose(in);
	free(line);
}

static uint64_t nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* Its clock starts with the counting, and so do the times in the answers. */
static int pretend(unsigned long request, void *data)
{
	static uint64_t start;
	struct pct_flush_request *flush = data;
	static unsigned int flushes;

	if (request == PCT_IOC_WALK)
		return replay_walk(data);
	if (request == PCT_IOC_HELLO)
		*(struct pct_hello *)data = (struct pct_hello){ PCT_PROTOCOL, PCT_VERSION };
	if (request == PCT_IOC_START)
		start = nanoseconds();
	if (request == PCT_IOC_FLUSH) {
		if (flush->samples && !flushes)
			replay_loops(flush);
		replay(NULL, flushes++, flush->buffer, &flush->used);
		flush->time = nanoseconds() - start;
	}
	return 0;
}

/* One answer must serve every question, so it has all that can be asked for. */
static int record(int fd, unsigned long request, void *data)
{
	struct pct_walk_request *walk = request == PCT_IOC_WALK ? data : NULL;
	struct pct_flush_request *flush = data;
	char *text;
	FILE *out;

	if (walk)
		walk->flags = (walk->flags & ~SPARING_FLAGS) | PCT_WALK_ENDS | PCT_WALK_CHARGES |
			      PCT_WALK_FILE_IDS |
			      (walk->scope == PCT_SCOPE_FILE ? PCT_WALK_RANGES : 0);
	if (request == PCT_IOC_START)
		((struct pct_start_request *)data)->flags &= ~PCT_START_NO_FILES;
	if (syscall(SYS_ioctl, fd, request, data))
		return -1;
	if (!walk && request != PCT_IOC_FLUSH)
		return 0;
	text = heading(walk);
	out = fopen(getenv("GOLDEN_RECORD"), "ae");
	fputs(text, out);
	answer_print(out, (void *)(uintptr_t)(walk ? walk->buffer : flush->buffer),
		     walk ? walk->used : flush->used);
	fputc('\n', out);
	free(text);
	return fclose(out);
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list args;
	void *data;

	va_start(args, request);
	data = va_arg(args, void *);
	va_end(args);
	if (_IOC_TYPE(request) != _IOC_TYPE(PCT_IOC_HELLO))
		return syscall(SYS_ioctl, fd, request, data);
	return getenv("GOLDEN_ROOT") ? pretend(request, data) : record(fd, request, data);
}
