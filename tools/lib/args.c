// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"

#define ARGS_MAX	64
#define NAME_BYTES	32
/* The width of the column of usages in the help. */
#define USAGE_WIDTH	22
/* For a long option, getopt_long() returns this plus its index. It is above all letters. */
#define FIRST_LONG	0x100

struct parser {
	const struct arg *args[ARGS_MAX];
	char names[ARGS_MAX][NAME_BYTES];
	size_t count;
	struct option longs[ARGS_MAX + 2];
	char shorts[2 * ARGS_MAX + 4];
};

static char letter_of(const struct arg *arg)
{
	return arg->usage[1] == '-' ? '\0' : arg->usage[1];
}

static void add_option(struct parser *parser, const struct arg *arg)
{
	const char *name = strstr(arg->usage, "--");
	char *copy = parser->names[parser->count], *end = strchr(parser->shorts, '\0');

	memcpy(copy, name, strcspn(name, " "));
	parser->longs[parser->count + 1] = (struct option){
		copy + 2, arg->flag ? no_argument : required_argument, NULL,
		FIRST_LONG + parser->count,
	};
	parser->args[parser->count++] = arg;
	if (letter_of(arg)) {
		end[0] = letter_of(arg);
		end[1] = arg->flag ? '\0' : ':';
	}
}

static int next_option(int argc, char **argv, const struct parser *parser)
{
	int before = optind;
	int option = getopt_long(argc, argv, parser->shorts, parser->longs, NULL);

	if (option == ':')
		fail_usage("%s needs a value", argv[optind - 1]);
	if (option != '?')
		return option;
	if (optind == before || strncmp(argv[optind - 1], "--", 2))
		fail_usage("unknown option -%c", optopt);
	if (optopt)
		fail_usage("%s: this option takes no value", argv[optind - 1]);
	fail_usage("unknown or ambiguous option %s", argv[optind - 1]);
}

static const char *read_count(uint64_t *count, uint64_t min, uint64_t max)
{
	const char *problem = parse_count(optarg, count);

	if (!problem && *count < min)
		return xasprintf("it must be at least %" PRIu64, min);
	if (!problem && max && *count > max)
		return xasprintf("it must be at most %" PRIu64, max);
	return problem;
}

/* @choices is as " a|b|c". */
static const char *read_choice(unsigned int *choice, const char *choices)
{
	char *copy __autofree = xstrdup(choices + 1);
	struct strlist others = {};
	char *rest = copy, *word;

	for (*choice = 0; strcasecmp(word = strsep(&rest, "|"), optarg); ++*choice) {
		if (!rest)
			return xasprintf("it must be %s%s%s", strlist_join(&others, SIZE_MAX),
					 others.count ? " or " : "", word);
		strlist_take(&others, xstrdup(word));
	}
	strlist_free(&others);
	return NULL;
}

/* Parses and stores optarg. Returns NULL, or an error message. */
static const char *store(const struct arg *arg)
{
	const char *problem = NULL;
	uint64_t pid;

	if (arg->flag) {
		*arg->flag = true;
	} else if (arg->text || arg->file) {
		*(arg->text ?: arg->file) = optarg;
		problem = arg->file && !*optarg ? "it needs a file name" : NULL;
	} else if (arg->count) {
		problem = read_count(arg->count, arg->min, arg->max);
	} else if (arg->size) {
		problem = parse_size(optarg, arg->size);
	} else if (arg->factor) {
		problem = parse_factor(optarg, arg->factor);
	} else if (arg->seconds) {
		problem = parse_seconds(optarg, arg->seconds);
		if (!problem && (*arg->seconds < 0.001 || *arg->seconds > 86400))
			problem = "it must lie between 0.001 and 86400 seconds";
	} else if (arg->strings) {
		strlist_take(arg->strings, xstrdup(optarg));
	} else if (arg->pids) {
		problem = read_count(&pid, 1, INT_MAX);
		if (!problem && !pids_have(arg->pids, pid))
			pids_add(arg->pids, pid);
	} else {
		problem = read_choice(arg->choice, strrchr(arg->usage, ' '));
	}
	return problem;
}

static void handle_option(struct parser *parser, int option)
{
	const char letter[] = { '-', option, '\0' }, *name, *problem;
	size_t i = option < FIRST_LONG ? 0 : option - FIRST_LONG;

	while (option < FIRST_LONG && letter_of(parser->args[i]) != option)
		i++;
	name = option < FIRST_LONG ? letter : parser->names[i];
	problem = store(parser->args[i]);
	if (problem)
		fail_usage("%s '%s': %s", name, optarg, problem);
	if (parser->args[i]->then)
		parser->args[i]->then();
}

static void print_help(const struct parser *parser, const char *about)
{
	printf("%s\n%s", about, parser->count ? "\n" : "");
	for (size_t i = 0; i < parser->count; i++) {
		const char *usage = parser->args[i]->usage, *help = parser->args[i]->help;

		if (!help)
			printf("  %s\n", usage);
		else if (strlen(usage) > USAGE_WIDTH)
			printf("  %s\n  %*s  %s\n", usage, USAGE_WIDTH, "", help);
		else
			printf("  %-*s  %s\n", USAGE_WIDTH, usage, help);
	}
}

bool parse_args(int argc, char **argv, const struct syntax *syntax)
{
	struct parser parser = { .longs = { { "help", no_argument, NULL, 'h' } } };
	int option;

	stpcpy(parser.shorts, syntax->runs_command ? "+:h" : ":h");
	for (size_t i = 0; i < ARRAY_SIZE(syntax->tables); i++)
		for (const struct arg *arg = syntax->tables[i]; arg && arg->usage; arg++)
			add_option(&parser, arg);
	while ((option = next_option(argc, argv, &parser)) != -1) {
		if (option == 'h') {
			print_help(&parser, syntax->about);
			return false;
		}
		handle_option(&parser, option);
	}
	return true;
}
