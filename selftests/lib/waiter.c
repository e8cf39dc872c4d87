// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>

#include "report.h"
#include "util.h"
#include "waiter.h"
#include "watch.h"

static double seconds(clockid_t clock)
{
	struct timespec now;

	must(clock_gettime(clock, &now));
	return now.tv_sec + now.tv_nsec / 1e9;
}

/* A kernel without CONFIG_SCHED_INFO does not tell, which only makes the checks stricter. */
static double runnable_seconds(int schedstat)
{
	char text[128] = "";

	if (schedstat < 0)
		return 0;
	must(pread(schedstat, text, sizeof(text) - 1, 0));
	return atof(strchr(text, ' ')) / 1e9;
}

static void serve(const struct waiter *waiter, int go)
{
	const int fd = must(open(waiter->file, waiter->flags | (waiter->read_only ? 0 : O_RDWR)));
	const int schedstat = open("/proc/thread-self/schedstat", O_RDONLY);
	struct waiter_times *times = waiter->times;

	/* Keep page faults on its own code, and waiting for a CPU, out of the measured time. */
	must(mlockall(MCL_CURRENT));
	must(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 99 }));
	if (waiter->prepare)
		waiter->prepare(fd);
	__atomic_store_n(&times->ready, true, __ATOMIC_RELEASE);
	must(read(go, &(char){ 0 }, 1));
	times->runnable = -runnable_seconds(schedstat);
	times->elapsed = -seconds(CLOCK_MONOTONIC);
	times->on_cpu = -seconds(CLOCK_THREAD_CPUTIME_ID);
	waiter->work(fd);
	times->on_cpu += seconds(CLOCK_THREAD_CPUTIME_ID);
	times->elapsed += seconds(CLOCK_MONOTONIC);
	times->runnable += runnable_seconds(schedstat);
	/* Its exit can sleep too, so a view ends first. */
	if (waiter->lingers)
		raise(SIGSTOP);
}

void waiter_prepare(struct waiter *waiter)
{
	int ends[2];

	waiter->times = mmap(NULL, sizeof(*waiter->times), PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	must(pipe2(ends, O_CLOEXEC));
	waiter->pid = fork_named(waiter->name, waiter->cgroup);
	if (!waiter->pid) {
		serve(waiter, ends[0]);
		_exit(0);
	}
	close(ends[0]);
	waiter->go = ends[1];
	while (!__atomic_load_n(&waiter->times->ready, __ATOMIC_ACQUIRE)) {
		if (strstr(read_text(format("/proc/%d/status", waiter->pid)), "zombie"))
			die("%s ended before it was ready", waiter->name);
		usleep(10000);
	}
}

void waiter_go(const struct waiter *waiter)
{
	must(write(waiter->go, "", 1));
}

void waiter_finish(const struct waiter *waiter)
{
	reap(waiter->pid);
}

void waiter_run(const struct waiter *waiter)
{
	waiter_go(waiter);
	waiter_finish(waiter);
}

json_object *waiter_watch(struct waiter *waiter)
{
	struct command view;
	json_object *report;

	waiter->lingers = true;
	waiter_prepare(waiter);
	watch_start(&view, "wait", "-p", format("%d", waiter->pid));
	waiter_go(waiter);
	must(waitid(P_PID, waiter->pid, &(siginfo_t){}, WSTOPPED | WEXITED | WNOWAIT));
	report = watch_finish(&view);
	must(kill(waiter->pid, SIGCONT));
	waiter_finish(waiter);
	return report;
}

void await_sleep_in(pid_t thread, long number)
{
	const char *wanted = format("%ld ", number);

	/* The file says "running" while the thread runs. */
	while (strncmp(read_text(format("/proc/%d/syscall", thread)), wanted, strlen(wanted)))
		usleep(10000);
}

static bool is_of(json_object *row, pid_t pid, const char *cause)
{
	return !json_is_null(row, "pid") && json_int(row, "pid") == pid &&
	       (!cause || !strcmp(json_text(row, "cause"), cause));
}

double wait_sum(json_object *report, pid_t pid, const char *cause, const char *column)
{
	double sum = 0;

	for (size_t i = 0; i < report_rows(report); i++)
		if (is_of(report_row(report, i), pid, cause))
			sum += json_number(report_row(report, i), column);
	return sum;
}

json_object *wait_row(json_object *report, pid_t pid, const char *cause)
{
	json_object *found = NULL;
	size_t count = 0;

	for (size_t i = 0; i < report_rows(report); i++) {
		if (is_of(report_row(report, i), pid, cause)) {
			found = report_row(report, i);
			count++;
		}
	}
	if (count != 1)
		die("%zu rows have pid %d and cause %s in %.4000s", count, pid, cause,
		    json_object_to_json_string(report));
	return found;
}

static json_object *next_report(struct command *view)
{
	command_wait_lines(view, 1);
	command_wait_lines(view, lines_in(view->out) + 1);
	return view->json;
}

void expect_stuck(struct command *view, pid_t pid, const char *cause, const char *file)
{
	/* One report may already be in progress, and the next may have begun before the sleep. */
	next_report(view);
	next_report(view);
	for (int i = 0; i < 2; i++) {
		json_object *report = next_report(view), *row = wait_row(report, pid, cause);
		double short_by = json_number(report, "interval") - json_number(row, "waited");

		/* The interval is rounded up to a millisecond. */
		if (short_by < 0 || short_by > 0.0011 || strcmp(json_text(row, "file"), file) ||
		    json_number(row, "longest") != json_number(row, "waited") ||
		    json_int(row, "waits") || !json_flag(report, "complete"))
			die("not stuck on %s: %s", file, json_object_to_json_string(report));
	}
}

void expect_not_stuck(struct command *view, pid_t pid)
{
	next_report(view);
	next_report(view);
	if (wait_sum(next_report(view), pid, NULL, "waited"))
		die("%d still waits: %s", pid, json_object_to_json_string(view->json));
}
