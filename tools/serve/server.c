// SPDX-License-Identifier: GPL-2.0
#include <netdb.h>
#include <spawn.h>

#include "serve/serve.h"

#define PROGRAM	"pagecachetop-http"

static struct addrinfo *resolve(const char *address)
{
	char *host __autofree =
		xasprintf("%s%s", strchr(address, ':') ? "" : "127.0.0.1:", address);
	const struct addrinfo hints = { .ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM };
	char *port = strrchr(host, ':');
	struct addrinfo *found;
	uint64_t number;
	int error;

	*port++ = '\0';
	if (parse_count(port, &number) || number > UINT16_MAX)
		fail_usage("--listen '%s': it must end in a port number, as in 0.0.0.0:9737",
			   address);
	*strchrnul(host, ']') = '\0';
	error = getaddrinfo(*host ? host + (*host == '[') : NULL, port, &hints, &found);
	if (error)
		fail_usage("--listen '%s': %s", address, gai_strerror(error));
	return found;
}

void server_listen(struct server *server, const char *address)
{
	struct addrinfo *at = resolve(address);
	const int fd = socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, at->ai_addr, at->ai_addrlen) || listen(fd, SOMAXCONN) ||
	    getsockname(fd, at->ai_addr, &at->ai_addrlen))
		fail("cannot listen on %s: %s; choose another with --listen", address,
		     strerror(errno));
	getnameinfo(at->ai_addr, at->ai_addrlen, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	note("listening on %s, port %s", host, port);
	freeaddrinfo(at);
	helper_exclude_fd(fd);
	server->listener = fd;
}

void server_start(struct server *server, double max_age)
{
	char *self __autofree = realpath("/proc/self/exe", NULL), *path __autofree = NULL;
	char *age __autofree = xasprintf("%.3f", max_age);
	posix_spawn_file_actions_t actions;
	int ends[2], error;

	if (!self || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		fail("cannot start " PROGRAM ": %s", strerror(errno));
	path = xasprintf("%.*s" PROGRAM, (int)(basename(self) - self), self);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, server->listener, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	error = posix_spawn(NULL, path, &actions, NULL, (char *[]){ path, age, NULL }, environ);
	if (error)
		fail("cannot run %s: %s; install it beside pagecachetop", path, strerror(error));
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	/* The least that the kernel allows, so that a stopped server keeps few reports in memory. */
	setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &(int){ 0 }, sizeof(int));
	helper_exclude_fd(ends[0]);
	server->reports = ends[0];
}

void server_publish(struct server *server, int fd)
{
	if (send_with_fd(server->reports, "", 1, fd, MSG_DONTWAIT) < 0 && errno != EAGAIN)
		fail("cannot pass the metrics to " PROGRAM ", which has ended: %s",
		     strerror(errno));
	close(fd);
}

/* This frees the port at once. The server ends when the tool does. */
void server_stop(struct server *server)
{
	shutdown(server->listener, SHUT_RDWR);
}
