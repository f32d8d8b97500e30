// SPDX-License-Identifier: GPL-2.0
#include "cli/options/patterns.h"

#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "base/message.h"

#define FLAGS (REG_EXTENDED | REG_NOSUB)
/* A large recording has a hundred times as many names. */
#define TRIAL_NAMES 1000
#define TRIAL_SECONDS 1
#define LONGEST_TRIAL_NAME 400

/* Most names are short. They are made of the pattern's own letters, so as to get far into it. */
static void match_made_up_names(const regex_t *pattern, const char *text)
{
	AUTO_FREE char *letters = xasprintf("%s_:a", text);
	size_t nr_letters = strlen(letters);
	char name[LONGEST_TRIAL_NAME + 1];
	u64 state = 1;

	for (size_t i = 0; i < TRIAL_NAMES; i++) {
		size_t length = i % 100 ? 10 + i % 50 : LONGEST_TRIAL_NAME;

		for (size_t at = 0; at < length; at++) {
			state = state * 0x5851f42d4c957f2dULL + 1;
			name[at] = letters[(i % 3 ? state >> 33 : i / 3) % nr_letters];
		}
		name[length] = '\0';
		(void)regexec(pattern, name, 0, NULL, 0);
	}
}

/*
 * The C library can take any time and memory over a short pattern, and cannot be interrupted. So a
 * child tries it first, and a timer ends that.
 */
static bool passes_trial(const char *text)
{
	pid_t child = fork();
	int status = 0;

	if (!child) {
		regex_t pattern;

		signal(SIGPROF, SIG_DFL);
		setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = TRIAL_SECONDS },
			  NULL);
		if (!regcomp(&pattern, text, FLAGS))
			match_made_up_names(&pattern, text);
		_exit(0);
	}
	if (child > 0)
		waitpid(child, &status, 0);
	return !status;
}

int regex_list_add(regex_list *patterns, const char *option, const char *text)
{
	char reason[128];
	regex_t *pattern;
	int error;

	/* Only repeats and back-references are dear. */
	if (strpbrk(text, "*+?{\\") && !passes_trial(text))
		return fail(
			"%s: '%s' would take too long to match; use fewer nested or counted repeats, and no back-reference",
			option, text);
	pattern = xmalloc(sizeof(*pattern));
	error = regcomp(pattern, text, FLAGS);
	if (!error) {
		*vector_push(patterns) = pattern;
		return 0;
	}
	regerror(error, pattern, reason, sizeof(reason));
	free(pattern);
	return fail("%s: '%s' is not a regular expression: %s", option, text, reason);
}
