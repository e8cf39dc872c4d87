// SPDX-License-Identifier: GPL-2.0
#include <poll.h>

#include "activity/entities.h"
#include "sys/sys.h"

static void read_mounts_again(struct entities *entities)
{
	mounts_invalidate();
	entities->mounts_fresh = true;
}

void entities_open(struct entities *entities, struct filter *filter)
{
	entities->filter = filter;
	entities->mountinfo = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
	if (entities->mountinfo < 0)
		fail_if_out_of_descriptors(errno);
	entities->mounts_changed = true;
}

void entities_close(struct entities *entities)
{
	/* A link must go before its base can. */
	entities_trim(entities, 0);
	entities_trim(entities, 0);
	shelf_free(&entities->shelf);
	free(entities->nameless);
	if (entities->mountinfo >= 0)
		close(entities->mountinfo);
}

const char *entities_follow_mounts(struct entities *entities, const struct channel *channel,
				   const char **path)
{
	struct pollfd change = { .fd = entities->mountinfo, .events = POLLPRI };
	bool changed = poll(&change, 1, 0) || entities->mounts_changed || entities->mountinfo < 0;
	struct filter *filter = entities->filter;
	unsigned int before = filter->changes;
	const char *problem;

	entities->mounts_changed = false;
	entities->mounts_fresh = false;
	if (changed)
		read_mounts_again(entities);
	problem = filter_follow_paths(filter, channel, changed, path);
	/* The change has yet to be followed. */
	entities->mounts_changed = changed && problem;
	entities->epoch += changed || filter->changes != before;
	return problem;
}

/* Finds the entity, or makes it with @room bytes for a name. */
static struct entity *meet(struct entities *entities, enum entity_kind kind, uint64_t id,
			    size_t room)
{
	struct entity *entity = entities_find(entities, kind, id);

	if (!entity) {
		entity = xreallocarray(NULL, 1, sizeof(*entity) + room);
		*entity = (struct entity){
			.id = id, .serial = ++entities->serial,
			.cached = UNKNOWN, .dirty = UNKNOWN, .writeback = UNKNOWN,
		};
		HASH_ADD_BYHASHVALUE(hh, entities->of[kind], id, sizeof(id), hash_number(id), entity);
	}
	entity->recent = true;
	return entity;
}

struct entity *entities_meet(struct entities *entities, enum entity_kind kind, uint64_t id)
{
	return meet(entities, kind, id, 0);
}

/* Takes @name over. */
static void set_name(struct entity *entity, char *name)
{
	free(entity->name);
	entity->name = name;
	entity->bytes = sizeof(*entity) + strlen(name ?: "");
}

static void learn_task(struct entities *entities, const struct pct_task_record *record)
{
	struct entity *process = meet(entities, ENTITY_PROCESS, record->process, 0);

	process->pid = record->pid;
	if (*record->lineage && !process->lineage)
		process->lineage = memcpy(xcalloc(1, sizeof(record->lineage)), record->lineage,
					  sizeof(record->lineage));
	if (process->name && strcmp(process->name, record->comm)) {
		/* Those were the arguments of another program. */
		free(process->detail);
		process->detail = NULL;
		process->asked_in = 0;
	}
	set_name(process, xstrdup(record->comm));
	/* One that has just lost its parent still counts. */
	process->placement = process->placement ?: filter_process(entities->filter, record);
}

static void learn_cgroup(struct entities *entities, const struct pct_cgroup_record *record)
{
	struct entity *cgroup = meet(entities, ENTITY_CGROUP, record->id, 0);

	set_name(cgroup, cgroup_text(record));
	cgroup->placement = filter_cgroup(entities->filter, record->name);
}

static char *find_path(struct entities *entities, const struct entity *file)
{
	const struct file_name name = {
		.dev = file->name_dev, .ino = file->ino, .name = file->raw_name,
		.flags = file->flags | PCT_RELATIVE,
	};
	char *inside = filter_path(entities->filter, file);
	const struct mount *mount;

	if (inside || file_is_nameless(file))
		return inside;
	/* Nothing tells when the mounts of another namespace change. */
	if (!entities->mounts_fresh && !(file->flags & (PCT_BDEV | PCT_PSEUDO))) {
		mount = mount_for_name(file->name_dev, *file->raw_name ? file->raw_name : NULL);
		if (!mount || mount->pid)
			read_mounts_again(entities);
	}
	return xstrdup(file_path(&name));
}

void entities_name_file(struct entities *entities, struct entity *file)
{
	bool deleted = file_base(file)->flags & PCT_DELETED;

	if (entities->are_past)
		return;
	if (file_is_nameless(file) && file->base)
		file = file->base;
	if (!file->name || file->named_in != entities->epoch ||
	    deleted != !!(file->flags & PCT_DELETED)) {
		file->flags = (file->flags & ~PCT_DELETED) | (deleted ? PCT_DELETED : 0);
		free(file->name);
		file->name = find_path(entities, file);
		file->named_in = entities->epoch;
	}
	if (file->name && *file->name == '[' &&
	    !(file->flags & (PCT_BDEV | PCT_PSEUDO | PCT_CUT | PCT_METADATA)))
		warn_if_mounts_invisible();
}

static void place(const struct entities *entities, struct entity *file)
{
	file->placement = filter_file(entities->filter, file);
	file->placed_in = entities->filter->changes;
}

/* Returns whether it had to be placed again. */
static bool keep_placed(const struct entities *entities, struct entity *file)
{
	if (file->placed_in == entities->filter->changes)
		return false;
	place(entities, file);
	return true;
}

static void name_changed(struct entities *entities, struct entity *file)
{
	free(file->name);
	file->name = NULL;
	place(entities, file);
	/* The path, if it is ever wanted, is about as long again. */
	entities->file_bytes -= file->bytes;
	file->bytes = sizeof(*file) + 2 * strlen(file->raw_name);
	entities->file_bytes += file->bytes;
}

static void free_raw_name(struct entity *entity)
{
	if (entity->raw_name != entity->first_name)
		free(entity->raw_name);
}

void entities_rename(struct entities *entities, struct entity *file, const char *name,
		     uint16_t flags)
{
	free_raw_name(file);
	file->raw_name = xstrdup(name);
	file->flags = flags;
	name_changed(entities, file);
}

/* The name that a task opened is the one that its user knows. */
static bool has_better_name(const struct pct_file_record *record, const char *name,
			    const struct entity *file)
{
	if (!*name)
		return false;
	if (file->flags & PCT_OPENED && !(record->head.flags & PCT_OPENED))
		return false;
	return (record->head.flags ^ file->flags) & PCT_OPENED || strcmp(name, file->raw_name);
}

static void note_if_nameless(struct entities *entities, struct entity *file)
{
	if (!file_is_nameless(file))
		return;
	entities->nameless = grow(entities->nameless, entities->nr_nameless, &entities->capacity,
				  sizeof(file));
	entities->nameless[entities->nr_nameless++] = file;
}

static void learn_file(struct entities *entities, const struct pct_file_record *record,
		       const char *name)
{
	struct entity *file = meet(entities, ENTITY_FILE, record->file, record->name_len + 1);

	file->dev = record->dev;
	file->name_dev = record->dev;
	file->ino = record->ino;
	file->cached = record->nrpages * page_size();
	file->mapped = record->head.flags & PCT_MAPPED;
	/* The size of a filesystem's own inode is its address space, not its contents. */
	file->size = record->head.flags & PCT_METADATA ? file->cached : record->size;
	if (!file->raw_name) {
		file->raw_name = memcpy(file->first_name, name, record->name_len + 1);
		file->flags = record->head.flags;
		name_changed(entities, file);
		note_if_nameless(entities, file);
	} else if (has_better_name(record, name, file)) {
		entities_rename(entities, file, name, record->head.flags);
	} else if ((record->head.flags ^ file->flags) & PCT_DELETED) {
		file->flags ^= PCT_DELETED;
		name_changed(entities, file);
	} else if (keep_placed(entities, file) && file->placement == PLACED_UNKNOWN) {
		note_if_nameless(entities, file);
	}
}

static void meet_link(struct entities *entities, struct entity *base, uint64_t id, const char *name,
		      uint32_t dev, uint16_t flags)
{
	const size_t size = strlen(name) + 1;
	struct entity *link = meet(entities, ENTITY_FILE, id, size);

	if (!link->raw_name) {
		link->base = base;
		base->holders++;
		link->raw_name = memcpy(link->first_name, name, size);
		link->name_dev = dev;
		link->flags = flags | PCT_OPENED;
		name_changed(entities, link);
	}
	keep_placed(entities, link);
	if (link->placement == PLACED_INSIDE)
		base->usual = link;
}

static void learn_link(struct entities *entities, const struct pct_link_record *record)
{
	struct entity *base = entities_find(entities, ENTITY_FILE, record->file);

	if (!base || base->base)
		fail("the module sent a name with no file; install the module and tool of one build");
	meet_link(entities, base, record->link, record->name, record->dev, record->head.flags);
}

struct entity *entities_learn_use(struct entities *entities, const struct pct_use_record *use,
				  bool is_newest)
{
	const struct pct_file_record file = {
		.head.flags =
			use->link ? (use->head.flags & PCT_SHMEM) | PCT_NAMELESS : use->head.flags,
		.file = use->file,
		.ino = use->ino,
		.size = use->size,
		.nrpages = use->nrpages,
		.dev = use->dev,
		.name_len = use->link ? 0 : use->name_len,
	};

	if (is_newest)
		learn_file(entities, &file, use->link ? "" : use->name);
	if (use->link)
		meet_link(entities, entities_find(entities, ENTITY_FILE, use->file), use->link,
			  use->name, use->name_dev, use->head.flags & ~PCT_SHMEM);
	return entities_find(entities, ENTITY_FILE, use->link ?: use->file);
}

/* That a task has used it by a name outside the path does not take it out of the path. */
static struct entity *find_alias(struct entities *entities, struct entity *file)
{
	uint32_t dev;
	char *name = filter_alias(entities->filter, file, &dev);

	if (name)
		meet_link(entities, file, ~file->id, name, dev, 0);
	free(name);
	return file->usual;
}

bool entities_learn(struct entities *entities, const struct pct_record *head)
{
	if (head->type == PCT_REC_TASK)
		learn_task(entities, (const void *)head);
	else if (head->type == PCT_REC_CGROUP)
		learn_cgroup(entities, (const void *)head);
	else if (head->type == PCT_REC_FILE)
		learn_file(entities, (const void *)head,
			   ((const struct pct_file_record *)head)->name);
	else if (head->type == PCT_REC_LINK)
		learn_link(entities, (const void *)head);
	else
		return false;
	return true;
}

struct entity *entities_choose_name(struct entities *entities, struct entity *file, bool opened,
				     uint64_t interval)
{
	struct entity *base = file_base(file), *link = file->base ? file : file->usual;

	if (!link && !opened && file->placement == PLACED_OUTSIDE)
		link = find_alias(entities, file);
	if (!link)
		return file;
	keep_placed(entities, link);
	/* A file that has gained or lost a hard link has one name as both. */
	if (base->flags & PCT_OPENED && link->name_dev == base->name_dev &&
	    !strcmp(link->raw_name, base->raw_name))
		return link->interval == interval ? link : base;
	if (opened || link->placement != PLACED_INSIDE)
		return file;
	return link;
}

void past_file_free(struct past_file *past)
{
	if (!past)
		return;
	free(past->mount);
	free(past->inside);
	free(past->container);
	free(past);
}

static void drop(struct entities *entities, enum entity_kind kind, struct entity *entity)
{
	if (kind == ENTITY_FILE)
		entities->file_bytes -= entity->bytes;
	if (entity->base) {
		entity->base->holders--;
		if (entity->base->usual == entity)
			entity->base->usual = NULL;
	}
	HASH_DEL(entities->of[kind], entity);
	free_raw_name(entity);
	past_file_free(entity->past);
	free(entity->lineage);
	free(entity->charged_to);
	free(entity->detail);
	free(entity->name);
	free(entity);
}

/* A file that was seen since the last pass is passed over once. */
static void drop_files(struct entities *entities, size_t bytes_kept)
{
	struct entity *file, *next;

	HASH_ITER(hh, entities->of[ENTITY_FILE], file, next) {
		if (entities->file_bytes <= bytes_kept)
			return;
		if (file->recent || file->holders)
			file->recent = false;
		else
			drop(entities, ENTITY_FILE, file);
	}
}

void entities_trim(struct entities *entities, size_t file_bytes)
{
	struct entity *entity, *next;

	for (enum entity_kind kind = 0; kind < ENTITY_FILE; kind++) {
		HASH_ITER(hh, entities->of[kind], entity, next) {
			if (!entity->holders)
				drop(entities, kind, entity);
		}
	}
	drop_files(entities, file_bytes);
	drop_files(entities, file_bytes);
	entities->nr_nameless = 0;
}
