// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"

#define GRACE_SECONDS	3
/* This signal is ignored by default, and the tool has no other use for it. */
#define TICK_SIGNAL	SIGURG

static sigset_t guarded;
static timer_t timer;
static bool has_timer;
static _Atomic int received, ticks;

static int termination_signal(void)
{
	sigset_t pending;

	sigpending(&pending);
	for (int number = 1; number <= SIGTERM; number++)
		if (sigismember(&guarded, number) && sigismember(&pending, number))
			return number;
	return received;
}

static void on_tick(int tick)
{
	int number = termination_signal();

	if (!number || ++ticks <= GRACE_SECONDS)
		return;
	signal(number, SIG_DFL);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &guarded, NULL);
	/* PID 1 of a namespace ignores signals that have the default action. */
	_exit(128 + number);
}

void write_guard_signals(const sigset_t *signals)
{
	const struct sigaction action = { .sa_handler = on_tick, .sa_flags = SA_RESTART };
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = TICK_SIGNAL };

	guarded = *signals;
	has_timer = !sigaction(TICK_SIGNAL, &action, NULL) &&
		    !timer_create(CLOCK_MONOTONIC, &event, &timer);
}

void write_guard_remember(int number)
{
	received = number;
}

static void tick_every(time_t seconds)
{
	const struct itimerspec period = { { seconds }, { seconds } };
	int error = errno;

	ticks = 0;
	if (has_timer)
		timer_settime(timer, 0, &period, NULL);
	errno = error;
}

void write_guard_begin(void)
{
	tick_every(1);
}

void write_guard_end(void)
{
	tick_every(0);
}
