// SPDX-License-Identifier: GPL-2.0
/* Looks files up by path to get their size and cached pages, which the counts do not include. */
#include "source/live/live.h"

struct questions {
	const struct channel *channel;
	bool with_pages;		/* their states and cgroup, which are found page by page */
	struct file **files;
	size_t count;
};

/* It comes with the cgroup that is charged, or "". */
struct reply {
	uint64_t size;
	struct page_counts pages;
};

static const struct mount *mount_of(const struct file *file)
{
	return file->flags & PCT_BDEV ? NULL : mount_for_name(file->fs->dev, file->name);
}

static uint64_t stall_key(void *data, size_t step)
{
	const struct file *file = ((const struct questions *)data)->files[step];
	const struct mount *mount = mount_of(file);

	return mount ? STALL_MOUNT(mount->id) : file->fs->dev;
}

static void give_up(void *data, size_t step, const char *why)
{
	const struct file *file = ((const struct questions *)data)->files[step];
	const struct mount *mount = mount_of(file);

	incomplete("cannot ask about the files of '%s': %s", mount ? mount->target : file->path,
		   why);
}

static void take(void *data, size_t step, const void *head, const char *charged_to)
{
	const struct questions *questions = data;
	struct file *file = file_base(questions->files[step]);
	const struct reply *reply = head;

	file->size = reply->size;
	if (!questions->with_pages)
		return;
	file->dirty = reply->pages.dirty * page_size();
	file->writeback = reply->pages.writeback * page_size();
	replace_text(&file->charged_to, *charged_to ? xstrdup(charged_to) : NULL);
}

static void ask(void *data, size_t step)
{
	const struct questions *questions = data;
	struct file *file = questions->files[step];
	struct probe probe;
	struct reply reply;
	char *charged_to;

	probe_path(questions->channel, file->path, stall_key(data, step),
		   PCT_WALK_FILE_IDS | (questions->with_pages ? PCT_WALK_CHARGES : 0), &probe);
	if (probe.error == -ETIMEDOUT)
		give_up(data, step, lookup_strerror(probe.error));
	if (probe.id != file_base(file)->id)
		return;
	reply = (struct reply){ probe.size, probe.pages };
	charged_to = probe_charged_to(&probe);
	if (in_helper())
		helper_send(&reply, sizeof(reply), charged_to ?: "");
	else
		take(data, step, &reply, charged_to ?: "");
	free(charged_to);
}

/* Looking up an uncached path needs a helper process, so the lookups are batched. */
static void ask_all(struct questions *questions)
{
	if (questions->count == 1)
		ask(questions, 0);
	else if (questions->count)
		helper_run(&(struct helper_job){
			.steps = questions->count, .data = questions, .run = ask, .take = take,
			.give_up = give_up, .stall_key_of = stall_key,
		});
	free(questions->files);
}

static void find_mount(struct file *file)
{
	const struct mount *mount = mount_for_name(file->fs->dev, NULL);

	replace_text(&file->fs->type, mount ? xstrdup(mount->fstype) : NULL);
	replace_text(&file->fs->mount, !mount && file_base(file)->flags & (PCT_BDEV | PCT_PSEUDO) ?
				       NULL : xstrdup(filesystem_path(file->fs->dev, NULL)));
}

void live_describe(struct source *source, struct file **files, size_t count, unsigned int needs)
{
	struct live *live = container_of(source, struct live, collector.source);
	struct questions questions = {
		&live->channel, needs & (NEED_STATES | NEED_CHARGED_TO),
		xreallocarray(NULL, count, sizeof(*files)),
	};

	for (size_t i = 0; i < count; i++) {
		struct file *file = files[i];
		struct entity *base = entity_of(file_base(file));
		const bool asks_pages = questions.with_pages &&
					base->asked_in != source->interval.serial;
		/* The module sees the pages of a write before the file has grown by them. */
		const bool asks = asks_pages || (needs & NEED_SIZE && base->has_grown);

		if (asks || needs & (NEED_PATH | NEED_MOUNT))
			files_find_path(live, file);
		if (needs & NEED_LABEL)
			replace_text(&file->label, xstrdup_or_null(path_label(file->path)));
		if (needs & NEED_MOUNT)
			find_mount(file);
		if (asks_pages) {
			base->asked_in = source->interval.serial;
			base->file.dirty = UNKNOWN;
			base->file.writeback = UNKNOWN;
			replace_text(&base->file.charged_to, NULL);
		}
		if (asks && file->path)
			base->has_grown = false;
		if (asks && file->path && *file->path != '[' && !(file->flags & PCT_DELETED))
			questions.files[questions.count++] = file;
	}
	ask_all(&questions);
}

char *live_path_inside(struct source *source, struct file *file, const char *cgroup)
{
	return path_in_container(cgroup, &(struct file_name){
		.dev = file->fs->dev, .name = file->name,
		.flags = file->flags | (file_base(file)->flags & PCT_DELETED),
		.fstype = file->fs->dev != file_base(file)->dev ? "overlay" : NULL,
	});
}
