// SPDX-License-Identifier: GPL-2.0
#include <langinfo.h>
#include <locale.h>
#include <wchar.h>

#include "lib/lib.h"

#define HEX		"0123456789abcdef"
/* The lengths of a container ID and of a pod UID. The UID may have four dashes as well. */
#define ID_DIGITS	64
#define UID_DIGITS	32

/* Returns the length of the character at @s, or 0 if it is not well-formed UTF-8. */
static int decode_utf8(const unsigned char *s, uint32_t *code)
{
	static const uint32_t min_code[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	int length = *s >= 0xf0 ? 4 : *s >= 0xe0 ? 3 : 2;

	*code = *s;
	if (*s < 0x80)
		return 1;
	if (*s < 0xc0 || *s > 0xf4)
		return 0;
	*code &= 0x7f >> length;
	for (int i = 1; i < length; i++) {
		if ((s[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (s[i] & 0x3f);
	}
	if (*code < min_code[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

/* C0, C1, and the characters that break a line or change its direction. */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x61c ||
	       code == 0x200e || code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

/* Returns the byte that the escape at @s stands for, or -1 if there is no escape. */
static int escaped_byte(const unsigned char *s)
{
	int byte;

	if (s[0] != '\\' || s[1] != 'x' || !isxdigit(s[2]) || !isxdigit(s[3]))
		return -1;
	byte = strtol((const char[]){ s[2], s[3], '\0' }, NULL, 16);
	return byte < ' ' || byte > '~' || byte == '\\' ? byte : -1;
}

static char *put_hex(char *to, unsigned int value, int digits)
{
	while (digits--)
		*to++ = HEX[value >> 4 * digits & 0xf];
	return to;
}

static char *escape_all(char *to, const unsigned char *s, enum text_style style)
{
	bool in_string = style == TEXT_JSON || style == TEXT_LABEL;

	while (*s) {
		uint32_t code;
		int length = decode_utf8(s, &code);

		if (length && style == TEXT_JSON && is_control(code)) {
			to = put_hex(mempcpy(to, "\\u", 2), code, 4);
			s += length;
		} else if (!length || is_control(code) || escaped_byte(s) >= 0 ||
			   (style == TEXT_ASCII && length > 1)) {
			if (in_string)
				*to++ = '\\';
			to = put_hex(mempcpy(to, "\\x", 2), *s++, 2);
		} else {
			if (in_string && (code == '"' || code == '\\'))
				*to++ = '\\';
			else if (style == TEXT_CSV && code == '"')
				*to++ = '"';
			to = mempcpy(to, s, length);
			s += length;
		}
	}
	return to;
}

/* Some spreadsheets trim a cell before they look at it. */
static bool reads_as_formula(const char *name)
{
	while (*name == ' ')
		name++;
	return *name == '=' || *name == '+' || *name == '-' || *name == '@';
}

char *text_escape(char *to, const char *name, enum text_style style)
{
	const bool quoted = style == TEXT_JSON || style == TEXT_LABEL ||
			    (style == TEXT_CSV && strpbrk(name, "\",;"));

	if (quoted)
		*to++ = '"';
	if (style == TEXT_CSV && reads_as_formula(name))
		*to++ = '\'';
	while (*name >= '#' && *name <= '~' && *name != '\\')
		*to++ = *name++;
	to = escape_all(to, (const unsigned char *)name, style);
	if (quoted)
		*to++ = '"';
	return to;
}

char *text_unescape(char *text)
{
	char *end = text;

	for (const char *at = text; *at; at++, end++) {
		const int byte = escaped_byte((const unsigned char *)at);

		*end = byte > 0 ? byte : *at;
		at += byte > 0 ? 3 : 0;
	}
	*end = '\0';
	return text;
}

void text_use_locale(void)
{
	static bool loaded;

	if (!loaded)
		setlocale(LC_CTYPE, "");
	loaded = true;
}

char *text_printable(const char *name)
{
	size_t length = strlen(name);
	char *text = xreallocarray(NULL, TEXT_ESCAPED_MAX(length) + 1, 1);
	enum text_style style = TEXT_ASCII;

	for (size_t i = 0; i < length; i++) {
		if (name[i] & 0x80) {
			text_use_locale();
			if (!strcmp(nl_langinfo(CODESET), "UTF-8"))
				style = TEXT_UTF8;
			break;
		}
	}
	*text_escape(text, name, style) = '\0';
	return text;
}

/* Moves *@text past one character, and returns its width. */
static int next_char(const char **text)
{
	mbstate_t state = {};
	wchar_t wide;
	/* ASCII skips mbrtowc(), which takes over a hundred instructions. */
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
		width += next_char(&text);
	return width;
}

size_t text_prefix(const char *text, int width)
{
	const char *end = text, *next = text;

	while (*next && (width -= next_char(&next)) >= 0)
		end = next;
	return end - text;
}

char *text_shorten(const char *text, int width, const char *ellipsis)
{
	int left = text_width(text), room = width - text_width(ellipsis);
	const char *tail = text;

	if (left <= width || room < 2)
		return xstrndup(text, text_prefix(text, width));
	/* The end of a path is more informative than its start, so it gets two thirds. */
	while (left > room - room / 3)
		left -= next_char(&tail);
	/* Drop the combining marks of the last character that was removed. */
	tail += text_prefix(tail, 0);
	return xasprintf("%.*s%s%s", (int)text_prefix(text, room - left), text, ellipsis, tail);
}

void shorten_ids(char *text, bool is_file)
{
	char *end = is_file ? strrchr(text, '/') ?: text : strchr(text, '\0');

	for (char *at = text; end - at >= UID_DIGITS;) {
		const bool is_pod = !strncmp(at, "pod", 3);
		size_t length, kept = 0;

		if (is_pod)
			at += strncmp(at, "pods/", 5) ? 3 : 5;
		length = strspn(at, is_pod ? HEX "-_" : HEX);
		if (length == ID_DIGITS)
			kept = 12;
		else if (is_pod && (length == UID_DIGITS || length == UID_DIGITS + 4))
			kept = 8;
		if (kept) {
			at[kept] = '*';
			memmove(at + kept + 1, at + length, strlen(at + length) + 1);
			end -= length - kept - 1;
		}
		at += kept ?: length ?: !is_pod;
	}
}
