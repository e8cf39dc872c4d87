// SPDX-License-Identifier: GPL-2.0
/* The help of every command that "pagecachetop --help" lists. */
#include "lib/lib.h"

#define COLUMNS 80

static void require_short_lines_and_example(const char *name, const char *help)
{
	const char *example = strstr(help, "\nExample");

	for (const char *line = help; *line; line = strchr(line, '\n') + 1) {
		if (strcspn(line, "\n") > COLUMNS)
			die("the help of %s is too wide at: %.100s", name, line);
	}
	if (!example || !strstr(example, format("pagecachetop %s", name)))
		die("the help of %s has no example", name);
}

/* Returns a source file of the man pages, followed by all the files that it includes. */
static char *read_man_source(const char *name)
{
	static const char directive[] = "\n.. include:: ";
	char *source = read_text(beside_tests(format("source/Documentation/man/%s", name)));
	char *text = source;

	for (const char *at = source; (at = strstr(at, directive));) {
		at += strlen(directive);
		text = format("%s%s", text, read_man_source(strndup(at, strcspn(at, "\n"))));
	}
	return text;
}

static void require_options_in_man_page(const char *name, const char *help)
{
	char *page = read_man_source(format("pagecachetop-%s.8.rst", name));

	for (const char *line = help; *line; line = strchr(line, '\n') + 1) {
		const char *end = strchr(line, '\n');

		/* An example can use the options of another command. */
		if (line[strspn(line, " ")] != '-')
			continue;
		for (const char *at = line; (at = strstr(at, " --")) && at < end; at++) {
			size_t length = strspn(at + 1, "-abcdefghijklmnopqrstuvwxyz");
			char *option = strndup(at + 1, length);

			/* Match the markup too, so that a longer option does not count. */
			if (!strstr(page, format("``%s``", option)))
				die("pagecachetop-%s(8) lacks %s", name, option);
		}
	}
}

TEST(help_fits_the_width_and_agrees_with_the_man_page)
{
	struct command overview, tool;
	int commands = 0;

	ASSERT_EQ(0, run_tool(&overview, "--help"));
	require_short_lines_and_example("", overview.out);
	*strstr(overview.out, "\nExample") = '\0';
	for (const char *at = overview.out; (at = strstr(at, "\n  ")); at++, commands++) {
		char *name = strndup(at + 3, strcspn(at + 3, " "));

		ASSERT_EQ(0, run_tool(&tool, name, "--help"));
		EXPECT_STREQ("", tool.err);
		require_short_lines_and_example(name, tool.out);
		require_options_in_man_page(name, tool.out);

		EXPECT_EQ(2, run_tool(&tool, name, "--no-such-option"));
		EXPECT_STREQ("", tool.out);
		EXPECT_NE(NULL, strstr(tool.err, format("see pagecachetop %s --help\n", name)));
	}
	EXPECT_GE(commands, 9);
}

TEST(an_unknown_command_is_wrong_usage)
{
	struct command tool;

	EXPECT_EQ(2, run_tool(&tool, "lss"));
	EXPECT_NE(NULL, strstr(tool.err, "'lss' is not a command"));
}

PAGECACHE_TEST_MAIN
