// SPDX-License-Identifier: GPL-2.0
/*
 * pagecachetop-http SECONDS: the part of "pagecachetop serve" that faces the network. It is a program
 * of its own, so that it has none of the tool's memory, and the tool loads no HTTP or TLS library.
 *
 * Standard input is the listening socket. Standard output is a socket on which each report arrives
 * as a descriptor. A report is served until it is SECONDS old.
 */
#include <grp.h>
#include <linux/capability.h>
#include <microhttpd.h>
#include <sys/prctl.h>

#include "lib/lib.h"

#define NOBODY			65534
#define CONNECTIONS_MAX		2048
#define CONNECTION_BYTES	(16 << 10)
#define IDLE_SECONDS		10
/* A slow reader keeps its report in memory. */
#define READERS_MAX		32

static int latest;
static double max_age;
static _Atomic double stale_at;
static unsigned int readers;

static void drop_privileges(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};

	closefrom(STDERR_FILENO + 1);
	if ((!geteuid() && (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY))) ||
	    syscall(SYS_capset, &header, none) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_DUMPABLE, 0) || chdir("/"))
		fail("the HTTP server cannot give up its privileges: %s; %s", strerror(errno),
		     "that needs CAP_SETUID and CAP_SETGID");
}

static enum MHD_Result reply(struct MHD_Connection *connection, unsigned int status,
			     struct MHD_Response *response)
{
	enum MHD_Result result;

	MHD_add_response_header(response, "Content-Type",
				"text/plain; version=0.0.4; charset=utf-8");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static struct MHD_Response *text(const char *line)
{
	return MHD_create_response_from_buffer(strlen(line), (void *)line, MHD_RESPMEM_PERSISTENT);
}

static enum MHD_Result answer(void *unused, struct MHD_Connection *connection, const char *url,
			      const char *method, const char *version, const char *body,
			      size_t *size, void **is_reader)
{
	struct stat st;
	int fd;

	if (strcmp(method, "GET") && strcmp(method, "HEAD"))
		return reply(connection, MHD_HTTP_NOT_IMPLEMENTED, text("use GET\n"));
	if (strcmp(url, "/metrics") && strcmp(url, "/healthz"))
		return reply(connection, MHD_HTTP_NOT_FOUND,
			     text("ask for /metrics or /healthz\n"));
	if (monotonic_time() > stale_at)
		return reply(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
			     text("the reports have stopped\n"));
	if (!strcmp(url, "/healthz"))
		return reply(connection, MHD_HTTP_OK, text("ok\n"));
	fd = readers < READERS_MAX ? dup(latest) : -1;
	if (fd < 0 || fstat(fd, &st))
		return reply(connection, MHD_HTTP_SERVICE_UNAVAILABLE, text("too many readers\n"));
	*is_reader = &readers;
	readers++;
	return reply(connection, MHD_HTTP_OK, MHD_create_response_from_fd(st.st_size, fd));
}

static void request_ended(void *unused, struct MHD_Connection *connection, void **is_reader,
			  enum MHD_RequestTerminationCode code)
{
	readers -= !!*is_reader;
}

/* Exits when the tool has ended. */
static int receive_report(void)
{
	int fd = -1;

	if (TEMP_FAILURE_RETRY(receive_with_fd(STDOUT_FILENO, &(char){ 0 }, 1, &fd)) <= 0)
		_exit(STATUS_DONE);
	stale_at = monotonic_time() + max_age;
	return fd;
}

int main(int argc, char **argv)
{
	if (argc != 2 || parse_seconds(argv[1], &max_age))
		fail_usage("this program is a part of: pagecachetop serve");
	drop_privileges();
	raise_open_file_limit();
	/* Until the first report, connections wait in the backlog. */
	latest = receive_report();
	if (!MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD, 0, NULL, NULL, answer, NULL,
			      MHD_OPTION_LISTEN_SOCKET, STDIN_FILENO,
			      MHD_OPTION_CONNECTION_LIMIT, CONNECTIONS_MAX,
			      MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
			      MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
			      MHD_OPTION_NOTIFY_COMPLETED, request_ended, NULL, MHD_OPTION_END))
		fail("cannot start the HTTP server: %s", strerror(errno));
	for (;;) {
		const int fd = receive_report();

		/* This is atomic for the server's thread. */
		dup2(fd, latest);
		close(fd);
	}
}
