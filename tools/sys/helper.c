// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "sys/sys.h"

/* Patience is counted in these, so that it does not run out while the tool is stopped. */
#define TICKS_PER_SECOND	10
/* How long an obstacle is left alone, if its helper could be killed. */
#define RETRY_SECONDS		30
#define BATCH_BYTES		(32 << 10)

enum parcel_kind {
	PARCEL_FIND,
	PARCEL_MESSAGE,
	PARCEL_STEP,		/* the next one begins */
	PARCEL_BEAT,
	PARCEL_WAIT,
};

/* A head and a text follow, each padded to 8 bytes. */
struct parcel {
	enum parcel_kind kind;
	enum message_kind message;
	uint32_t head_size, size;
};

struct batch {
	char *bytes;
	size_t used, capacity;
};

struct stall {
	uint64_t stall_key;
	pid_t helper;		/* 0 once it is gone */
	double retry;
};

union passed_fd {
	struct cmsghdr align;
	char space[CMSG_SPACE(sizeof(int))];
};

static unsigned int patience = 10;
static int withheld = -1, withheld_lock = -1;
static struct stall *stalls;
static size_t nr_stalls, stalls_capacity;
/* In a helper. */
static int to_tool = -1;
static struct batch outbox;

void helper_set_timeout(unsigned int seconds)
{
	patience = seconds;
}

void helper_exclude_fd(int fd)
{
	withheld = fd;
}

void helper_exclude_lock_fd(int fd)
{
	withheld_lock = fd;
}

bool in_helper(void)
{
	return to_tool >= 0;
}

static void transmit(int fd)
{
	union passed_fd control = {
		.align = { CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS },
	};
	struct iovec rest = { outbox.bytes, outbox.used };
	struct msghdr message = {
		.msg_iov = &rest, .msg_iovlen = 1,
		.msg_control = &control, .msg_controllen = fd < 0 ? 0 : sizeof(control),
	};

	memcpy(CMSG_DATA(&control.align), &fd, sizeof(fd));
	while (rest.iov_len) {
		ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(to_tool, &message, MSG_NOSIGNAL));

		if (sent < 0)
			_exit(EXIT_FAILURE);
		rest = (struct iovec){ (char *)rest.iov_base + sent, rest.iov_len - sent };
		message.msg_controllen = 0;
	}
	outbox.used = 0;
}

void helper_flush(void)
{
	transmit(-1);
}

static void pack(struct parcel parcel, const void *head, size_t size, const char *text)
{
	size_t length = strlen(text);
	char *at;

	parcel.head_size = roundup(size, 8);
	parcel.size = sizeof(parcel) + parcel.head_size + roundup(length + 1, 8);
	outbox.bytes = grow(outbox.bytes, outbox.used + parcel.size, &outbox.capacity, 1);
	at = memset(outbox.bytes + outbox.used, 0, parcel.size);
	at = mempcpy(at, &parcel, sizeof(parcel));
	memcpy(at, head, size);
	memcpy(at + parcel.head_size, text, length);
	outbox.used += parcel.size;
}

static void announce(enum parcel_kind kind, int fd)
{
	pack((struct parcel){ .kind = kind }, "", 0, "");
	transmit(fd);
}

void helper_send(const void *head, size_t size, const char *text)
{
	pack((struct parcel){ .kind = PARCEL_FIND }, head, size, text);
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
	tick = (int64_t)now.tv_sec * TICKS_PER_SECOND + now.tv_nsec / (1000000000 / TICKS_PER_SECOND);
	if (tick != last)
		announce(PARCEL_BEAT, -1);
	last = tick;
}

void helper_wait(void)
{
	char answer;

	announce(PARCEL_WAIT, -1);
	if (TEMP_FAILURE_RETRY(read(to_tool, &answer, 1)) != 1)
		_exit(EXIT_FAILURE);
}

void helper_send_fd(int fd)
{
	announce(PARCEL_BEAT, fd);
}

static void relay(enum message_kind kind, const char *text)
{
	pack((struct parcel){ .kind = PARCEL_MESSAGE, .message = kind }, "", 0, text);
	helper_flush();
	if (kind == MESSAGE_FAILURE)
		_exit(EXIT_FAILURE);
}

static void let_go(void)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (withheld >= 0)
		close(withheld);
	if (withheld_lock >= 0)
		close(withheld_lock);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		close(fd);
}

static __noreturn void be_helper(const struct helper_job *job, const int ends[2], size_t first,
				 size_t end)
{
	let_go();
	close(ends[0]);
	to_tool = ends[1];
	/* No signal comes for a tool that has ended already. */
	if (!recv(to_tool, &(char){ 0 }, 1, MSG_DONTWAIT))
		_exit(EXIT_FAILURE);
	relay_messages(relay);
	for (size_t step = first; step < end; step++) {
		job->run(job->data, step);
		announce(PARCEL_STEP, -1);
	}
	_exit(EXIT_SUCCESS);
}

/* As recv(2), to the end of @inbox. */
static ssize_t receive(struct helper_job *job, int socket, struct batch *inbox)
{
	union passed_fd control;
	struct iovec room;
	struct msghdr message = {
		.msg_iov = &room, .msg_iovlen = 1,
		.msg_control = &control, .msg_controllen = sizeof(control),
	};
	ssize_t count;

	inbox->bytes = grow(inbox->bytes, inbox->used + BATCH_BYTES, &inbox->capacity, 1);
	room = (struct iovec){ inbox->bytes + inbox->used, inbox->capacity - inbox->used };
	count = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
	if (count <= 0)
		return count;
	if (message.msg_flags & MSG_CTRUNC)
		fail_if_out_of_descriptors(EMFILE);
	if (CMSG_FIRSTHDR(&message))
		memcpy(&job->fd, CMSG_DATA(&control.align), sizeof(job->fd));
	inbox->used += count;
	return count;
}

/* Takes the parcels that have come whole. */
static void unpack(const struct helper_job *job, int socket, struct batch *inbox, size_t *step)
{
	size_t done = 0;

	while (inbox->used - done >= sizeof(struct parcel)) {
		const struct parcel *parcel = (const void *)(inbox->bytes + done);
		const char *head = (const char *)(parcel + 1);

		if (inbox->used - done < parcel->size)
			break;
		if (parcel->kind == PARCEL_FIND)
			job->take(job->data, *step, head, head + parcel->head_size);
		else if (parcel->kind == PARCEL_MESSAGE)
			message_deliver(parcel->message, head);
		else if (parcel->kind == PARCEL_WAIT)
			send(socket, "", 1, MSG_NOSIGNAL);
		*step += parcel->kind == PARCEL_STEP;
		done += parcel->size;
	}
	inbox->used -= done;
	memmove(inbox->bytes, inbox->bytes + done, inbox->used);
}

/* Returns false if the helper fell silent, and true if it ended. */
static bool listen_to(struct helper_job *job, int socket, size_t *step)
{
	const struct timeval tick = { .tv_usec = 1000000 / TICKS_PER_SECOND };
	unsigned int silence = 0;
	struct batch inbox = {};
	ssize_t count = -1;

	setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &tick, sizeof(tick));
	while (count && silence < patience * TICKS_PER_SECOND) {
		count = receive(job, socket, &inbox);
		silence = count > 0 ? 0 : silence + 1;
		unpack(job, socket, &inbox, step);
	}
	free(inbox.bytes);
	return !count;
}

static void give_up_on_stall(const struct helper_job *job, size_t step)
{
	char why[64];

	snprintf(why, sizeof(why), "no answer in %u s; is its disk or server stalled?", patience);
	job->give_up(job->data, step, why);
}

static void leave_behind(pid_t helper, uint64_t stall_key)
{
	kill(helper, SIGKILL);
	stalls = grow(stalls, nr_stalls, &stalls_capacity, sizeof(*stalls));
	stalls[nr_stalls++] = (struct stall){ stall_key, helper, monotonic_time() + RETRY_SECONDS };
}

static void review_stalls(void)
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

static bool is_barred(uint64_t what)
{
	for (size_t i = 0; i < nr_stalls; i++)
		if (stalls[i].stall_key == what)
			return true;
	return false;
}

/* Has one helper do the steps from @step to @end. Returns the first that is left. */
static size_t dispatch(struct helper_job *job, size_t step, size_t end)
{
	pid_t helper;
	int ends[2];
	bool ended;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) {
		fail_if_out_of_descriptors(errno);
		fail("cannot open a socket to a helper process: %s", strerror(errno));
	}
	/* With no exit signal, it is no child to waitpid(-1), and is the tool to the module. */
	helper = syscall(SYS_clone, 0, 0, 0, 0, 0);
	if (!helper)
		be_helper(job, ends, step, end);
	close(ends[1]);
	ended = listen_to(job, ends[0], &step);
	close(ends[0]);

	if (!ended)
		leave_behind(helper, stall_key(job, MIN(step, end - 1)));
	else if (helper > 0)
		TEMP_FAILURE_RETRY(waitpid(helper, NULL, __WALL));
	if (step == end)
		return end;
	if (!ended)
		give_up_on_stall(job, step);
	else
		job->give_up(job->data, step, helper > 0 ? "the helper process was killed" :
				"cannot start a helper process; raise the limit on processes or memory");
	return step + 1;
}

void helper_run(struct helper_job *job)
{
	job->fd = -1;
	review_stalls();
	for (size_t step = 0; step < job->steps;) {
		size_t end = step;

		while (end < job->steps && !is_barred(stall_key(job, end)))
			end++;
		if (end > step)
			step = dispatch(job, step, end);
		else
			give_up_on_stall(job, step++);
	}
}

static int take_glance(void *data)
{
	struct glance *glance = data;

	let_go();
	return !glance->look(glance);
}

bool errand_glance(struct glance *glance)
{
	struct pollfd ended = { .events = POLLIN };
	unsigned int silence = 0, progress = 0;
	int status = -1;
	pid_t helper;
	char *stack;

	review_stalls();
	if (is_barred(glance->stall_key))
		return false;
	stack = xreallocarray(NULL, GLANCE_STACK, 1);
	helper =
		clone(take_glance, stack + GLANCE_STACK, CLONE_VM | CLONE_PIDFD, glance, &ended.fd);
	while (helper > 0 && poll(&ended, 1, 1000 / TICKS_PER_SECOND) <= 0) {
		silence = glance->progress == progress ? silence + 1 : 0;
		progress = glance->progress;
		/* Its stack is left to it, though it is killed before it can run on. */
		if (silence == patience * TICKS_PER_SECOND) {
			leave_behind(helper, glance->stall_key);
			close(ended.fd);
			return false;
		}
	}
	if (helper > 0) {
		TEMP_FAILURE_RETRY(waitpid(helper, &status, __WALL));
		close(ended.fd);
	}
	free(stack);
	return !status;
}
