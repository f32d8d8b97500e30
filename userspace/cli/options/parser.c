// SPDX-License-Identifier: GPL-2.0
#include "cli/options/parser.h"

#include <getopt.h>
#include <stdio.h>

#include "base/message.h"
#include "base/parse.h"
#include "base/text.h"

#define HELP_COLUMN 27
/* getopt_long() returns a letter, or this plus an index in known.options. */
#define FIRST_LONG 0x100

static const struct cli_option help_option = { .name = "help", .letter = 'h' };

/* What getopt_long() is given. Like its own state, there is one for the process. */
static struct {
	VECTOR(const struct cli_option *) options;
	VECTOR(struct option) names;
	struct buffer letters;
} known;

static bool ends_table(const struct cli_option *option)
{
	return !option->name && !option->letter && !option->help;
}

const struct cli_option *option_find(const struct cli_option *table, const char *name)
{
	for (; !ends_table(table); table++) {
		if (table->name && !strcmp(table->name, name))
			return table;
	}
	return NULL;
}

int option_take(const struct cli_option *option, const char *argument)
{
	AUTO_FREE char *what =
		option->letter ? xasprintf("-%c", option->letter) : xasprintf("--%s", option->name);

	if (option->number)
		return parse_number(what, argument, 1, option->max, option->number);
	if (option->set)
		*option->set = true;
	if (option->clear)
		*option->clear = false;
	if (option->text)
		*option->text = argument;
	if (option->choice)
		*option->choice = option->value;
	if (option->bits)
		*option->bits |= option->value;
	return option->take ? option->take(argument) : 0;
}

static void print_option(const struct cli_option *option)
{
	int width = 0;

	if (option->letter)
		width += printf("  -%c%s", option->letter, option->name ? "," : "");
	if (option->name)
		width += printf("%*s--%s", 6 - width, "", option->name);
	if (option->argument)
		width += printf("%s%s", *option->argument == '[' ? "" : " ", option->argument);
	if (width > HELP_COLUMN - 2)
		printf("\n%*s", HELP_COLUMN, "");
	else if (width)
		printf("%*s", HELP_COLUMN - width, "");
	for (const char *c = option->help; *c; c++)
		printf("%c%*s", *c, width && *c == '\n' ? HELP_COLUMN : 0, "");
	putchar('\n');
}

/* Returns the exit status. */
static int print_help(const struct syntax *syntax)
{
	fputs(syntax->usage, stdout);
	for (size_t i = 0; i < known.options.count; i++) {
		if (known.options.items[i]->help)
			print_option(known.options.items[i]);
	}
	return fputs(syntax->examples, stdout) < 0;
}

static void add_name(const char *name, int has_argument, int key)
{
	for (size_t i = 0; i < known.names.count; i++) {
		if (!strcmp(known.names.items[i].name, name))
			return;
	}
	*vector_push(&known.names) = (struct option){ name, has_argument, NULL, key };
}

static void add_option(const struct cli_option *option)
{
	int key = option->letter ?: FIRST_LONG + (int)known.options.count;
	int has_argument = option->argument ? required_argument : no_argument;

	if (option->may_stand_alone || (option->argument && *option->argument == '['))
		has_argument = optional_argument;
	if (option->letter)
		text_printf(&known.letters, "%c%.*s", option->letter, has_argument, "::");
	if (option->name)
		add_name(option->name, has_argument, key);
	if (option->alias)
		add_name(option->alias, has_argument, key);
	*vector_push(&known.options) = option;
}

/* @key is ':' or '?'. @word is NULL unless the option is a long one. Returns -1. */
static int report_mistake(const char *command, int key, const char *word)
{
	unsigned int matches = 0;
	int length;

	if (key == ':')
		return word ? fail("%s needs a value", word) : fail("-%c needs a value", optopt);
	if (!word)
		return fail("unknown option '-%c'; `stackwell %s --help` lists the options", optopt,
			    command);
	length = (int)strcspn(word, "=");
	if (optopt)
		return fail("%.*s takes no value", length, word);
	for (const struct option *each = known.names.items; each->name; each++)
		matches += !strncmp(each->name, word + 2, length - 2);
	return fail("%s option '%.*s'; `stackwell %s --help` lists the options",
		    matches > 1 ? "ambiguous" : "unknown", length, word, command);
}

/* Returns 1 after an option, 0 at their end, or -1. */
static int take_next(const struct syntax *syntax, int argc, char **argv)
{
	int before = optind;
	int key = getopt_long(argc, argv, text_string(&known.letters), known.names.items, NULL);
	/* Within a group of short options, optind has not moved. */
	bool is_long = optind > before && starts_with(argv[optind - 1], "--");

	if (key == 'h')
		exit(print_help(syntax));
	for (size_t i = 0; i < known.options.count; i++) {
		const struct cli_option *option = known.options.items[i];

		if (key != (option->letter ?: FIRST_LONG + (int)i))
			continue;
		if (option->may_stand_alone && !optarg && argv[optind] && *argv[optind] != '-')
			optarg = argv[optind++];
		if ((syntax->take ?: option_take)(option, optarg))
			return -1;
		while (option->take_further && argv[optind] && *argv[optind] != '-') {
			if (option->take_further(argv[optind++]))
				return -1;
		}
		return 1;
	}
	return key < 0 ? 0 :
			 report_mistake(syntax->command, key, is_long ? argv[optind - 1] : NULL);
}

char **options_parse(const struct syntax *syntax, int argc, char **argv)
{
	int result;

	text_add(&known.letters, syntax->options_come_first ? "+:" : ":");
	add_option(&help_option);
	for (size_t i = 0; i < ARRAY_SIZE(syntax->tables) && syntax->tables[i]; i++) {
		for (const struct cli_option *each = syntax->tables[i]; !ends_table(each); each++)
			add_option(each);
	}
	*vector_push(&known.names) = (struct option){ 0 };
	while ((result = take_next(syntax, argc, argv))) {
		if (result < 0)
			exit(EXIT_USAGE);
	}
	return argv + optind;
}
