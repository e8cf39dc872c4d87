// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "command.h"
#include "report.h"
#include "util.h"

#define NOBODY	65534
#define POLL_US	20000

const char *tool_path(void)
{
	return getenv("PAGECACHETOP") ?: beside_tests("pagecachetop");
}

void become_nobody(void *unused)
{
	must(setgroups(0, NULL));
	must(setgid(NOBODY));
	must(setuid(NOBODY));
}

static int make_capture(const char *name)
{
	int fd = must(memfd_create(name, MFD_CLOEXEC));

	must(fcntl(fd, F_SETFL, O_APPEND));
	return fd;
}

void command_start(struct command *command, const char *const argv[],
		   void (*prepare)(void *data), void *data)
{
	int program;

	*command = (struct command){
		.out_fd = make_capture("stdout"),
		.err_fd = make_capture("stderr"),
	};
	command->pid = fork_tied();
	if (command->pid)
		return;

	must(dup2(must(open("/dev/null", O_RDONLY | O_CLOEXEC)), STDIN_FILENO));
	must(dup2(command->out_fd, STDOUT_FILENO));
	must(dup2(command->err_fd, STDERR_FILENO));
	program = argv[0][0] == '/' ? open(argv[0], O_PATH | O_CLOEXEC) : -1;
	if (prepare)
		prepare(data);
	execvp(argv[0], (char *const *)argv);
	/* After @prepare, the build directory may no longer be accessible. */
	if (program >= 0)
		fexecve(program, (char *const *)argv, environ);
	die("cannot run %s: %m", argv[0]);
}

static void collect(struct command *command)
{
	const char *end, *start;

	free(command->out);
	free(command->err);
	must(lseek(command->out_fd, 0, SEEK_SET));
	must(lseek(command->err_fd, 0, SEEK_SET));
	command->out = read_all(command->out_fd, &command->out_length);
	command->err = read_all(command->err_fd, NULL);

	command->json = NULL;
	end = memrchr(command->out, '\n', command->out_length);
	if (end) {
		start = memrchr(command->out, '\n', end - command->out);
		command->json = report_parse(start ? start + 1 : command->out);
	}
}

void command_wait_lines(struct command *command, unsigned int lines)
{
	for (;;) {
		siginfo_t ended = {};

		must(waitid(P_PID, command->pid, &ended, WEXITED | WNOHANG | WNOWAIT));
		collect(command);
		if (lines_in(command->out) >= lines)
			return;
		if (ended.si_pid)
			die("the command ended before line %u: %s", lines, command->err);
		usleep(POLL_US);
	}
}

void command_finish(struct command *command)
{
	int status;

	must(waitpid(command->pid, &status, 0));
	command->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	collect(command);
	close(command->out_fd);
	close(command->err_fd);
}

int command_run(struct command *command, const char *const argv[])
{
	command_start(command, argv, NULL, NULL);
	command_finish(command);
	return command->status;
}

int command_run_as(struct command *command, void (*prepare)(void *data), const char *const argv[])
{
	command_start(command, argv, prepare, NULL);
	command_finish(command);
	return command->status;
}

void lose_sys_admin(void *unused)
{
	must(prctl(PR_CAPBSET_DROP, CAP_SYS_ADMIN));
}
