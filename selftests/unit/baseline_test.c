// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"
#include "properties.h"
#include "random.h"

#include "kselftest_harness.h"

/* Written by pagecachetop 1.0.0. Never change it: users have files like it. */
#define VERSION_1 "baseline-v1.json"

static const struct baseline version_1 = {
	.scope = SCOPE_PATH,
	.figures = {
		[BASELINE_INITIAL] = 1048576, [BASELINE_SAMPLES] = 4,
		[BASELINE_DELTA_AVG] = 786432, [BASELINE_DELTA_MAX] = 3145728,
		[BASELINE_ABS_AVG] = 1835008, [BASELINE_ABS_MAX] = 4194304,
	},
};

FIXTURE(file) {
	char *text;
	size_t length;
};

FIXTURE_SETUP(file)
{
	self->text = read_file(VERSION_1, BASELINE_FILE_MAX, &self->length);
	ASSERT_NE(NULL, self->text);
}

FIXTURE_TEARDOWN(file)
{
	free(self->text);
}

static bool reads_the_same(const char *text, size_t length)
{
	struct baseline baseline;

	return !baseline_parse(text, length, &baseline) && baselines_equal(&version_1, &baseline);
}

static char *replace(const char *text, const char *old, const char *new)
{
	const char *at = strstr(text, old);

	if (!at)
		return xstrdup(text);
	return xasprintf("%.*s%s%s", (int)(at - text), text, new,
			 replace(at + strlen(old), old, new));
}

TEST_F(file, version_1_loads)
{
	EXPECT_TRUE(reads_the_same(self->text, self->length));
}

TEST_F(file, an_editor_changes_nothing)
{
	static const char *const edits[][2] = {
		{ "\n", "\r\n" }, { "\n", "\r" }, { "\n", "" }, { "  ", "\t" }, { " ", "" },
		{ "{", "\xef\xbb\xbf{" }, { "{", "\n\n{" }, { "}", "}\n\n  " },
		{ "\": 1,", "\": 1.0," }, { "path", "p\\u0061th" },
		{ "{", "{ \"note\": [\"caf\xc3\xa9\", { \"version\": 7 }]," },
	};
	char *text;

	for (size_t i = 0; i < ARRAY_SIZE(edits); i++) {
		text = replace(self->text, edits[i][0], edits[i][1]);
		ASSERT_STRNE(self->text, text);
		EXPECT_TRUE(reads_the_same(text, strlen(text)))
			TH_LOG("edit %zu", i);
	}
	text = replace(replace(self->text, "\"version\": 1,", ""), "}", ", \"version\": 1 }");
	EXPECT_TRUE(reads_the_same(text, strlen(text)));
}

TEST_F(file, utf16_reads_the_same)
{
	for (int big = 0; big <= 1; big++) {
		char *wide = xcalloc(self->length + 1, 2);

		memcpy(wide, big ? "\xfe\xff" : "\xff\xfe", 2);
		for (size_t i = 0; i < self->length; i++)
			wide[2 + 2 * i + big] = self->text[i];
		EXPECT_TRUE(reads_the_same(wide, 2 * self->length + 2));
	}
}

TEST_F(file, damage_gets_its_cause)
{
	static const char *const damage[][3] = {
		{ "\"version\": 1", "\"version\": 2", "version 2, newer" },
		{ "\"version\": 1", "\"version\": 0", "\"version\" is out of range" },
		{ "\"version\"", "\"edition\"", "no \"version\"" },
		{ "\"delta_max\"", "\"delta\"", "no \"delta_max\"" },
		{ "\"abs_max\": ", "\"abs_max\": -", "\"abs_max\" is out of range" },
		{ "\"abs_max\": ", "\"abs_max\": 9999999999999999", "\"abs_max\" is out of range" },
		{ "\"abs_max\": ", "\"abs_max\": 0.", "not a whole number" },
		{ "\"abs_max\": ", "\"abs_max\": NaN, \"x\": ", "\"abs_max\" is out of range" },
		{ "\"abs_max\": ", "\"abs_max\": \"4M\", \"x\": ", "not a number" },
		{ "\"path\"", "\"disk\"", "\"scope\"" },
		{ "\"path\"", "\"path\\u0000s\"", "\"scope\"" },
		{ "\"path\"", "null", "\"scope\"" },
		{ "  \"scope\"", "<<<<<<< HEAD\n  \"scope\"", "line 3" },
		{ "}", "}{}", "text after the end" },
	};
	struct baseline baseline;

	for (size_t i = 0; i < ARRAY_SIZE(damage); i++) {
		char *text = replace(self->text, damage[i][0], damage[i][1]);
		const char *problem = baseline_parse(text, strlen(text), &baseline) ?: "accepted";

		EXPECT_NE(NULL, strstr(problem, damage[i][2]))
			TH_LOG("damage %zu: %s", i, problem);
	}
	EXPECT_STREQ("it is empty", baseline_parse("\r\n", 2, &baseline));
	EXPECT_STREQ("it is not a JSON object", baseline_parse("[]", 2, &baseline));
}

TEST_F(file, one_cut_short_is_refused)
{
	for (size_t length = 0; length <= strcspn(self->text, "}"); length++)
		EXPECT_FALSE(hold_baseline(self->text, length));
}

TEST_F(file, any_damage_is_harmless)
{
	unsigned int accepted = try_mutations(hold_baseline, self->text, self->length);

	EXPECT_GT(accepted, ROUNDS / 50);
	EXPECT_LT(accepted, ROUNDS / 2);
}

TEST(what_is_saved_is_loaded)
{
	for (int round = 0; round < ROUNDS / 10; round++) {
		struct baseline saved = { .scope = random_below(NR_SCOPES) }, loaded;
		char *text;

		for (int i = 0; i < NR_BASELINE_FIGURES; i++)
			saved.figures[i] = random_number() >> 3;
		saved.figures[BASELINE_DELTA_AVG] *= round % 2 ? -1 : 1;
		text = baseline_text(&saved);
		ASSERT_EQ(NULL, baseline_parse(text, strlen(text), &loaded));
		ASSERT_TRUE(baselines_equal(&saved, &loaded));
		free(text);
	}
}

TEST_HARNESS_MAIN
