/* SPDX-License-Identifier: GPL-2.0 */
/* The usages of an interval, and the entities that they hold. */
#ifndef PAGECACHETOP_USAGES_H
#define PAGECACHETOP_USAGES_H

#include "activity/interval.h"

/* NULL if there is none. */
struct usage *usage_find(const struct interval *interval, const struct usage_key *key);
struct usage *usage_add(struct interval *interval, const struct usage_key *key);
/* It stays readable until the interval is cleared. */
void usage_remove(struct interval *interval, struct usage *usage);
/* Adds its counts and its waiting. */
void usage_merge(struct usage *to, const struct usage *from);
void extras_add(struct interval *interval, struct entity *entity);
void extras_clear(struct interval *interval);
/* Its extras and its crowd too. */
void usages_clear(struct interval *interval);

/* The entities of @key last from the one to the other. */
void key_hold(const struct usage_key *key);
void key_release(const struct usage_key *key);

#endif
