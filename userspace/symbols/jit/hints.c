// SPDX-License-Identifier: GPL-2.0
#include "symbols/jit/hints.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/process.h"

static const struct {
	const char *file;
	enum runtime_kind kind;
} marks[] = {
	{ "/libjvm.so", RUNTIME_JVM }, { "/libnode.so", RUNTIME_NODE },
	{ "/bin/node", RUNTIME_NODE }, { "/libcoreclr.so", RUNTIME_DOTNET },
	{ "/bin/java", RUNTIME_JVM },
};

static enum runtime_kind kind_mentioned_in(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		if (strstr(text, marks[i].file))
			return marks[i].kind;
	}
	return RUNTIME_OTHER;
}

/* Not by its mappings: listing thousands of those can take a minute if their lock is contended. */
struct runtime runtime_identify(int pid)
{
	int number = process_proc_number(pid);
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", number);
	struct runtime runtime = { .pid = pid };
	char program[PATH_MAX] = "";

	runtime.was_running = readlink(link, program, sizeof(program) - 1) > 0;
	runtime.kind = kind_mentioned_in(program);
	runtime.lacks_frame_pointers =
		runtime.kind == RUNTIME_JVM && !process_was_given(number, "+PreserveFramePointer");
	return runtime;
}

void hints_add_file(struct hints *hints, const char *path, int pid)
{
	enum runtime_kind kind = kind_mentioned_in(path);

	hints->sampled_in[kind] = pid;
	if (kind != RUNTIME_OTHER)
		hints->last_library = kind;
}

static void keep_first(struct runtime *kept, const struct runtime *runtime)
{
	if (!kept->pid)
		*kept = *runtime;
}

static enum runtime_kind kind_of(const struct hints *hints, const struct runtime *runtime)
{
	for (enum runtime_kind kind = RUNTIME_OTHER + 1; kind < RUNTIME_COUNT; kind++) {
		if (runtime->kind == kind ||
		    (!runtime->kind && hints->sampled_in[kind] == runtime->pid))
			return kind;
	}
	return runtime->was_running ? RUNTIME_OTHER : hints->last_library;
}

void hints_add_process(struct hints *hints, const struct runtime *runtime, enum jit_naming naming)
{
	enum runtime_kind kind = kind_of(hints, runtime);

	if (naming == JIT_NOT_SAMPLED)
		return;
	if (naming == JIT_NO_NAMES)
		keep_first(&hints->unnamed[kind], runtime);
	if (naming == JIT_MANY_UNNAMED && kind == RUNTIME_JVM)
		keep_first(&hints->stale_map, runtime);
	if (runtime->lacks_frame_pointers)
		keep_first(&hints->no_frame_pointers, runtime);
}

static void print_unnamed(enum runtime_kind kind, int pid)
{
	switch (kind) {
	case RUNTIME_JVM:
		note("hint: Java methods have no names (process %d): start it with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or run 'jcmd %d Compiler.perfmap' before the recording ends",
		     pid, pid);
		break;
	case RUNTIME_NODE:
		note("hint: JavaScript functions have no names (process %d): start node with --perf-basic-prof --interpreted-frames-native-stack",
		     pid);
		break;
	case RUNTIME_DOTNET:
		note("hint: .NET methods have no names (process %d): start it with DOTNET_PerfMapEnabled=1",
		     pid);
		break;
	default:
		note("hint: generated code has no names (process %d): have its runtime write /tmp/perf-%d.map or a jitdump",
		     pid, pid);
	}
}

static bool needs_flags(const struct hints *hints, enum runtime_kind kind)
{
	return !hints->has_recipe[kind] || hints->lacks_recipe[kind];
}

void hints_print(const struct hints *hints)
{
	for (enum runtime_kind kind = 0; kind < RUNTIME_COUNT; kind++) {
		if (hints->unnamed[kind].pid && needs_flags(hints, kind))
			print_unnamed(kind, hints->unnamed[kind].pid);
	}
	if (!needs_flags(hints, RUNTIME_JVM))
		return;
	if (hints->stale_map.pid)
		note("hint: the map of process %d lacks much of its code: run 'jcmd %d Compiler.perfmap' just before the recording ends",
		     hints->stale_map.pid, hints->stale_map.pid);
	if (hints->no_frame_pointers.pid)
		note("hint: for whole Java stacks (process %d), start it with -XX:+PreserveFramePointer",
		     hints->no_frame_pointers.pid);
}
