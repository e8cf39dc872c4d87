/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Picks a few strings out of a large JSON text. json-c decodes those, but cannot pass over the
 * rest, and to build all of a container's state costs ten times as much. Nothing is validated.
 *
 * A value is where it starts in the text, which ends with a NUL. Each of these takes NULL, and
 * gives NULL if there is no such thing.
 */
#ifndef PAGECACHETOP_JSON_SKIM_H
#define PAGECACHETOP_JSON_SKIM_H

/* The first that has @key, written with no escapes. */
const char *skim_member(const char *object, const char *key);
const char *skim_first(const char *array);
const char *skim_next(const char *element);

/* For the caller to free. One that holds a NUL is no string. */
char *skim_string(const char *value);

#endif
