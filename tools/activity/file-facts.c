// SPDX-License-Identifier: GPL-2.0
#include "activity/file-facts.h"
#include "sys/sys.h"

struct file_question {
	struct entity *file;
	bool pages;
};

struct asking {
	const struct file_question *at;
	const struct channel *channel;
	struct walk walk;
};

/* It comes with the cgroup that is charged, or "". */
struct answer {
	uint64_t size, dirty, writeback;
};

void questions_add(struct file_questions *questions, struct entity *file, bool pages)
{
	struct entity *base = file_base(file);

	if (pages) {
		free(base->charged_to);
		base->charged_to = NULL;
		base->dirty = UNKNOWN;
		base->writeback = UNKNOWN;
	}
	if (!file->name || *file->name == '[' || file->flags & PCT_DELETED)
		return;
	questions->at = grow(questions->at, questions->count, &questions->capacity,
			     sizeof(*questions->at));
	questions->at[questions->count++] = (struct file_question){ file, pages };
}

static const struct mount *mount_of(const struct entity *file)
{
	return file->flags & PCT_BDEV ? NULL : mount_for_name(file->name_dev, file->raw_name);
}

static uint64_t stall_key(void *data, size_t step)
{
	const struct entity *file = ((const struct asking *)data)->at[step].file;
	const struct mount *mount = mount_of(file);

	return mount ? STALL_MOUNT(mount->id) : file->name_dev;
}

static void give_up(void *data, size_t step, const char *why)
{
	const struct entity *file = ((const struct asking *)data)->at[step].file;
	const struct mount *mount = mount_of(file);

	incomplete("cannot ask about the files of '%s': %s", mount ? mount->target : file->name, why);
}

static void take(void *data, size_t step, const void *head, const char *charged_to)
{
	const struct file_question *question = &((const struct asking *)data)->at[step];
	struct entity *file = file_base(question->file);
	const struct answer *answer = head;

	file->size = answer->size;
	if (!question->pages)
		return;
	file->dirty = answer->dirty;
	file->writeback = answer->writeback;
	file->charged_to = *charged_to ? xstrdup(charged_to) : NULL;
}

static void add_up(struct answer *answer, const struct walk *walk)
{
	struct records records = walk_records(walk);
	const struct pct_record *head;

	while ((head = records_next(&records))) {
		const struct pct_charge_record *charge = (const void *)head;

		if (head->type == PCT_REC_CHARGE) {
			answer->dirty += charge->dirty * page_size();
			answer->writeback += charge->writeback * page_size();
		}
	}
}

static void ask(void *data, size_t step)
{
	struct asking *asking = data;
	const struct file_question *question = &asking->at[step];
	const unsigned int flags = PCT_WALK_NO_NAMES | PCT_WALK_IN_USE | PCT_WALK_FILE_IDS |
				   (question->pages ? PCT_WALK_CHARGES : 0);
	const int fd = lookup_path(question->file->name, stall_key(data, step));
	const struct pct_inode_record *inode = NULL;
	struct answer answer = {};
	char *charged_to;

	if (fd == -ETIMEDOUT)
		give_up(data, step, lookup_strerror(fd));
	if (fd < 0)
		return;
	if (!channel_walk(asking->channel, &asking->walk, PCT_SCOPE_FILE, flags, fd, ""))
		inode = walk_inode(&asking->walk);
	close(fd);
	if (!inode || inode->id != file_base(question->file)->id)
		return;
	answer.size = inode->size;
	add_up(&answer, &asking->walk);
	charged_to = walk_charged_to(&asking->walk);
	if (in_helper())
		helper_send(&answer, sizeof(answer), charged_to ?: "");
	else
		take(data, step, &answer, charged_to ?: "");
	free(charged_to);
}

/* A path that is not all in memory costs a helper, so several share one. */
void questions_ask(struct file_questions *questions, const struct channel *channel)
{
	struct asking asking = { .at = questions->at, .channel = channel };

	if (questions->count == 1)
		ask(&asking, 0);
	else if (questions->count)
		helper_run(&(struct helper_job){
			.steps = questions->count,
			.data = &asking,
			.run = ask,
			.take = take,
			.give_up = give_up,
			.stall_key_of = stall_key,
		});
	walk_free(&asking.walk);
	free(questions->at);
	*questions = (struct file_questions){};
}
