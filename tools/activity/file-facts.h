/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the counts do not tell of a file, and must be asked by its path, if that still leads to it.
 */
#ifndef PAGECACHETOP_FILE_FACTS_H
#define PAGECACHETOP_FILE_FACTS_H

#include "activity/entities.h"
#include "channel/channel.h"

struct file_question;

/* Start from zero. */
struct file_questions {
	struct file_question *at;
	size_t count, capacity;
};

/*
 * For the ->size of a @file that has its name, or of its base. With @pages, also for its ->charged_to,
 * ->dirty and ->writeback, which are found page by page.
 */
void questions_add(struct file_questions *questions, struct entity *file, bool pages);
/* Leaves them empty. */
void questions_ask(struct file_questions *questions, const struct channel *channel);

#endif
