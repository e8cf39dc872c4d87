/* SPDX-License-Identifier: GPL-2.0 */
/* The tool's JSON. Asking for a key that is absent or of another type fails the case. */
#ifndef SELFTESTS_REPORT_H
#define SELFTESTS_REPORT_H

#include <json-c/json.h>
#include <stdbool.h>
#include <stdint.h>

/* The first line of @text, if that is an object in strict JSON and valid UTF-8; else NULL. */
json_object *report_parse(const char *text);

size_t report_rows(json_object *report);
json_object *report_row(json_object *report, size_t index);
json_object *report_total(json_object *report);

/* The row whose @key has this value (a number as its digits), or NULL. Two such rows fail. */
json_object *report_find(json_object *report, const char *key, const char *value);

int64_t json_int(json_object *object, const char *key);
double json_number(json_object *object, const char *key);
bool json_flag(json_object *object, const char *key);
const char *json_text(json_object *object, const char *key);
bool json_is_null(json_object *object, const char *key);

#endif
