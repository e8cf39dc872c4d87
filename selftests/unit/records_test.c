// SPDX-License-Identifier: GPL-2.0
#include "source/channel.h"
#include "properties.h"
#include "random.h"

#include "kselftest_harness.h"

#define NAME "seven.."

FIXTURE(answer) {
	char bytes[1024] __attribute__((aligned(8)));
	size_t size;
	struct pct_record *of_type[PCT_REC_LAYER + 1];
};

static void *append(FIXTURE_DATA(answer) * answer, int type, size_t size, const char *name)
{
	struct pct_record *head = (void *)(answer->bytes + answer->size);

	*head = (struct pct_record){ .type = type, .size = size + (name ? sizeof(NAME) : 0) };
	if (name)
		memcpy((char *)head + size, name, sizeof(NAME));
	answer->size += head->size;
	answer->of_type[type] = head;
	return head;
}

#define append_named(answer, type, tag) \
	(((struct tag *)append(answer, type, sizeof(struct tag), NAME))->name_len = strlen(NAME))

FIXTURE_SETUP(answer)
{
	struct pct_wait_record *wait;

	append_named(self, PCT_REC_FS, pct_fs_record);
	append_named(self, PCT_REC_INODE, pct_inode_record);
	append(self, PCT_REC_CHARGE, sizeof(struct pct_charge_record), NULL);
	append(self, PCT_REC_RANGE, sizeof(struct pct_range_record), NULL);
	append_named(self, PCT_REC_CGROUP, pct_cgroup_record);
	append(self, PCT_REC_TASK, sizeof(struct pct_task_record), NULL);
	append_named(self, PCT_REC_FILE, pct_file_record);
	append(self, PCT_REC_COUNTS, sizeof(struct pct_counts_record), NULL);
	append_named(self, PCT_REC_LINK, pct_link_record);
	wait = append(self, PCT_REC_WAIT, sizeof(*wait), NULL);
	wait->cause = PCT_WAIT_READ;
	append(self, PCT_REC_WOKEN, sizeof(struct pct_woken_record), NULL);
	append_named(self, PCT_REC_LAYER, pct_layer_record);
}

FIXTURE_TEARDOWN(answer)
{
}

static int count_sound(const char *bytes, size_t size)
{
	struct records records = records_in(bytes, size);
	int count = 0;

	while (records_try_next(&records))
		count++;
	return count;
}

TEST_F(answer, every_type_is_read)
{
	EXPECT_EQ(PCT_REC_LAYER, count_sound(self->bytes, self->size));
	EXPECT_TRUE(hold_records(self->bytes, self->size));
}

TEST_F(answer, a_record_of_a_wrong_size_ends_it)
{
	for (int type = PCT_REC_FS; type <= PCT_REC_LAYER; type++) {
		struct pct_record *head = self->of_type[type];
		const uint32_t size = head->size, wrong[] = { 0, 8, size - 8, size + 1, -8 };

		for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
			head->size = wrong[i];
			EXPECT_EQ(type - 1, count_sound(self->bytes, self->size));
		}
		head->size = size;
	}
}

TEST_F(answer, a_name_must_end_inside_its_record)
{
	struct pct_file_record *file = (void *)self->of_type[PCT_REC_FILE];
	const uint64_t wrong[] = { strlen(NAME) - 1, sizeof(NAME), 1ULL << 32, UINT64_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
		file->name_len = wrong[i];
		EXPECT_EQ(PCT_REC_FILE - 1, count_sound(self->bytes, self->size));
	}
}

TEST_F(answer, any_damage_is_harmless)
{
	unsigned int accepted = try_mutations(hold_records, self->bytes, self->size);

	EXPECT_GT(accepted, ROUNDS / 20);
	EXPECT_LT(accepted, ROUNDS - ROUNDS / 20);
}

TEST_HARNESS_MAIN
