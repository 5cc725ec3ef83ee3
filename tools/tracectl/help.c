// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A command's help. It keeps the GNU layout, which help2man and bash-completion read: an option's
 * forms, two spaces or a new line, and its description.
 */
#include <string.h>

#include "tracectl.h"

#define LINE_WIDTH 80
#define DESCRIPTION_COLUMN 28

static void print_wrapped(const char *text, int column)
{
	g_auto(GStrv) words = g_strsplit(text, " ", -1);

	for (char **word = words; *word; word++) {
		int gap = word == words ? 2 : 1;
		int width = word == words ? 0 : strlen(*word);
		int limit = word == words ? DESCRIPTION_COLUMN : LINE_WIDTH;

		if (column + gap + width > limit) {
			putchar('\n');
			column = 0;
		}
		column += printf("%*s%s", MAX(DESCRIPTION_COLUMN - column, 1), "", *word);
	}
	putchar('\n');
}

static void print_option(const struct command_option *option)
{
	g_autoptr(GString) text = g_string_new(option->help);
	int column = option->letter ? printf("  -%c, ", option->letter) : printf("      ");

	column += printf("--%s", option->name);
	if (option->value_name)
		column += printf("=%s", option->value_name);

	if (option->type == OPTION_TYPE_LIST)
		g_string_append(text, "; can be repeated");
	if (option->preset)
		g_string_append_printf(text, " (default: %s)", option->preset);
	if (option->required)
		g_string_append(text, " (required)");
	print_wrapped(text->str, column);
}

static void print_examples(const char *examples)
{
	g_auto(GStrv) lines = g_strsplit(examples, "\n", -1);

	puts("\nExamples:");
	for (char **line = lines; *line; line++) {
		if (**line)
			printf("  %s\n", *line);
	}
}

void command_print_help(const struct command *command)
{
	static const struct command_option help = { "help", 'h', "show this help",
						    SETS_FLAG(NULL) };

	printf("Usage: tracectl %s [OPTION...]%s%s\n\n", command->name,
	       command->operands ? " " : "", command->operands ?: "");
	printf("%c%s.\n", g_ascii_toupper(command->summary[0]), command->summary + 1);
	if (command->description)
		printf("\n%s%s", command->description,
		       g_str_has_suffix(command->description, "\n") ? "" : "\n");

	puts("\nOptions:");
	for (const struct command_option *option = command->options; option && option->name;
	     option++)
		print_option(option);
	print_option(&help);

	if (command->print_more_help)
		command->print_more_help();
	if (command->examples)
		print_examples(command->examples);
}
