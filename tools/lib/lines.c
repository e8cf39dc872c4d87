// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"

void lines_open(struct lines *lines, const char *path, char end)
{
	const bool is_input = !strcmp(path, "-");

	*lines = (struct lines){
		.name = is_input ? "standard input" : path, .end = end,
		.file = is_input ? stdin : fopen(path, "re"),
	};
	if (!lines->file)
		fail("cannot open '%s': %s", path, strerror(errno));
	lines->text = xreallocarray(NULL, LINE_BYTES_MAX + 1, 1);
}

void lines_fail(const struct lines *lines, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	fail("%s, line %" PRIu64 ": %s", lines->name, MAX(lines->number, 1), text);
}

static char *tidy(const struct lines *lines, size_t length)
{
	char *text = lines->text;

	if (lines->number == 1 && (!strncmp(text, "\xff\xfe", 2) || !strncmp(text, "\xfe\xff", 2)))
		lines_fail(lines, "it is in UTF-16; save it as UTF-8");
	if (strlen(text) < length)
		lines_fail(lines, "it has a NUL byte%s", lines->about_nul ?: "");
	if (length && text[length - 1] == '\r')
		text[length - 1] = '\0';
	return lines->number == 1 ? skip_bom(text) : text;
}

/* Not by getdelim(3), which has no limit. */
char *lines_next(struct lines *lines)
{
	size_t length = 0;
	int c;

	while ((c = getc_unlocked(lines->file)) != EOF && c != lines->end &&
	       length < LINE_BYTES_MAX)
		lines->text[length++] = c;
	if (ferror(lines->file))
		fail("cannot read %s: %s", lines->name, strerror(errno));
	if (c == EOF && !length)
		return NULL;
	lines->number++;
	lines->text[length] = '\0';
	if (c != EOF && c != lines->end && strlen(lines->text) == length)
		lines_fail(lines, "it is longer than %d bytes", LINE_BYTES_MAX);
	return lines->end ? tidy(lines, length) : lines->text;
}

void lines_close(struct lines *lines)
{
	if (lines->file != stdin)
		fclose(lines->file);
	free(lines->text);
}
