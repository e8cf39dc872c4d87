// SPDX-License-Identifier: GPL-2.0
/* Makes the module seem broken to the tool, in the way that $BAD_MODULE names. */
#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../module/protocol.h"

static bool is(const char *fault)
{
	return !strcmp(getenv("BAD_MODULE") ?: "", fault);
}

int ioctl(int fd, unsigned long request, ...)
{
	union {
		struct pct_hello hello;
		struct pct_start_request start;
		struct pct_flush_request flush;
	} *data;
	va_list args;
	int result;

	va_start(args, request);
	data = va_arg(args, void *);
	va_end(args);

	if (request == PCT_IOC_START && is("unhooked")) {
		data->start = (struct pct_start_request){ .message = "filemap_read is not there" };
		errno = ENOENT;
		return -1;
	}
	result = syscall(SYS_ioctl, fd, request, data);
	if (request == PCT_IOC_HELLO && is("old"))
		data->hello = (struct pct_hello){ PCT_PROTOCOL - 1, "0.0.1" };
	if (request == PCT_IOC_FLUSH && is("blind"))
		data->flush.used = 0;
	return result;
}
