// SPDX-License-Identifier: GPL-2.0
#include "views/groups.h"
#include "views/time-lost.h"

struct time_lost time_lost(const struct interval *interval, const struct entity *only)
{
	uint64_t mark = new_mark(), for_no_file = 0;
	struct time_lost lost = {};

	for (const struct usage *usage = interval->usages; usage; usage = usage->hh.next) {
		struct entity *file = usage->key.file;

		if (!usage->key.wait || !is_about(&usage->key, only))
			continue;
		lost.waited += usage->waiting.waited;
		if (is_for_no_file(&usage->key))
			for_no_file += usage->waiting.waited;
		if (!file)
			continue;
		first_sight(file, mark);
		file->tally += usage->waiting.waited;
		if (!lost.file || file->tally > lost.file->tally)
			lost.file = file;
	}
	lost.mostly_reclaim = for_no_file > (lost.file ? lost.file->tally : 0);
	return lost;
}
