// SPDX-License-Identifier: GPL-2.0
#include "events/target.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"
#include "base/process.h"
#include "base/system_file.h"
#include "events/tasks.h"

static bool has_exited(int id, bool is_process)
{
	AUTO_FREE char *status = system_file_read("/proc/%d/status", id);

	/* A task that cannot be looked at is not known to be gone. */
	if (!status)
		return errno == ENOENT || errno == ESRCH;
	return process_has_exited(status, is_process);
}

static int check_tasks(const struct target *target)
{
	for (size_t i = 0; i < target->pids.count; i++) {
		int pid = target->pids.items[i];
		AUTO_FREE char *status = system_file_read("/proc/%d/status", pid);
		long process = process_field(status, "\nTgid:", pid);

		if (!status && has_exited(pid, true))
			return fail("no process %d", pid);
		if (process != pid)
			return fail("%d is a thread of process %ld; use -t %d or -p %ld", pid,
				    process, pid, process);
		if (has_exited(pid, true))
			return fail("process %d has exited", pid);
	}
	for (size_t i = 0; i < target->tids.count; i++) {
		if (has_exited(target->tids.items[i], false))
			return fail("no thread %d", target->tids.items[i]);
	}
	return 0;
}

void cpus_in_state(const char *state, id_list *cpus)
{
	AUTO_FREE char *text = system_file_read("/sys/devices/system/cpu/%s", state);

	if (!text || !is_range_list(text, MAX_CPU, cpus)) {
		for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++)
			id_list_add(cpus, cpu);
	}
}

/* A CPU need only be present: one that is offline may come back. */
static int check_cpus(const struct target *target)
{
	AUTO_FREE id_list present = { 0 };

	cpus_in_state("present", &present);
	for (size_t i = 0; i < target->cpus.count; i++) {
		if (!id_list_has(&present, target->cpus.items[i]))
			return fail("no CPU %d; this machine has %zu, numbered from 0",
				    target->cpus.items[i], present.count);
	}
	return 0;
}

static bool names_tasks(const struct target *target)
{
	return target->pids.count || target->tids.count;
}

bool target_names_cpus(const struct target *target)
{
	return target->all_cpus || target->cpus.count || target->cgroup;
}

bool target_has_cpu(const struct target *target, int cpu)
{
	return !target->cpus.count || id_list_has(&target->cpus, cpu);
}

bool target_is_given(const struct target *target)
{
	return names_tasks(target) || target->owner || target_names_cpus(target);
}

bool target_is_command(const struct target *target)
{
	return target->command && !target_is_given(target);
}

const struct passwd *find_user(const char *option, const char *name)
{
	const struct passwd *user = getpwnam(name);
	u64 uid;

	if (!user && is_number(name, &uid) && uid < UINT_MAX)
		user = getpwuid(uid);
	if (!user)
		fail("%s: no user '%s'", option, name);
	return user;
}

/* A container's user is often only a number here. */
static int find_owner(struct target *target)
{
	const struct passwd *user;
	u64 uid;

	if (is_number(target->owner, &uid) && uid < UINT_MAX) {
		target->uid = uid;
		return 0;
	}
	user = find_user("-u", target->owner);
	target->uid = user ? user->pw_uid : 0;
	return user ? 0 : -1;
}

static int add_unnamed_processes(struct target *target)
{
	if (target->owner && (names_tasks(target) || target_names_cpus(target)))
		return fail("-u does not go with another target; --user says who runs the command");
	if (target->with_descendants && !target->pids.count)
		return fail("--descendants goes with -p");
	if (target->no_inherit && target_names_cpus(target))
		return fail("--no-inherit goes with a command, -p, -t or -u");
	if (target->owner && find_owner(target))
		return -1;
	target->nr_named_pids = target->pids.count;
	tasks_find_processes(target, &target->pids);
	if (target->owner && !target->pids.count)
		return fail("the user '%s' has no process; --user runs the command as that user",
			    target->owner);
	return 0;
}

int target_finish(struct target *target, char **rest)
{
	target->command = rest && rest[0] ? rest : NULL;
	if (!target->command && !target_is_given(target))
		return fail(
			"nothing to measure; give a command after --, or -p PID, -t TID, -a, -C CPUS or -G CGROUP");
	if (names_tasks(target) && target_names_cpus(target))
		return fail("-p and -t do not go with -a, -C or -G; choose tasks or CPUs");
	if (target->user && !target->command)
		return fail("--user says who runs the command, and there is no command");
	if (target->cgroup && cgroups_find(target->cgroup, &target->cgroup_folders))
		return -1;
	return check_tasks(target) || check_cpus(target) || add_unnamed_processes(target) ? -1 : 0;
}

bool target_has_exited(const struct target *target)
{
	for (size_t i = 0; i < target->pids.count; i++) {
		if (!has_exited(target->pids.items[i], true))
			return false;
	}
	for (size_t i = 0; i < target->tids.count; i++) {
		if (!has_exited(target->tids.items[i], false))
			return false;
	}
	return names_tasks(target);
}
