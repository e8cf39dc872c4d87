// SPDX-License-Identifier: GPL-2.0
#include <wchar.h>

#include "lib/lib.h"

#define HEX		"0123456789abcdef"
/* Of a container, and of a pod, which may have four dashes too. */
#define ID_DIGITS	64
#define UID_DIGITS	32

/* Moves *@text past one character, and returns its width. */
static int step(const char **text)
{
	mbstate_t state = {};
	wchar_t wide;
	/* mbrtowc() takes over a hundred instructions. */
	size_t length = isascii(**text) ? SIZE_MAX : mbrtowc(&wide, *text, MB_LEN_MAX, &state);

	if (length > MB_LEN_MAX) {
		++*text;
		return 1;
	}
	*text += length;
	return abs(wcwidth(wide));
}

int text_width(const char *text)
{
	int width = 0;

	while (*text)
		width += step(&text);
	return width;
}

size_t text_prefix(const char *text, int width)
{
	const char *end = text, *next = text;

	while (*next && (width -= step(&next)) >= 0)
		end = next;
	return end - text;
}

char *text_shorten(const char *text, int width, const char *ellipsis)
{
	int left = text_width(text), room = width - text_width(ellipsis);
	const char *tail = text;

	if (left <= width || room < 2)
		return xasprintf("%.*s", (int)text_prefix(text, width), text);
	/* The end of a path says more than its start. */
	while (left > room - room / 3)
		left -= step(&tail);
	/* Combining marks go with the character that was cut. */
	tail += text_prefix(tail, 0);
	return xasprintf("%.*s%s%s", (int)text_prefix(text, room - left), text, ellipsis, tail);
}

void shorten_ids(char *text, bool is_file)
{
	char *end = is_file ? strrchr(text, '/') ?: text : strchr(text, '\0');

	for (char *at = text; end - at >= UID_DIGITS;) {
		const size_t of_pod = strncmp(at, "pod", 3) ? 0 : strncmp(at, "pods/", 5) ? 3 : 5;
		const size_t length = strspn(at += of_pod, of_pod ? HEX "-_" : HEX);
		const size_t kept = length == ID_DIGITS ? 12 :
				    of_pod && (length == UID_DIGITS || length == UID_DIGITS + 4) ? 8 : 0;

		if (kept) {
			at[kept] = '*';
			memmove(at + kept + 1, at + length, strlen(at + length) + 1);
			end -= length - kept - 1;
		}
		at += kept ?: length ?: !of_pod;
	}
}
