// SPDX-License-Identifier: GPL-2.0
/*
 * Preloaded into a Ruby or a Python. At SIGUSR1, a copy of the process prints what
 * rb_profile_frames() or faulthandler says: both can crash on a frame that is half built.
 */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_FRAMES 1000
#define LEAST_OBJECT 0x100

typedef unsigned long value;

__attribute__((weak)) int rb_profile_frames(int start, int limit, value *frames, int *lines);
__attribute__((weak)) value rb_profile_frame_base_label(value frame);
__attribute__((weak)) value rb_profile_frame_method_name(value frame);
__attribute__((weak)) value rb_profile_frame_path(value frame);
__attribute__((weak)) char *rb_string_value_ptr(value *string);

static void (*print_frames)(int signal);

static const char *text_of(value string)
{
	return string < LEAST_OBJECT ? "" : rb_string_value_ptr(&string);
}

/* The signal may have come inside malloc(), which dprintf() calls. */
static void print(const char *text)
{
	if (write(STDERR_FILENO, text, strlen(text)) < 0)
		_exit(1);
}

static void print_ruby_frames(int signal)
{
	static value frames[MAX_FRAMES];
	static int lines[MAX_FRAMES];
	int count = rb_profile_frames(0, MAX_FRAMES, frames, lines);
	char line[512];

	(void)signal;
	for (int i = 0; i < count; i++) {
		const char *label = text_of(rb_profile_frame_base_label(frames[i]));

		snprintf(line, sizeof(line), "frame %s|%s|%d\n",
			 *label ? label : text_of(rb_profile_frame_method_name(frames[i])),
			 text_of(rb_profile_frame_path(frames[i])), lines[i]);
		print(line);
	}
	print("done\n");
}

static void handle(int number)
{
	long child = syscall(SYS_fork);

	if (!child) {
		signal(SIGSEGV, _exit);
		signal(SIGALRM, _exit);
		alarm(2);
		print_frames(number);
		_exit(0);
	}
	/* The signal of Ruby's timer ends a wait, and the frames would come an instant late. */
	TEMP_FAILURE_RETRY(waitpid((pid_t)child, NULL, 0));
}

/* Puts handle() in place of the runtime's handler. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int sigaction(int number, const struct sigaction *action, struct sigaction *former)
{
	static const struct sigaction ours = { .sa_handler = handle, .sa_flags = SA_RESTART };
	int (*real)(int, const struct sigaction *, struct sigaction *) =
		dlsym(RTLD_NEXT, "sigaction");

	if (!action || number != SIGUSR1 || action->sa_handler == SIG_DFL)
		return real(number, action, former);
	print_frames = rb_profile_frames ? print_ruby_frames : action->sa_handler;
	return real(number, &ours, former);
}
