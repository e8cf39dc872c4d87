// SPDX-License-Identifier: GPL-2.0
/* Asks the module about one file, and reads the records that follow a file's own in any walk. */
#include <linux/kernel-page-flags.h>

#include "source/channel.h"

/* The records were checked when they were first read, and a head of another type ends them. */
const void *details_next(const struct pct_record **cursor, enum pct_record_type type)
{
	while (*cursor && is_detail(*cursor)) {
		const struct pct_record *head = *cursor;

		*cursor = record_after(head);
		if (head->type == type)
			return head;
	}
	return NULL;
}

bool details_next_run(const struct pct_record **cursor, struct page_run *run)
{
	const struct pct_range_record *range = details_next(cursor, PCT_REC_RANGE);
	const uint64_t kpf = range ? range->kpf : 0;
	/* A page of tmpfs is never dirty: it has nowhere to be written to. */
	const bool is_dirty = kpf & BIT(KPF_DIRTY) && !(kpf & BIT(KPF_SWAPBACKED));

	if (!range)
		return false;
	*run = (struct page_run){
		.pages = { range->index, range->index + range->len },
		.cgroup = range->cgroup,
		.state = (is_dirty ? PAGE_DIRTY : 0) |
			 (kpf & BIT(KPF_WRITEBACK) ? PAGE_WRITEBACK : 0) |
			 (kpf & BIT(KPF_MMAP) ? PAGE_MAPPED : 0) |
			 (kpf & BIT(KPF_UNEVICTABLE) ? PAGE_LOCKED : 0) |
			 (kpf >> PCT_KPF_ACTIVE_FILE ? PAGE_ACTIVE : 0),
		.is_uptodate = kpf & BIT(KPF_UPTODATE),
	};
	return true;
}

uint64_t details_main_cgroup(const struct pct_record *details,
			     bool (*counts)(uint64_t cgroup, const void *data), const void *data)
{
	struct hashmap sums = HASHMAP_OF(uint64_t);
	const struct pct_charge_record *charge;
	uint64_t cgroup = 0, most = 0;

	while ((charge = details_next(&details, PCT_REC_CHARGE))) {
		uint64_t *pages = hashmap_get(&sums, charge->cgroup);

		*pages += charge->nrpages;
		if (*pages > most && (!counts || counts(charge->cgroup, data))) {
			most = *pages;
			cgroup = charge->cgroup;
		}
	}
	hashmap_clear(&sums);
	return cgroup;
}

char *cgroup_record_name(const struct pct_cgroup_record *record)
{
	const char *suffix = record->head.flags & PCT_CGROUP_REMOVED ? CGROUP_REMOVED : "";

	return *record->name ? xasprintf("%s%s", record->name, suffix) : NULL;
}

static const struct pct_cgroup_record *find_cgroup(const struct probe *probe, uint64_t id)
{
	const struct pct_record *cursor = probe->details;
	const struct pct_cgroup_record *cgroup;

	do
		cgroup = id ? details_next(&cursor, PCT_REC_CGROUP) : NULL;
	while (cgroup && cgroup->id != id);
	return cgroup;
}

const char *probe_cgroup_name(const struct probe *probe, uint64_t id)
{
	const struct pct_cgroup_record *cgroup = find_cgroup(probe, id);

	return cgroup ? cgroup->name : "";
}

char *probe_charged_to(const struct probe *probe)
{
	const struct pct_cgroup_record *cgroup =
		find_cgroup(probe, details_main_cgroup(probe->details, NULL, NULL));

	return cgroup ? cgroup_record_name(cgroup) : NULL;
}

static void take_record(struct probe *probe, const struct pct_record *head)
{
	const struct pct_inode_record *inode = (const void *)head;
	const struct pct_charge_record *charge = (const void *)head;

	if (head->type == PCT_REC_FS && !probe->fs) {
		probe->fs = (const void *)head;
	} else if (head->type == PCT_REC_INODE && !probe->details) {
		*probe = (struct probe){
			.id = inode->id, .ino = inode->ino, .dev = inode->dev, .size = inode->size,
			.flags = head->flags, .name = inode->name, .fs = probe->fs,
			.pages = { .cached = inode->nrpages, .past_end = inode->beyond },
			.details = record_after(head),
		};
	} else if (head->type == PCT_REC_CHARGE) {
		probe->pages.dirty += charge->dirty;
		probe->pages.writeback += charge->writeback;
		probe->pages.mapped += charge->mapped;
		probe->pages.evicted += charge->evicted;
	}
	if (probe->details && (const char *)head >= (const char *)probe->details)
		probe->details_size += head->size;
}

static bool ask(const struct channel *channel, struct walk *walk, enum pct_scope scope, int fd,
		unsigned int flags, struct probe *probe)
{
	const struct pct_record *head;
	struct records records;

	*probe = (struct probe){ .error = channel_walk(channel, walk, scope, flags, fd, "") };
	for (records = walk_records(walk); (head = records_next(&records));)
		take_record(probe, head);
	return probe->details;
}

bool probe_file(const struct channel *channel, int fd, unsigned int flags, struct probe *probe)
{
	static struct walk walk;

	return ask(channel, &walk, PCT_SCOPE_FILE, fd, flags | PCT_WALK_NO_NAMES, probe);
}

bool probe_name(const struct channel *channel, int fd, struct probe *probe)
{
	static struct walk walk;

	return ask(channel, &walk, PCT_SCOPE_NAME, fd, PCT_WALK_FILE_IDS, probe);
}

/* Closes @fd, which may be a negative errno instead. */
static bool probe_and_close(const struct channel *channel, int fd, unsigned int flags,
			    struct probe *probe)
{
	*probe = (struct probe){ .error = MIN(fd, 0) };
	if (fd < 0)
		return false;
	probe_file(channel, fd, flags, probe);
	close(fd);
	return probe->details;
}

bool probe_at(const struct channel *channel, int dirfd, const char *name, unsigned int flags,
	      struct probe *probe)
{
	const int fd = openat(dirfd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	return probe_and_close(channel, fd < 0 ? -errno : fd, flags, probe);
}

bool probe_path(const struct channel *channel, const char *path, uint64_t stall_key,
		unsigned int flags, struct probe *probe)
{
	return probe_and_close(channel, lookup_path(path, stall_key), flags | PCT_WALK_IN_USE,
			       probe);
}

void warn_if_passthrough(const struct pct_fs_record *fs, const char *what)
{
	if (fs && (fs->head.flags & (PCT_FS_PASSTHROUGH | PCT_FS_LAYER)) == PCT_FS_PASSTHROUGH)
		incomplete("pages of %s may be missing: %s %u:%u can use passthrough, %s", what,
			   fs->fstype, KDEV_MAJOR(fs->dev), KDEV_MINOR(fs->dev),
			   "and its pages then belong to the backing files; list those instead");
}
