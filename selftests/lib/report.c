// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "report.h"
#include "util.h"

json_object *report_parse(const char *text)
{
	struct json_tokener *tokener = json_tokener_new();
	json_object *object;

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
	object = json_tokener_parse_ex(tokener, text, strcspn(text, "\n"));
	json_tokener_free(tokener);
	return json_object_is_type(object, json_type_object) ? object : NULL;
}

static json_object *member(json_object *object, const char *key)
{
	json_object *value;

	if (!object)
		die("no such report or row, so no '%s'", key);
	if (!json_object_object_get_ex(object, key, &value))
		die("no '%s' in %.1000s", key, json_object_to_json_string(object));
	return value;
}

static json_object *typed_member(json_object *object, const char *key, json_type type)
{
	json_object *value = member(object, key);

	if (!json_object_is_type(value, type))
		die("'%s' is no %s in %.1000s", key, json_type_to_name(type),
		    json_object_to_json_string(object));
	return value;
}

size_t report_rows(json_object *report)
{
	return json_object_array_length(typed_member(report, "rows", json_type_array));
}

json_object *report_row(json_object *report, size_t index)
{
	return json_object_array_get_idx(typed_member(report, "rows", json_type_array), index);
}

json_object *report_total(json_object *report)
{
	return typed_member(report, "total", json_type_object);
}

json_object *report_find(json_object *report, const char *key, const char *value)
{
	json_object *found = NULL;

	for (size_t i = 0; i < report_rows(report); i++) {
		json_object *row = report_row(report, i), *cell = member(row, key);

		if (!cell || strcmp(json_object_get_string(cell), value))
			continue;
		if (found)
			die("two rows have %s=%s", key, value);
		found = row;
	}
	return found;
}

int64_t json_int(json_object *object, const char *key)
{
	return json_object_get_int64(typed_member(object, key, json_type_int));
}

double json_number(json_object *object, const char *key)
{
	if (json_object_is_type(member(object, key), json_type_int))
		return json_int(object, key);
	return json_object_get_double(typed_member(object, key, json_type_double));
}

bool json_flag(json_object *object, const char *key)
{
	return json_object_get_boolean(typed_member(object, key, json_type_boolean));
}

const char *json_text(json_object *object, const char *key)
{
	return json_object_get_string(typed_member(object, key, json_type_string));
}

bool json_is_null(json_object *object, const char *key)
{
	return !member(object, key);
}
