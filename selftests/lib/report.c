// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "report.h"
#include "util.h"

struct json_object *report_parse(const char *text)
{
	struct json_tokener *tokener = json_tokener_new();
	struct json_object *object;

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
	object = json_tokener_parse_ex(tokener, text, strcspn(text, "\n"));
	json_tokener_free(tokener);
	return json_object_is_type(object, json_type_object) ? object : NULL;
}

static struct json_object *member(struct json_object *object, const char *key)
{
	struct json_object *value;

	if (!object)
		die("no such report or row, so no '%s'", key);
	if (!json_object_object_get_ex(object, key, &value))
		die("no '%s' in %.1000s", key, json_object_to_json_string(object));
	return value;
}

static struct json_object *typed_member(struct json_object *object, const char *key, json_type type)
{
	struct json_object *value = member(object, key);

	if (!json_object_is_type(value, type))
		die("'%s' is not of type %s in %.1000s", key, json_type_to_name(type),
		    json_object_to_json_string(object));
	return value;
}

size_t report_rows(struct json_object *report)
{
	return json_object_array_length(typed_member(report, "rows", json_type_array));
}

struct json_object *report_row(struct json_object *report, size_t index)
{
	return json_object_array_get_idx(typed_member(report, "rows", json_type_array), index);
}

struct json_object *report_total(struct json_object *report)
{
	return typed_member(report, "total", json_type_object);
}

struct json_object *report_find(struct json_object *report, const char *key, const char *value)
{
	struct json_object *found = NULL;

	for (size_t i = 0; i < report_rows(report); i++) {
		struct json_object *row = report_row(report, i), *cell = member(row, key);

		if (!cell || strcmp(json_object_get_string(cell), value))
			continue;
		if (found)
			die("two rows have %s=%s", key, value);
		found = row;
	}
	return found;
}

int64_t json_int(struct json_object *object, const char *key)
{
	return json_object_get_int64(typed_member(object, key, json_type_int));
}

double json_number(struct json_object *object, const char *key)
{
	if (json_object_is_type(member(object, key), json_type_int))
		return json_int(object, key);
	return json_object_get_double(typed_member(object, key, json_type_double));
}

bool json_flag(struct json_object *object, const char *key)
{
	return json_object_get_boolean(typed_member(object, key, json_type_boolean));
}

const char *json_text(struct json_object *object, const char *key)
{
	return json_object_get_string(typed_member(object, key, json_type_string));
}

bool json_is_null(struct json_object *object, const char *key)
{
	return !member(object, key);
}
