// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"

#define PATIENCE_SECONDS	3
/* Ignored by default, and of no other use to the tool. */
#define TICK			SIGURG

static sigset_t guarded;
static timer_t timer;
static bool has_timer;
static _Atomic int taken, ticks;

static int ending_signal(void)
{
	sigset_t pending;

	sigpending(&pending);
	for (int number = 1; number <= SIGTERM; number++)
		if (sigismember(&guarded, number) && sigismember(&pending, number))
			return number;
	return taken;
}

static void on_tick(int tick)
{
	int number = ending_signal();

	if (!number || ++ticks <= PATIENCE_SECONDS)
		return;
	signal(number, SIG_DFL);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &guarded, NULL);
	/* The first process of a PID namespace survives that. */
	_exit(128 + number);
}

void write_guard_signals(const sigset_t *ending)
{
	const struct sigaction action = { .sa_handler = on_tick, .sa_flags = SA_RESTART };
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = TICK };

	guarded = *ending;
	has_timer = !sigaction(TICK, &action, NULL) && !timer_create(CLOCK_MONOTONIC, &event, &timer);
}

void write_guard_remember(int number)
{
	taken = number;
}

static void tick_every(time_t seconds)
{
	const struct itimerspec period = { .it_interval.tv_sec = seconds, .it_value.tv_sec = seconds };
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
