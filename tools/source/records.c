// SPDX-License-Identifier: GPL-2.0
#include "source/channel.h"

static bool name_fits(const struct pct_record *head, const char *name, uint64_t length)
{
	if (head->flags & PCT_ROOT_ID && length < PCT_ROOT_ID_LEN)
		return false;
	return length < (uint64_t)((const char *)head + head->size - name) && !name[length];
}

#define IS_NAMED(record) \
	(head->size > sizeof(record) && name_fits(head, (record).name, (record).name_len))

static bool is_valid(const struct pct_record *head)
{
	const union any_record *as = (const void *)head;

	switch (head->type) {
	case PCT_REC_INODE:
		return IS_NAMED(as->inode);
	case PCT_REC_FS:
		return IS_NAMED(as->fs) && memchr(as->fs.fstype, '\0', sizeof(as->fs.fstype));
	case PCT_REC_LAYER:
		return IS_NAMED(as->layer);
	case PCT_REC_CHARGE:
		return head->size >= sizeof(struct pct_charge_record);
	case PCT_REC_RANGE:
		return head->size >= sizeof(struct pct_range_record);
	case PCT_REC_CGROUP:
		return IS_NAMED(as->cgroup);
	case PCT_REC_TASK:
		return head->size >= sizeof(as->task) &&
		       memchr(as->task.comm, '\0', sizeof(as->task.comm));
	case PCT_REC_FILE:
		return IS_NAMED(as->file);
	case PCT_REC_LINK:
		return IS_NAMED(as->link);
	case PCT_REC_COUNTS:
		return head->size >= sizeof(as->counts) && as->counts.cause < PCT_NR_CAUSES;
	case PCT_REC_WAIT:
		return head->size >= sizeof(as->wait) && as->wait.cause &&
		       as->wait.cause < PCT_NR_WAITS;
	case PCT_REC_WOKEN:
		return head->size >= sizeof(struct pct_woken_record);
	default:
		return false;
	}
}

const struct pct_record *records_try_next(struct records *records)
{
	const struct pct_record *head = (const struct pct_record *)records->at;
	size_t left = records->end - records->at;

	if (left < sizeof(*head) || head->size > left || head->size % 8 || !is_valid(head))
		return NULL;
	records->at += head->size;
	return head;
}

__flatten const struct pct_record *records_next(struct records *records)
{
	const struct pct_record *head = records_try_next(records);

	if (!head && records->at != records->end)
		fail("the module sent a corrupt record; install the module and the tool from one build");
	return head;
}
