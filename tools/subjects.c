// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "filter.h"
#include "mounts.h"
#include "subjects.h"

struct subject *subjects_find(const struct subjects *subjects, enum subject_kind kind, uint64_t id)
{
	struct subject *subject;

	HASH_FIND(hh, subjects->of[kind], &id, sizeof(id), subject);
	return subject;
}

/* Finds or makes the subject, and puts it last in line for being dropped. */
static struct subject *meet(struct subjects *subjects, enum subject_kind kind, uint64_t id)
{
	struct subject *subject = subjects_find(subjects, kind, id);

	if (subject) {
		HASH_DEL(subjects->of[kind], subject);
	} else {
		subject = xcalloc(1, sizeof(*subject));
		subject->id = id;
	}
	HASH_ADD(hh, subjects->of[kind], id, sizeof(id), subject);
	return subject;
}

/* Takes @name over. */
static void set_name(struct subject *subject, char *name)
{
	free(subject->name);
	subject->name = name;
	subject->bytes = sizeof(*subject) + strlen(name ?: "") + strlen(subject->raw_name ?: "");
}

static void learn_task(struct subjects *subjects, const struct pct_task_record *record)
{
	struct subject *process = meet(subjects, SUBJECT_PROCESS, record->process);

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
	struct subject *cgroup = meet(subjects, SUBJECT_CGROUP, record->id);

	set_name(cgroup, cgroup_text(record));
	cgroup->placement = filter_cgroup(subjects->filter, record->name);
}

static void name_file(struct subjects *subjects, struct subject *file)
{
	const struct file_name name = {
		.dev = file->name_dev, .ino = file->ino, .name = file->raw_name,
		.flags = file->flags | PCT_RELATIVE,
	};
	const char *path;
	char *inside;

	/* Only a new name is worth reading the mount tables again. */
	if (!subjects->mounts_fresh) {
		mounts_forget();
		filter_refresh(subjects->filter);
		subjects->mounts_fresh = true;
	}
	file->placement = filter_file(subjects->filter, file, &inside);
	path = inside ? NULL : file_path(&name);
	subjects->file_bytes -= file->bytes;
	set_name(file, path ? xstrdup(path) : inside);
	subjects->file_bytes += file->bytes;
}

void subjects_rename(struct subjects *subjects, struct subject *file, uint32_t dev, const char *name,
		     uint16_t flags)
{
	free(file->raw_name);
	file->raw_name = xstrdup(name);
	file->name_dev = dev;
	file->flags = flags;
	name_file(subjects, file);
}

/* The name that a task opened is the one that its user knows: an overlay's, say. */
static bool has_better_name(const struct pct_file_record *record, const struct subject *file)
{
	if (!file->raw_name)
		return true;
	if (!*record->name)
		return false;
	if (file->flags & PCT_OPENED && !(record->head.flags & PCT_OPENED))
		return false;
	return record->name_dev != file->name_dev || strcmp(record->name, file->raw_name);
}

static void learn_file(struct subjects *subjects, const struct pct_file_record *record)
{
	struct subject *file = meet(subjects, SUBJECT_FILE, record->file);

	file->inode_id = record->id;
	file->dev = record->dev;
	file->ino = record->ino;
	file->size = record->size;
	file->nrpages = record->nrpages;
	if (has_better_name(record, file)) {
		subjects_rename(subjects, file, record->name_dev, record->name, record->head.flags);
		if (!file->name) {
			subjects->nameless = grow(subjects->nameless, subjects->nr_nameless,
						  &subjects->capacity, sizeof(file));
			subjects->nameless[subjects->nr_nameless++] = file;
		}
	} else if ((record->head.flags ^ file->flags) & PCT_DELETED) {
		file->flags ^= PCT_DELETED;
		name_file(subjects, file);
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

void subjects_trim(struct subjects *subjects, size_t file_bytes)
{
	struct subject *subject, *next;

	for (enum subject_kind kind = 0; kind < NR_SUBJECT_KINDS; kind++) {
		HASH_ITER(hh, subjects->of[kind], subject, next) {
			if (kind == SUBJECT_FILE && subjects->file_bytes <= file_bytes)
				break;
			if (subject->holders)
				continue;
			if (kind == SUBJECT_FILE)
				subjects->file_bytes -= subject->bytes;
			HASH_DEL(subjects->of[kind], subject);
			free(subject->charged_to);
			free(subject->raw_name);
			free(subject->name);
			free(subject);
		}
	}
	subjects->mounts_fresh = false;
	subjects->nr_nameless = 0;
}
