// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>

#include "base/message.h"
#include "base/system_file.h"
#include "cli/command.h"
#include "device/diagnosis.h"
#include "events/event_names.h"
#include "symbols/kernel/kallsyms.h"

static const struct syntax syntax = {
	.command = "doctor",
	.usage =
		"usage: stackwell doctor\n"
		"\n"
		"Checks what recording needs, and says how to mend what is missing. It changes nothing.\n"
		"The status is 1 if a line says PROBLEM; a warning is about a feature, not about all.\n",
	.examples = "\nExample:\n"
		    "  sudo stackwell doctor\n",
};

/* Prints and frees @finding, or prints @otherwise. Returns whether there was no finding. */
static bool show(const char *severity, char *finding, const char *otherwise)
{
	bool is_well = !finding;

	printf("%-8s %s\n", is_well ? "ok" : severity, is_well ? otherwise : finding);
	free(finding);
	return is_well;
}

static bool require(char *problem, const char *otherwise)
{
	return show("PROBLEM", problem, otherwise);
}

/* Each step needs the one before it. */
static bool check_module(void)
{
	return require(diagnose_kernel(), "the kernel is recent enough") &&
	       require(diagnose_installation(), "the module is built for this kernel") &&
	       require(diagnose_signature(), "signature checks do not keep the module out") &&
	       require(diagnose_loading(), "the module is loaded");
}

static bool check_device(void)
{
	struct stackwell_info info;
	int fd;

	if (!require(diagnose_device(&fd, &info), "/dev/stackwell opens"))
		return false;
	show("warning", diagnose_version(&info),
	     "the module and the reader are both " STACKWELL_VERSION);
	printf("%-8s max_stack is %u, and max_contexts is %u\n", "ok", info.max_stack,
	       info.max_contexts);
	return true;
}

static char *diagnose_kernel_names(void)
{
	AUTO_CLOSE int fd = open(LIVE_KALLSYMS, O_RDONLY | O_CLOEXEC);

	if (read(fd, &(char){ 0 }, 1) <= 0)
		return xasprintf("%s is missing or empty, so kernel frames get no names; %s",
				 LIVE_KALLSYMS, WITHOUT_KALLSYMS);
	if (system_file_contains("2", "/proc/sys/kernel/kptr_restrict"))
		return xstrdup(
			"kernel.kptr_restrict is 2, so kernel frames get no names; run `sudo sysctl kernel.kptr_restrict=1`");
	return NULL;
}

static void check_features(void)
{
	static struct event_list events;
	const char *problem;

	show("warning", diagnose_kernel_names(), "kernel frames can be named");
	show("warning",
	     tracefs_path(&problem) ? NULL : xasprintf("-e cannot name tracepoints: %s", problem),
	     "-e can name tracepoints");
	event_list_add_default(&events);
	printf("%-8s the default event is %s\n", "ok", events.list.items[0].name);
}

static int prepare(char **rest)
{
	return *rest ? fail("doctor takes no argument, but got '%s'", *rest) : 0;
}

static int check(void)
{
	bool is_ready = check_module();

	show("warning", diagnose_lockdown(), "lockdown permits sampling");
	is_ready &= require(diagnose_privilege(), "this user may sample");
	if (!is_ready || !check_device())
		return EXIT_FAILURE;
	check_features();
	return EXIT_SUCCESS;
}

COMMAND(doctor, .summary = "say what keeps recording from working, and how to mend it",
	.run = check);
