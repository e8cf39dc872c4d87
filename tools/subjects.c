// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "filter.h"
#include "mounts.h"
#include "subjects.h"

static void read_mounts_again(struct subjects *subjects)
{
	mounts_forget();
	filter_refresh(subjects->filter);
	subjects->mounts_fresh = true;
}

void subjects_open(struct subjects *subjects, struct filter *filter)
{
	subjects->filter = filter;
	subjects->mountinfo = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
	read_mounts_again(subjects);
}

void subjects_close(struct subjects *subjects)
{
	subjects_trim(subjects, 0);
	free(subjects->nameless);
	if (subjects->mountinfo >= 0)
		close(subjects->mountinfo);
}

void subjects_follow_mounts(struct subjects *subjects)
{
	struct pollfd change = { .fd = subjects->mountinfo, .events = POLLPRI };

	subjects->mounts_fresh = false;
	if (subjects->mountinfo < 0 || poll(&change, 1, 0))
		read_mounts_again(subjects);
}

/* Finds the subject, or makes it with @room bytes for a name. */
static struct subject *meet(struct subjects *subjects, enum subject_kind kind, uint64_t id,
			    size_t room)
{
	struct subject *subject = subjects_find(subjects, kind, id);

	if (!subject) {
		subject = xreallocarray(NULL, 1, sizeof(*subject) + room);
		*subject = (struct subject){ .id = id, .serial = ++subjects->serial };
		HASH_ADD_BYHASHVALUE(hh, subjects->of[kind], id, sizeof(id), hash_number(id), subject);
	}
	subject->recent = true;
	return subject;
}

/* Takes @name over. */
static void set_name(struct subject *subject, char *name)
{
	free(subject->name);
	subject->name = name;
	subject->bytes = sizeof(*subject) + strlen(name ?: "");
}

static void learn_task(struct subjects *subjects, const struct pct_task_record *record)
{
	struct subject *process = meet(subjects, SUBJECT_PROCESS, record->process, 0);

	process->pid = record->pid;
	set_name(process, xstrdup(record->comm));
	process->placement = filter_process(subjects->filter, process);
}

char *cgroup_text(const struct pct_cgroup_record *record)
{
	const char *mark = record->head.flags & PCT_CGROUP_REMOVED ? " (removed)" : "";

	return *record->name ? xasprintf("%s%s", record->name, mark) : NULL;
}

static void learn_cgroup(struct subjects *subjects, const struct pct_cgroup_record *record)
{
	struct subject *cgroup = meet(subjects, SUBJECT_CGROUP, record->id, 0);

	set_name(cgroup, cgroup_text(record));
	cgroup->placement = filter_cgroup(subjects->filter, record->name);
}

static char *find_path(struct subjects *subjects, const struct subject *file)
{
	const struct file_name name = {
		.dev = file->name_dev, .ino = file->ino, .name = file->raw_name,
		.flags = file->flags | PCT_RELATIVE,
	};
	char *inside = filter_path(subjects->filter, file);
	const struct mount *mount;

	if (inside)
		return inside;
	/* Nothing tells when the mounts of another namespace change. */
	if (!subjects->mounts_fresh && !(file->flags & (PCT_BDEV | PCT_PSEUDO))) {
		mount = mount_showing(file->name_dev, *file->raw_name ? file->raw_name : NULL);
		if (!mount || mount->pid)
			read_mounts_again(subjects);
	}
	return xstrdup(file_path(&name));
}

const char *subject_name(struct subjects *subjects, struct subject *subject)
{
	if (!subject->name && subject->raw_name && !file_is_nameless(subject))
		subject->name = find_path(subjects, subject);
	return subject->name;
}

static void name_changed(struct subjects *subjects, struct subject *file)
{
	free(file->name);
	file->name = NULL;
	file->placement = filter_file(subjects->filter, file);
	/* The path, if it is ever wanted, is about as long again. */
	subjects->file_bytes -= file->bytes;
	file->bytes = sizeof(*file) + 2 * strlen(file->raw_name);
	subjects->file_bytes += file->bytes;
}

static void free_raw_name(struct subject *subject)
{
	if (subject->raw_name != subject->first_name)
		free(subject->raw_name);
}

void subjects_rename(struct subjects *subjects, struct subject *file, uint32_t dev, const char *name,
		     uint16_t flags)
{
	free_raw_name(file);
	file->raw_name = xstrdup(name);
	file->name_dev = dev;
	file->flags = flags;
	name_changed(subjects, file);
}

/* The name that a task opened is the one that its user knows: an overlay's, say. */
static bool has_better_name(const struct pct_file_record *record, const struct subject *file)
{
	if (!*record->name)
		return false;
	if (file->flags & PCT_OPENED && !(record->head.flags & PCT_OPENED))
		return false;
	return record->name_dev != file->name_dev || strcmp(record->name, file->raw_name);
}

static void take_first_name(struct subjects *subjects, struct subject *file,
			    const struct pct_file_record *record)
{
	file->raw_name = memcpy(file->first_name, record->name, record->name_len + 1);
	file->name_dev = record->name_dev;
	file->flags = record->head.flags;
	name_changed(subjects, file);
	if (!file_is_nameless(file))
		return;
	subjects->nameless = grow(subjects->nameless, subjects->nr_nameless, &subjects->capacity,
				  sizeof(file));
	subjects->nameless[subjects->nr_nameless++] = file;
}

static void learn_file(struct subjects *subjects, const struct pct_file_record *record)
{
	struct subject *file = meet(subjects, SUBJECT_FILE, record->file, record->name_len + 1);

	file->inode_id = record->id;
	file->dev = record->dev;
	file->ino = record->ino;
	file->size = record->size;
	file->cached = record->nrpages * page_size();
	if (!file->raw_name) {
		take_first_name(subjects, file, record);
	} else if (has_better_name(record, file)) {
		subjects_rename(subjects, file, record->name_dev, record->name, record->head.flags);
	} else if ((record->head.flags ^ file->flags) & PCT_DELETED) {
		file->flags ^= PCT_DELETED;
		name_changed(subjects, file);
	}
	if (*record->name)
		file->flags |= record->head.flags & PCT_OPENED;
}

void subjects_learn(struct subjects *subjects, const struct pct_record *head)
{
	if (head->type == PCT_REC_TASK)
		learn_task(subjects, (const void *)head);
	else if (head->type == PCT_REC_CGROUP)
		learn_cgroup(subjects, (const void *)head);
	else if (head->type == PCT_REC_FILE)
		learn_file(subjects, (const void *)head);
}

static void drop(struct subjects *subjects, enum subject_kind kind, struct subject *subject)
{
	if (kind == SUBJECT_FILE)
		subjects->file_bytes -= subject->bytes;
	HASH_DEL(subjects->of[kind], subject);
	free_raw_name(subject);
	free(subject->charged_to);
	free(subject->name);
	free(subject);
}

/* A file that was seen since the last pass is passed over once. */
static void drop_files(struct subjects *subjects, size_t bytes_kept)
{
	struct subject *file, *next;

	HASH_ITER(hh, subjects->of[SUBJECT_FILE], file, next) {
		if (subjects->file_bytes <= bytes_kept)
			return;
		if (file->recent || file->holders)
			file->recent = false;
		else
			drop(subjects, SUBJECT_FILE, file);
	}
}

void subjects_trim(struct subjects *subjects, size_t file_bytes)
{
	struct subject *subject, *next;

	for (enum subject_kind kind = 0; kind < SUBJECT_FILE; kind++) {
		HASH_ITER(hh, subjects->of[kind], subject, next) {
			if (!subject->holders)
				drop(subjects, kind, subject);
		}
	}
	drop_files(subjects, file_bytes);
	drop_files(subjects, file_bytes);
	subjects->nr_nameless = 0;
}
