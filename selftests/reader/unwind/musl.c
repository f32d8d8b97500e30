// SPDX-License-Identifier: GPL-2.0
/* Goes through much of a C library, in two threads and their signal handlers. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT 12

static int numbers[COUNT];
static volatile double sum;

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static void add_one(int signal)
{
	sum += signal;
}

static void (*volatile indirect)(int) = add_one;

static void *work(void *result)
{
	char text[100];

	for (int i = 0; i < COUNT; i++) {
		char *copy;

		numbers[i] = i * 7 % COUNT;
		snprintf(text, sizeof(text), "%f %x %s", i * 1.37, i, "word");
		copy = strdup(text);
		sum += copy ? strtod(copy, NULL) : 0;
		free(copy);
	}
	qsort(numbers, COUNT, sizeof(*numbers), compare);
	indirect(1);
	raise(SIGUSR1);
	return result;
}

int main(void)
{
	pthread_t thread;
	jmp_buf target;

	signal(SIGUSR1, add_one);
	raise(SIGWINCH);
	if (!setjmp(target))
		longjmp(target, 1);
	work(NULL);
	return pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL);
}
