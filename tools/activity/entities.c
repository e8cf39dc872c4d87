// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "activity/entities.h"
#include "activity/filter.h"
#include "sys/mounts.h"

static void read_mounts_again(struct subjects *subjects)
{
	mounts_forget();
	subjects->mounts_fresh = true;
}

void subjects_open(struct subjects *subjects, struct filter *filter)
{
	subjects->filter = filter;
	subjects->mountinfo = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
	if (subjects->mountinfo < 0)
		fail_if_out_of_descriptors(errno);
	subjects->mounts_changed = true;
}

void subjects_close(struct subjects *subjects)
{
	/* A link must go before its base can. */
	subjects_trim(subjects, 0);
	subjects_trim(subjects, 0);
	free(subjects->nameless);
	if (subjects->mountinfo >= 0)
		close(subjects->mountinfo);
}

const char *subjects_follow_mounts(struct subjects *subjects, const struct channel *channel)
{
	struct pollfd change = { .fd = subjects->mountinfo, .events = POLLPRI };
	bool changed = poll(&change, 1, 0) || subjects->mounts_changed || subjects->mountinfo < 0;
	struct filter *filter = subjects->filter;
	unsigned int before = filter->subtrees.changes;
	const char *problem = NULL;

	subjects->mounts_changed = false;
	subjects->mounts_fresh = false;
	if (changed)
		read_mounts_again(subjects);
	if (filter->path)
		problem = subtrees_follow(&filter->subtrees, filter->path, channel, changed);
	/* The change has yet to be followed. */
	subjects->mounts_changed = changed && problem;
	subjects->epoch += changed || filter->subtrees.changes != before;
	return problem;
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

	if (inside || file_is_nameless(file))
		return inside;
	/* Nothing tells when the mounts of another namespace change. */
	if (!subjects->mounts_fresh && !(file->flags & (PCT_BDEV | PCT_PSEUDO))) {
		mount = mount_showing(file->name_dev, *file->raw_name ? file->raw_name : NULL);
		if (!mount || mount->pid)
			read_mounts_again(subjects);
	}
	return xstrdup(file_path(&name));
}

static const char *file_name(struct subjects *subjects, struct subject *file)
{
	bool deleted = file_base(file)->flags & PCT_DELETED;

	if (file_is_nameless(file) && file->base)
		return file_name(subjects, file->base);
	if (!file->name || file->named_in != subjects->epoch ||
	    deleted != !!(file->flags & PCT_DELETED)) {
		file->flags = (file->flags & ~PCT_DELETED) | (deleted ? PCT_DELETED : 0);
		free(file->name);
		file->name = find_path(subjects, file);
		file->named_in = subjects->epoch;
	}
	if (file->name && *file->name == '[' &&
	    !(file->flags & (PCT_BDEV | PCT_PSEUDO | PCT_CUT | PCT_METADATA)))
		mounts_beware_unseen();
	return file->name;
}

const char *subject_name(struct subjects *subjects, struct subject *subject)
{
	return subject->raw_name ? file_name(subjects, subject) : subject->name;
}

static void place(const struct subjects *subjects, struct subject *file)
{
	file->placement = filter_file(subjects->filter, file);
	file->placed_in = subjects->filter->subtrees.changes;
}

/* Returns whether it had to be placed again. */
static bool keep_placed(const struct subjects *subjects, struct subject *file)
{
	if (file->placed_in == subjects->filter->subtrees.changes)
		return false;
	place(subjects, file);
	return true;
}

static void name_changed(struct subjects *subjects, struct subject *file)
{
	free(file->name);
	file->name = NULL;
	place(subjects, file);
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

void subjects_rename(struct subjects *subjects, struct subject *file, const char *name,
		     uint16_t flags)
{
	free_raw_name(file);
	file->raw_name = xstrdup(name);
	file->flags = flags;
	name_changed(subjects, file);
}

/* The name that a task opened is the one that its user knows. */
static bool has_better_name(const struct pct_file_record *record, const struct subject *file)
{
	if (!*record->name)
		return false;
	if (file->flags & PCT_OPENED && !(record->head.flags & PCT_OPENED))
		return false;
	return (record->head.flags ^ file->flags) & PCT_OPENED || strcmp(record->name, file->raw_name);
}

static void note_if_nameless(struct subjects *subjects, struct subject *file)
{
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
	file->name_dev = record->dev;
	file->ino = record->ino;
	file->cached = record->nrpages * page_size();
	/* The size of a filesystem's own inode is its address space, not its contents. */
	file->size = record->head.flags & PCT_METADATA ? file->cached : record->size;
	if (!file->raw_name) {
		file->raw_name = memcpy(file->first_name, record->name, record->name_len + 1);
		file->flags = record->head.flags;
		name_changed(subjects, file);
		note_if_nameless(subjects, file);
	} else if (has_better_name(record, file)) {
		subjects_rename(subjects, file, record->name, record->head.flags);
	} else if ((record->head.flags ^ file->flags) & PCT_DELETED) {
		file->flags ^= PCT_DELETED;
		name_changed(subjects, file);
	} else if (keep_placed(subjects, file) && file->placement == PLACED_UNKNOWN) {
		note_if_nameless(subjects, file);
	}
}

static void learn_link(struct subjects *subjects, const struct pct_link_record *record)
{
	struct subject *base = subjects_find(subjects, SUBJECT_FILE, record->file), *link;

	if (!base || base->base)
		fail("the module sent a name with no file; install the module and tool of one build");
	link = meet(subjects, SUBJECT_FILE, record->link, record->name_len + 1);
	if (!link->raw_name) {
		link->base = base;
		base->holders++;
		link->raw_name = memcpy(link->first_name, record->name, record->name_len + 1);
		link->name_dev = record->dev;
		link->flags = record->head.flags | PCT_OPENED;
		name_changed(subjects, link);
	}
	keep_placed(subjects, link);
	if (link->placement == PLACED_INSIDE)
		base->usual = link;
}

void subjects_learn(struct subjects *subjects, const struct pct_record *head)
{
	if (head->type == PCT_REC_TASK)
		learn_task(subjects, (const void *)head);
	else if (head->type == PCT_REC_CGROUP)
		learn_cgroup(subjects, (const void *)head);
	else if (head->type == PCT_REC_FILE)
		learn_file(subjects, (const void *)head);
	else if (head->type == PCT_REC_LINK)
		learn_link(subjects, (const void *)head);
}

struct subject *subjects_choose_name(struct subjects *subjects, struct subject *file, bool opened,
				     uint64_t interval)
{
	struct subject *base = file_base(file), *link = file->base ? file : file->usual;

	if (!link)
		return file;
	keep_placed(subjects, link);
	/* A file that has gained or lost a hard link has one name as both. */
	if (base->flags & PCT_OPENED && link->name_dev == base->name_dev &&
	    !strcmp(link->raw_name, base->raw_name))
		return link->interval == interval ? link : base;
	if (opened || link->placement != PLACED_INSIDE)
		return file;
	return link;
}

static void drop(struct subjects *subjects, enum subject_kind kind, struct subject *subject)
{
	if (kind == SUBJECT_FILE)
		subjects->file_bytes -= subject->bytes;
	if (subject->base) {
		subject->base->holders--;
		if (subject->base->usual == subject)
			subject->base->usual = NULL;
	}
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
