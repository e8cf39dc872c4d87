// SPDX-License-Identifier: GPL-2.0
#include "source/live/live.h"

/* Runs in a helper, because reading the arguments takes the mmap lock, which may be stuck. */
static void read_cmdline(void *processes, size_t step)
{
	char *path __autofree = NULL, *text __autofree = NULL, *command __autofree = NULL;
	const struct task *process = ((struct task **)processes)[step];
	size_t length = 0, name_length = strlen(process->command);

	path = xasprintf("/proc/%d/cmdline", live_thread(process->pid));
	text = read_file(path, SIZE_MAX, &length);
	command = proc_read(process->pid, "comm");
	while (length && !text[length - 1])
		length--;
	for (size_t i = 0; i < length; i++)
		text[i] = text[i] ?: ' ';
	/* The PID may have been reused. */
	if (length && command && !strncmp(command, process->command, name_length) &&
	    !strcmp(command + name_length, "\n"))
		helper_send(&step, sizeof(step), text);
	helper_heartbeat();
}

static void take(void *processes, size_t step, const void *head, const char *text)
{
	replace_text(&((struct task **)processes)[step]->cmdline, xstrdup(text));
}

static void give_up(void *processes, size_t step, const char *why)
{
	static bool said;

	if (!said)
		note("cannot read the arguments of some processes: %s", why);
	said = true;
}

void ask_cmdlines(struct collector *collector)
{
	struct entity *all = collector->entities[ENTITY_TASK];
	struct task **processes = xcalloc(HASH_COUNT(all) + 1, sizeof(*processes));
	const uint64_t interval = collector->running.serial;
	size_t count = 0;

	for (struct entity *entity = all; entity; entity = entity->hh.next) {
		if (entity->task.pid && entity->interval == interval &&
		    entity->asked_in != interval) {
			entity->asked_in = interval;
			processes[count++] = &entity->task;
		}
	}
	if (count && proc_is_ours())
		helper_run(&(struct helper_job){
			.steps = count, .data = processes, .run = read_cmdline, .take = take,
			.give_up = give_up, .stall_key = STALL_CMDLINE,
		});
	free(processes);
}
