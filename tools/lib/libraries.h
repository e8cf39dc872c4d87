/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Libraries are loaded when they are first called. Linking them all would cost
 * each run several times what a listing does, and most runs call none.
 *
 * A file that uses a library redefines each of its functions, after its header:
 *
 *	#define mnt_new_table LAZY(LIBMOUNT, mnt_new_table)
 *
 * The types are still checked, and a function that is left out does not link.
 */
#ifndef PAGECACHETOP_LIBRARIES_H
#define PAGECACHETOP_LIBRARIES_H

#include <stdbool.h>

/* Packages must depend on these by name. */
#define LIBJSON		"libjson-c.so.5"
#define LIBMOUNT	"libmount.so.1"
#define LIBNCURSES	"libncursesw.so.6"
#define LIBSQLITE	"libsqlite3.so.0"
#define LIBRARIES	{ LIBJSON, LIBMOUNT, LIBNCURSES, LIBSQLITE }

bool library_is_there(const char *library);
/* Ends the tool if it is not there. */
void *library_function(const char *library, const char *function);

#define LAZY(library, function) ({			\
	static typeof(function) *found;			\
							\
	if (!found)					\
		found = library_function(library, #function);	\
	found;						\
})

#endif
