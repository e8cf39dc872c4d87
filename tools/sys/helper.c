// SPDX-License-Identifier: GPL-2.0
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "sys/sys.h"

/* The timeout is counted in ticks, so that it does not expire while the tool is suspended. */
#define TICKS_PER_SECOND	10
/* After a stall, steps with the same key are skipped for this long, and until the helper dies. */
#define RETRY_SECONDS		30
#define BATCH_BYTES		(32 << 10)

enum packet_kind {
	PACKET_RESULT,
	PACKET_MESSAGE,
	PACKET_STEP_DONE,
	PACKET_HEARTBEAT,
};

/* The head and the text of helper_send() follow, each padded to 8 bytes. */
struct packet {
	enum packet_kind kind;
	enum message_kind message;
	uint32_t head_size, size;
};

struct buffer {
	char *bytes;
	size_t used, capacity;
};

struct stall {
	uint64_t stall_key;
	pid_t helper;		/* 0 once it has been reaped */
	double retry;
};

static unsigned int timeout = 10;
/* Whether helpers close it, by descriptor. */
static struct hashmap excluded = HASHMAP_OF(bool);
static struct stall *stalls;
static size_t nr_stalls, stalls_capacity;
/* These two are used only in a helper. */
static int parent_socket = -1;
static struct buffer outbox;

void helper_set_timeout(unsigned int seconds)
{
	timeout = seconds;
}

void helper_exclude_fd(int fd)
{
	*(bool *)hashmap_get(&excluded, fd) = true;
}

void close_excluded_fd(int fd)
{
	*(bool *)hashmap_get(&excluded, fd) = false;
	close(fd);
}

bool in_helper(void)
{
	return parent_socket >= 0;
}

static void transmit(int fd)
{
	for (size_t done = 0; done < outbox.used; fd = -1) {
		const ssize_t sent =
			send_with_fd(parent_socket, outbox.bytes + done, outbox.used - done, fd, 0);

		if (sent < 0)
			_exit(EXIT_FAILURE);
		done += sent;
	}
	outbox.used = 0;
}

void helper_flush(void)
{
	transmit(-1);
}

static void pack(struct packet packet, const void *head, size_t size, const char *text)
{
	size_t length = strlen(text);
	char *at;

	packet.head_size = roundup(size, 8);
	packet.size = sizeof(packet) + packet.head_size + roundup(length + 1, 8);
	outbox.bytes = grow(outbox.bytes, outbox.used + packet.size, &outbox.capacity, 1);
	at = memset(outbox.bytes + outbox.used, 0, packet.size);
	at = mempcpy(at, &packet, sizeof(packet));
	memcpy(at, head, size);
	memcpy(at + packet.head_size, text, length);
	outbox.used += packet.size;
}

static void send_now(enum packet_kind kind, int fd)
{
	pack((struct packet){ .kind = kind }, "", 0, "");
	transmit(fd);
}

void helper_send(const void *head, size_t size, const char *text)
{
	pack((struct packet){ .kind = PACKET_RESULT }, head, size, text);
	if (outbox.used >= BATCH_BYTES)
		helper_flush();
}

void helper_heartbeat(void)
{
	static int64_t last;
	struct timespec now;
	int64_t tick;

	if (!in_helper())
		return;
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	tick = (now.tv_sec * 1000000000LL + now.tv_nsec) / (1000000000 / TICKS_PER_SECOND);
	if (tick != last)
		send_now(PACKET_HEARTBEAT, -1);
	last = tick;
}

void helper_send_fd(int fd)
{
	send_now(PACKET_HEARTBEAT, fd);
}

static void relay(enum message_kind kind, const char *text)
{
	pack((struct packet){ .kind = PACKET_MESSAGE, .message = kind }, "", 0, text);
	helper_flush();
	if (kind == MESSAGE_FAILURE)
		_exit(EXIT_FAILURE);
}

static void detach_from_parent(void)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (size_t i = 0; i < excluded.count; i++)
		if (*(bool *)hashmap_at(&excluded, i))
			close(hashmap_key(&excluded, i));
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		close(fd);
}

static __noreturn void helper_main(const struct helper_job *job, const int ends[2], size_t first,
				   size_t end)
{
	detach_from_parent();
	close(ends[0]);
	parent_socket = ends[1];
	/* PR_SET_PDEATHSIG has no effect if the parent has already exited. */
	if (!recv(parent_socket, &(char){ 0 }, 1, MSG_DONTWAIT))
		_exit(EXIT_FAILURE);
	relay_messages(relay);
	for (size_t step = first; step < end; step++) {
		job->run(job->data, step);
		send_now(PACKET_STEP_DONE, -1);
	}
	_exit(EXIT_SUCCESS);
}

/* Appends to @inbox. Returns what recv(2) does. */
static ssize_t receive(struct helper_job *job, int socket, struct buffer *inbox)
{
	ssize_t count;

	inbox->bytes = grow(inbox->bytes, inbox->used + BATCH_BYTES, &inbox->capacity, 1);
	count = receive_with_fd(socket, inbox->bytes + inbox->used, inbox->capacity - inbox->used, &job->fd);
	inbox->used += MAX(count, 0);
	return count;
}

/* Handles the packets that are complete, and leaves the rest in @inbox. */
static void unpack(const struct helper_job *job, struct buffer *inbox, size_t *step)
{
	size_t done = 0;

	while (inbox->used - done >= sizeof(struct packet)) {
		const struct packet *packet = (const void *)(inbox->bytes + done);
		const char *head = (const char *)(packet + 1);

		if (inbox->used - done < packet->size)
			break;
		if (packet->kind == PACKET_RESULT)
			job->take(job->data, *step, head, head + packet->head_size);
		else if (packet->kind == PACKET_MESSAGE)
			message_deliver(packet->message, head);
		else if (packet->kind == PACKET_STEP_DONE)
			++*step;
		done += packet->size;
	}
	inbox->used -= done;
	memmove(inbox->bytes, inbox->bytes + done, inbox->used);
}

/* Returns true if the helper exited, and false if it timed out. */
static bool receive_all(struct helper_job *job, int socket, size_t *step)
{
	const struct timeval tick = { .tv_usec = 1000000 / TICKS_PER_SECOND };
	unsigned int idle_ticks = 0;
	struct buffer inbox = {};
	ssize_t count = -1;

	setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &tick, sizeof(tick));
	while (count && idle_ticks < timeout * TICKS_PER_SECOND) {
		count = receive(job, socket, &inbox);
		idle_ticks = count > 0 ? 0 : idle_ticks + 1;
		unpack(job, &inbox, step);
	}
	free(inbox.bytes);
	return !count;
}

static void give_up_on_stall(const struct helper_job *job, size_t step)
{
	char why[64];

	snprintf(why, sizeof(why), "no answer in %u s; is its disk or server stalled?", timeout);
	job->give_up(job->data, step, why);
}

static void abandon_helper(pid_t helper, uint64_t stall_key)
{
	kill(helper, SIGKILL);
	stalls = grow(stalls, nr_stalls, &stalls_capacity, sizeof(*stalls));
	stalls[nr_stalls++] = (struct stall){ stall_key, helper, monotonic_time() + RETRY_SECONDS };
}

static void expire_stalls(void)
{
	for (size_t i = nr_stalls; i--;) {
		if (stalls[i].helper && waitpid(stalls[i].helper, NULL, __WALL | WNOHANG))
			stalls[i].helper = 0;
		if (!stalls[i].helper && monotonic_time() >= stalls[i].retry)
			stalls[i] = stalls[--nr_stalls];
	}
}

static uint64_t stall_key(const struct helper_job *job, size_t step)
{
	return job->stall_key_of ? job->stall_key_of(job->data, step) : job->stall_key;
}

static bool is_stalled(uint64_t key)
{
	for (size_t i = 0; i < nr_stalls; i++)
		if (stalls[i].stall_key == key)
			return true;
	return false;
}

/* Runs the steps from @step up to @end in one helper. Returns the next step to run. */
static size_t run_steps(struct helper_job *job, size_t step, size_t end)
{
	pid_t helper;
	int ends[2];
	bool ended;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) {
		fail_if_out_of_descriptors(errno);
		fail("cannot open a socket to a helper process: %s", strerror(errno));
	}
	/* Without an exit signal, waitpid(-1) ignores it, and the module counts it as the tool. */
	helper = syscall(SYS_clone, 0, 0, 0, 0, 0);
	if (!helper)
		helper_main(job, ends, step, end);
	close(ends[1]);
	ended = receive_all(job, ends[0], &step);
	close(ends[0]);

	if (!ended)
		abandon_helper(helper, stall_key(job, MIN(step, end - 1)));
	else if (helper > 0)
		TEMP_FAILURE_RETRY(waitpid(helper, NULL, __WALL));
	if (step == end)
		return end;
	if (!ended)
		give_up_on_stall(job, step);
	else if (helper > 0)
		job->give_up(job->data, step, "the helper process was killed");
	else
		job->give_up(job->data, step,
			     "cannot start a helper process; raise the process or memory limit");
	return step + 1;
}

void helper_run(struct helper_job *job)
{
	job->fd = -1;
	expire_stalls();
	for (size_t step = 0; step < job->steps;) {
		size_t end = step;

		while (end < job->steps && !is_stalled(stall_key(job, end)))
			end++;
		if (end > step)
			step = run_steps(job, step, end);
		else
			give_up_on_stall(job, step++);
	}
}
