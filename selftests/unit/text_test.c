// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"
#include "properties.h"
#include "random.h"

#include "kselftest_harness.h"

static const char *escape(const char *name, enum text_style style)
{
	static char text[256];

	*text_escape(text, name, style) = '\0';
	return text;
}

TEST(a_terminal_gets_no_control_character)
{
	EXPECT_STREQ("a\\x1b[2J\\x0a", escape("a\033[2J\n", TEXT_UTF8));
	EXPECT_STREQ("\\xc2\\x9b", escape("\xc2\x9b", TEXT_UTF8));
	EXPECT_STREQ("caf\xc3\xa9", escape("caf\xc3\xa9", TEXT_UTF8));
	EXPECT_STREQ("caf\\xc3\\xa9", escape("caf\xc3\xa9", TEXT_ASCII));
}

TEST(a_backslash_is_escaped_only_if_it_could_mislead)
{
	EXPECT_STREQ("a\\x2db", escape("a\\x2db", TEXT_UTF8));
	EXPECT_STREQ("a\\x5cx0a", escape("a\\x0a", TEXT_UTF8));
}

TEST(strings_and_cells_are_quoted)
{
	EXPECT_STREQ("\"\\\"\\u000a\\\\xff\"", escape("\"\n\xff", TEXT_JSON));
	EXPECT_STREQ("\"\\\"\\\\x0a\"", escape("\"\n", TEXT_LABEL));
	EXPECT_STREQ("\"a,\"\"b\"", escape("a,\"b", TEXT_CSV));
	EXPECT_STREQ("'=1+1", escape("=1+1", TEXT_CSV));
}

TEST(any_name_is_escaped_safely_and_reversibly)
{
	static const char *const words[] = {
		"a", "/plain/name", " ", "\\", "\\x", "x", "0a", "5c", "2d", "FF", "\"", "'", ",",
		";", "=", "-", "@", "\t", "\n", "\r", "\033", "\x7f", "\x80", "\xc2", "\xc2\x85",
		"\xc3\xa9", "\xc0\xaf", "\xe2\x80", "\xe2\x80\xae", "\xed\xa0\x80", "\xff",
		"\xf0\x9f\x98\x80", "\xf4\x90\x80\x80",
	};

	EXPECT_GT(try_sentences(hold_text, words, ARRAY_SIZE(words)), ROUNDS / 4);
}

TEST_HARNESS_MAIN
