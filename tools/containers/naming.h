/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The names of a workload. A plain name belongs to the manager that claimed it first, unless
 * another one claimed it too before it was first shown. All others show their full names.
 * So no name changes while the tool runs, and none stands for two workloads.
 */
#ifndef PAGECACHETOP_NAMING_H
#define PAGECACHETOP_NAMING_H

#include "lib/util.h"

/* Past so many containers, pods or units, the names that were asked for longest ago are forgotten. */
#define WORKLOADS_KEPT	16384

enum workload_kind {
	WORKLOAD_CONTAINER,
	WORKLOAD_POD,
	WORKLOAD_UNIT,
	NR_WORKLOAD_KINDS,
};

/*
 * A name is unique only for one manager: a runtime, a kubelet, or the slice of a unit.
 * A full name is NAME@MANAGER, where MANAGER is a path. It stays the same when the
 * manager replaces the workload.
 */
#define MANAGER_SEPARATOR	"@/"

struct workload {
	/*
	 * NULL where there is none. A name that cannot be found is the start of the id.
	 * Where another manager has the same name, this is the full name.
	 */
	const char *names[NR_WORKLOAD_KINDS];
	const char *id;			/* of the container */
	const char *full_names[NR_WORKLOAD_KINDS];
};

/* @name may be NULL, or a full name from a recording. @manager is a path, empty, or NULL. */
void workload_claim_name(enum workload_kind kind, const char *name, const char *manager);

/*
 * Sets the full names of @workload, from the manager of each kind, and shows them where a
 * name is shared. They last until the next call. Returns @workload.
 */
const struct workload *workload_qualify(struct workload *workload, const char *const *managers);

/* Whether @word is @full_name, with or without its manager. @full_name may be NULL. */
bool workload_is_called(const char *full_name, const char *word);

#endif
