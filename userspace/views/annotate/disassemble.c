// SPDX-License-Identifier: GPL-2.0
#include "views/annotate/annotate.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#include "unwind/machine.h"

/* The linker defines it: this program's own. */
extern const ElfW(Ehdr) __ehdr_start;

/* The machine's own objdump knows no other. The others have the machine in their names. */
static char *objdump_for(unsigned int machine)
{
	const struct machine *wanted = machine_by_elf_number(machine);
	const struct machine *own = machine_by_elf_number(__ehdr_start.e_machine);

	if (!wanted || (own && !strcmp(own->triplet, wanted->triplet)))
		return xstrdup("objdump");
	return xasprintf("%s-objdump", wanted->triplet);
}

/* Returns its standard output and standard error, or NULL with errno set. */
static FILE *start_program(char **words, pid_t *child)
{
	posix_spawn_file_actions_t actions;
	int ends[2], error;

	if (pipe2(ends, O_CLOEXEC))
		return NULL;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
	error = posix_spawnp(child, words[0], &actions, NULL, words, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (!error)
		return check_allocation(fdopen(ends[0], "r"));
	close(ends[0]);
	errno = error;
	return NULL;
}

/* Takes "  1189:\tadd    %rax,%rdx". Returns whether @line is like that. */
static bool take_instruction(char *line, listing *instructions)
{
	struct buffer text = { 0 };
	char *rest;
	u64 address = strtoull(line, &rest, 16);

	if (rest == line || rest[0] != ':' || (rest[1] != '\t' && rest[1] != ' ') ||
	    (instructions->count &&
	     address <= instructions->items[instructions->count - 1].address))
		return false;
	for (char *tab = rest; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	text_add_clean(&text, rest + strspn(rest, ": "));
	*vector_push(instructions) = (struct listed){ address, .text = (char *)text_string(&text) };
	return true;
}

int disassemble(const struct annotate_options *options, const struct function_code *code,
		listing *instructions, struct buffer *problem)
{
	AUTO_FREE char *program =
		options->objdump ? xstrdup(options->objdump) : objdump_for(code->machine);
	AUTO_FREE char *start = xasprintf("--start-address=0x%llx", code->start);
	AUTO_FREE char *stop = xasprintf("--stop-address=0x%llx", code->end);
	char *words[] = { program,
			  "-d",
			  "-z",
			  "-C",
			  "--no-show-raw-insn",
			  start,
			  stop,
			  (char *)code->path,
			  options->style ? "-M" : NULL,
			  (char *)options->style,
			  NULL };
	AUTO_FREE struct buffer complaint = { 0 };
	AUTO_FREE char *line = NULL;
	size_t size = 0;
	int status = 0;
	pid_t child;
	FILE *output = start_program(words, &child);

	if (!output) {
		text_printf(
			problem,
			"cannot run %s: %m; install binutils for that machine, or name another with --objdump",
			program);
		return -1;
	}
	while (getline(&line, &size, output) > 0) {
		line[strcspn(line, "\n")] = '\0';
		if (!take_instruction(line, instructions) && strstr(line, "objdump: ")) {
			text_add(&complaint, "; ");
			text_add_clean(&complaint, line);
		}
	}
	fclose(output);
	waitpid(child, &status, 0);
	if (!status && instructions->count)
		return 0;
	text_printf(problem, "%s did not disassemble ", program);
	text_add_clean(problem, code->path);
	text_add(problem, text_string(&complaint));
	return -1;
}
