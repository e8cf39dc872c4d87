// SPDX-License-Identifier: GPL-2.0
#include <json.h>

#include "lib/lib.h"

#define json_object_get_string		LAZY(LIBJSON, json_object_get_string)
#define json_object_get_string_len	LAZY(LIBJSON, json_object_get_string_len)
#define json_object_put			LAZY(LIBJSON, json_object_put)
#define json_tokener_parse		LAZY(LIBJSON, json_tokener_parse)

static const char *skip_space(const char *at)
{
	while (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\n')
		at++;
	return at;
}

/* What follows @sign, if that comes next. */
static const char *after(const char *at, char sign)
{
	at = at ? skip_space(at) : NULL;
	return at && *at == sign ? skip_space(at + 1) : NULL;
}

/* From its first quote to its last. */
static const char *string_end(const char *at)
{
	for (const char *escape; (at = strchr(at + 1, '"'));) {
		for (escape = at; escape[-1] == '\\';)
			escape--;
		if (!((at - escape) % 2))
			break;
	}
	return at;
}

const char *skim_next(const char *at)
{
	for (size_t depth = 0; at && *at; at = at ? at + 1 : NULL) {
		if (*at == '"')
			at = string_end(at);
		else if (*at == ',' && !depth)
			return skip_space(at + 1);
		else if (*at == '{' || *at == '[')
			depth++;
		else if ((*at == '}' || *at == ']') && !depth--)
			break;
	}
	return NULL;
}

const char *skim_first(const char *array)
{
	const char *first = after(array, '[');

	return first && *first != ']' ? first : NULL;
}

const char *skim_member(const char *object, const char *key)
{
	const size_t length = strlen(key);

	for (const char *at = after(object, '{'); at && *at == '"'; at = skim_next(at))
		if (!strncmp(at + 1, key, length) && at[length + 1] == '"')
			return after(at + length + 2, ':');
	return NULL;
}

char *skim_string(const char *value)
{
	struct json_object *json = value && *value == '"' ? json_tokener_parse(value) : NULL;
	char *text = NULL;

	if (!json)
		return NULL;
	if (strlen(json_object_get_string(json)) == (size_t)json_object_get_string_len(json))
		text = xstrdup(json_object_get_string(json));
	json_object_put(json);
	return text;
}
