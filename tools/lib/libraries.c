// SPDX-License-Identifier: GPL-2.0
#include <dlfcn.h>

#include "lib/lib.h"

bool library_is_there(const char *library)
{
	return dlopen(library, RTLD_LAZY);
}

void *library_function(const char *library, const char *function)
{
	void *handle = dlopen(library, RTLD_LAZY);
	void *address = handle ? dlsym(handle, function) : NULL;

	if (address)
		return address;
	/* dlerror() tells only of the last place that was tried. */
	if (open("/", O_PATH | O_CLOEXEC) < 0)
		fail_if_out_of_descriptors(errno);
	fail("%s; install the package that has %s", dlerror(), library);
}
