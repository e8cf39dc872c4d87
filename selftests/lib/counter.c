// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "counter.h"
#include "module.h"
#include "util.h"

/* The most names of one file whose counts are added up. */
#define LINKS_MAX 8

int counter_try_start(struct counter *counter, uint32_t table_size)
{
	struct pct_start_request request = { .table_size = table_size };
	int status;
	pid_t pid;

	*counter = (struct counter){ .table_size = table_size };
	counter->fd = open(CHANNEL, O_RDWR | O_CLOEXEC);
	if (counter->fd < 0)
		return errno;
	/* The module does not count the process that starts a counter, so let a child do it. */
	pid = must(fork());
	if (!pid)
		_exit(ioctl(counter->fd, PCT_IOC_START, &request) ? errno : 0);
	must(waitpid(pid, &status, 0));
	if (status)
		close(counter->fd);
	return WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
}

void counter_start(struct counter *counter)
{
	errno = counter_try_start(counter, COUNTER_TABLE_BYTES);
	if (errno)
		die("cannot start counting: %m");
}

void counter_stop(struct counter *counter)
{
	must(close(counter->fd));
	free(counter->records);
}

void counter_flush(struct counter *counter)
{
	struct pct_flush_request request = { .size = 2ULL * counter->table_size };

	if (!counter->records)
		counter->records = malloc(request.size);
	request.buffer = (uintptr_t)counter->records;
	must(ioctl(counter->fd, PCT_IOC_FLUSH, &request));
	if (request.doubtful)
		die("the module reports that %llu counts may be wrong", request.doubtful);
	counter->used = request.used;
}

static void add(struct counts *sum, const struct pct_counts_record *row)
{
	sum->hits += row->counts[PCT_HITS];
	sum->readahead += row->counts[PCT_READAHEAD];
	sum->misses += row->counts[PCT_MISSES];
	sum->lookups = sum->hits + sum->readahead + sum->misses;
	sum->added += row->counts[PCT_ADDED];
	sum->dirtied += row->counts[PCT_DIRTIED];
	sum->refaulted += row->counts[PCT_REFAULTED];
	sum->removed += row->counts[PCT_REMOVED];
	sum->removed_by[row->cause] += row->counts[PCT_REMOVED];
	sum->wasted += row->counts[PCT_WASTED];
}

struct counts counter_find(const struct counter *counter, uint32_t dev, uint64_t ino)
{
	uint64_t offset, id = dev ? UINT64_MAX : 0, links[LINKS_MAX];
	const struct pct_record *head;
	struct counts sum = { .name = "" };
	size_t nr_links = 0;

	for (offset = 0; offset < counter->used; offset += head->size) {
		const struct pct_file_record *file = (void *)counter->records + offset;
		const struct pct_counts_record *row = (void *)file;
		const struct pct_link_record *link = (void *)file;

		head = &file->head;
		if (head->type == PCT_REC_FILE && file->dev == dev && file->ino == ino) {
			id = file->file;
			sum.cached = file->nrpages;
			sum.name = file->name;
		}
		if (head->type == PCT_REC_LINK && link->file == id && nr_links < LINKS_MAX)
			links[nr_links++] = link->link;
		for (size_t i = 0; head->type == PCT_REC_COUNTS && i <= nr_links; i++)
			if (row->file == (i < nr_links ? links[i] : id))
				add(&sum, row);
	}
	return sum;
}
