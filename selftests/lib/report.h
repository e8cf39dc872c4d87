/* SPDX-License-Identifier: GPL-2.0 */
/* The tool's JSON. Asking for a key that is absent or of another type fails the case. */
#ifndef SELFTESTS_REPORT_H
#define SELFTESTS_REPORT_H

#include <json-c/json.h>
#include <stdbool.h>
#include <stdint.h>

/* The first line of @text, if that is an object in strict JSON and valid UTF-8; else NULL. */
struct json_object *report_parse(const char *text);

size_t report_rows(struct json_object *report);
struct json_object *report_row(struct json_object *report, size_t index);
struct json_object *report_total(struct json_object *report);

/* The row whose @key has this value (a number as its digits), or NULL. Two such rows fail. */
struct json_object *report_find(struct json_object *report, const char *key, const char *value);

int64_t json_int(struct json_object *object, const char *key);
double json_number(struct json_object *object, const char *key);
bool json_flag(struct json_object *object, const char *key);
const char *json_text(struct json_object *object, const char *key);
bool json_is_null(struct json_object *object, const char *key);

#endif
