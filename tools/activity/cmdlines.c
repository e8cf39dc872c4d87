// SPDX-License-Identifier: GPL-2.0
#include "activity/cmdlines.h"
#include "sys/sys.h"

/* In a helper, as it needs a lock of the process, which may be stuck. */
static void read_cmdline(void *processes, size_t step)
{
	const struct entity *process = ((struct entity **)processes)[step];
	char *path = xasprintf("/proc/%d/cmdline", live_thread(process->pid));
	size_t length = 0, name_length = strlen(process->name);
	char *text = read_file(path, SIZE_MAX, &length), *command = proc_read(process->pid, "comm");

	while (length && !text[length - 1])
		length--;
	for (size_t i = 0; i < length; i++)
		text[i] = text[i] ?: ' ';
	/* The PID may have a new owner. */
	if (length && command && !strncmp(command, process->name, name_length) &&
	    !strcmp(command + name_length, "\n"))
		helper_send(&step, sizeof(step), text);
	helper_heartbeat();
	free(command);
	free(text);
	free(path);
}

static void take(void *processes, size_t step, const void *head, const char *text)
{
	struct entity *process = ((struct entity **)processes)[step];

	free(process->detail);
	process->detail = xstrdup(text);
}

static void give_up(void *processes, size_t step, const char *why)
{
	static bool said;

	if (!said)
		note("cannot read the arguments of some processes: %s", why);
	said = true;
}

void ask_cmdlines(struct entities *entities, uint64_t interval)
{
	struct entity *all = entities->of[ENTITY_PROCESS];
	struct entity **processes = xcalloc(HASH_COUNT(all) + 1, sizeof(*processes));
	size_t count = 0;

	for (struct entity *process = all; process; process = process->hh.next) {
		if (process->pid && process->interval == interval && process->asked_in != interval) {
			process->asked_in = interval;
			processes[count++] = process;
		}
	}
	if (count && proc_is_ours())
		helper_run(&(struct helper_job){
			.steps = count, .data = processes, .run = read_cmdline, .take = take,
			.give_up = give_up, .stall_key = STALL_CMDLINE,
		});
	free(processes);
}
