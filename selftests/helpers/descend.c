// SPDX-License-Identifier: GPL-2.0
/* descend GENERATIONS FILE: the last of a chain of descendants reads the file. */
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "lib/files.h"
#include "lib/util.h"

#define STACK_BYTES	4096
#define LAST_STACK	(1 << 20)

static const char *file;
static char *stack;
static int left;

/* Only one process runs at a time, so they can share everything except their stacks. */
static int descend(void *unused)
{
	int status;

	if (!left--) {
		read_pages(file, 0, TO_END);
		return 0;
	}
	stack -= STACK_BYTES;
	must(waitpid(must(clone(descend, stack, CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_FS |
				CLONE_SIGHAND | SIGCHLD, NULL)), &status, 0));
	return !!status;
}

int main(int argc, char **argv)
{
	size_t size;

	if (argc != 3)
		die("usage: descend GENERATIONS FILE");
	left = atoi(argv[1]);
	file = argv[2];
	size = (size_t)left * STACK_BYTES + LAST_STACK;
	stack = (char *)malloc(size) + size;
	return descend(NULL);
}
