/* SPDX-License-Identifier: GPL-2.0 */
/* What is to be measured: -p, -t, -u, -a, -C, -G, or a command. */
#ifndef EVENTS_TARGET_H
#define EVENTS_TARGET_H

#include <pwd.h>
#include <sys/types.h>

#include "base/parse.h"
#include "events/cgroups.h"

#define MAX_CPU 8191

struct target {
	id_list pids;
	size_t nr_named_pids; /* the first; the others were found for -u or --descendants */
	const char *owner; /* -u */
	uid_t uid; /* the owner's */
	bool with_descendants;
	bool no_inherit;
	id_list tids;
	id_list cpus;
	bool all_cpus;
	const char *cgroup; /* the names that were given, parted by commas */
	cgroup_list cgroup_folders;
	const char *user; /* to run the command as */
	char **command; /* with another target, it only sets how long to measure */
	u64 delay_ns; /* before the duration begins */
	u64 duration_ns; /* or 0 */
};

/* Takes the rest of the command line, and refuses what is missing or does not go together. */
int target_finish(struct target *target, char **rest);
/* Whether an option names a target. */
bool target_is_given(const struct target *target);
/* Whether that is -a, -C or -G. */
bool target_names_cpus(const struct target *target);
bool target_has_cpu(const struct target *target, int cpu);
/* Whether the command is itself what is measured. */
bool target_is_command(const struct target *target);
/* Whether there are -p or -t targets, and all of them have exited. */
bool target_has_exited(const struct target *target);
/* By name or number. Returns NULL after a line that names @option. */
const struct passwd *find_user(const char *option, const char *name);
/* Adds the CPUs of a list in /sys/devices/system/cpu/, such as "online". */
void cpus_in_state(const char *state, id_list *cpus);

#endif
