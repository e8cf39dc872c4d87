// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "module.h"
#include "util.h"

#define NAME "pagecache_trace"

bool module_loaded(void)
{
	return !access("/sys/module/" NAME, F_OK);
}

bool module_hooked(void)
{
	return strstr(read_text(TRACEFS "/enabled_functions"), "filemap_read");
}

const char *module_path(void)
{
	return getenv("PAGECACHE_TRACE_KO") ?: beside_tests(NAME ".ko");
}

char *module_image(size_t *size)
{
	return read_all(must(open(module_path(), O_RDONLY | O_CLOEXEC)), size);
}

int module_try_load(const char *parameters)
{
	int fd = open(module_path(), O_RDONLY | O_CLOEXEC);
	int error;

	if (fd < 0)
		return errno;
	error = syscall(SYS_finit_module, fd, parameters, 0) ? errno : 0;
	close(fd);
	return error;
}

void module_load(void)
{
	int error = module_loaded() ? 0 : module_try_load("");

	if (error)
		die("cannot load %s: %s", module_path(), strerror(error));
}

int module_try_unload(void)
{
	return syscall(SYS_delete_module, NAME, O_NONBLOCK) ? errno : 0;
}

void module_unload(void)
{
	int error = module_loaded() ? module_try_unload() : 0;

	if (error)
		die("cannot unload " NAME ": %s", strerror(error));
}

int walk(const char *control, const char *path)
{
	return try_write(control, path, strlen(path));
}
