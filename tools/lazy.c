// SPDX-License-Identifier: GPL-2.0
#include <dlfcn.h>

#include "lazy.h"
#include "message.h"

void *lazy_find(const char *library, const char *function)
{
	void *handle = dlopen(library, RTLD_LAZY);
	void *address = handle ? dlsym(handle, function) : NULL;

	if (!address)
		fail("%s; install the package that has %s", dlerror(), library);
	return address;
}
