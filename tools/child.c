// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "child.h"
#include "message.h"

/* Unlike SIG_IGN, a handler does not pass through exec. */
static void do_nothing(int signal)
{
	(void)signal;
}

static void outlive(int signal)
{
	struct sigaction action = { .sa_handler = do_nothing, .sa_flags = SA_RESTART }, old;

	if (!sigaction(signal, NULL, &old) && old.sa_handler == SIG_DFL)
		sigaction(signal, &action, NULL);
}

/* posix_spawnp() would refuse a script with no #! line, which env(1) runs. */
static __noreturn void become(char **argv, int errors)
{
	sigset_t none;
	int error;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execvp(argv[0], argv);
	error = errno;
	_exit(write(errors, &error, sizeof(error)) < 0 ? CHILD_OUR_FAILURE : CHILD_CANNOT_RUN);
}

pid_t child_start(char **argv)
{
	int errors[2], error = 0;
	pid_t pid;

	/* If that were ignored, the kernel would drop the exit status. */
	signal(SIGCHLD, SIG_DFL);
	outlive(SIGINT);
	outlive(SIGQUIT);
	pid = pipe2(errors, O_CLOEXEC) ?: fork();
	if (pid < 0)
		fail("cannot start %s: %s", argv[0], strerror(errno));
	if (!pid)
		become(argv, errors[1]);
	close(errors[1]);
	if (TEMP_FAILURE_RETRY(read(errors[0], &error, sizeof(error))) > 0) {
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
		note("cannot run %s: %s", argv[0], strerror(error));
		pid = error == ENOENT ? -CHILD_NOT_FOUND : -CHILD_CANNOT_RUN;
	}
	close(errors[0]);
	return pid;
}

int child_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}
