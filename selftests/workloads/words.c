// SPDX-License-Identifier: GPL-2.0
/* words FILE: two threads split, match, sort and print a file's words for ever, under a timer. */
#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>

#include "load.h"

#define BATCH 2000

static int compare(const void *a, const void *b)
{
	return strcasecmp(*(char *const *)a, *(char *const *)b);
}

static void tick(int signal)
{
	spin(1000L * signal);
}

static void *sort_words(void *path)
{
	FILE *in = fopen(path, "r"), *out = fopen("/dev/null", "w");
	char *words[BATCH], word[64];
	regex_t pattern;

	if (!in || !out || regcomp(&pattern, "^[a-z]+(ing|ed|s)$", REG_EXTENDED | REG_NOSUB))
		err(1, "%s", (char *)path);
	for (int count = 0;; count = 0) {
		while (count < BATCH && fscanf(in, "%63s", word) == 1)
			words[count++] = strdup(word);
		if (count < BATCH)
			rewind(in);
		qsort(words, count, sizeof(*words), compare);
		for (int i = 0; i < count; free(words[i++]))
			fprintf(out, "%s %d %.3f\n", words[i],
				regexec(&pattern, words[i], 0, NULL, 0), i / 7.0);
	}
}

int main(int argc, char **argv)
{
	const struct itimerval often = { { 0, 10000 }, { 0, 10000 } };

	if (argc != 2)
		errx(2, "usage: words FILE");
	signal(SIGALRM, tick);
	setitimer(ITIMER_REAL, &often, NULL);
	start_thread_with(NULL, sort_words, argv[1]);
	sort_words(argv[1]);
}
