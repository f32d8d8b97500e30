/* SPDX-License-Identifier: GPL-2.0 */
/* A profile that a thread keeps adding to while a view looks at it. */
#ifndef PROFILE_FEED_H
#define PROFILE_FEED_H

#include <pthread.h>

#include "profile/instructions.h"
#include "profile/profile.h"

/* The caller sets the members above the first blank line; the others begin as zero. */
struct feed {
	struct profile *profile;
	bool fades; /* old samples count less and less, and are forgotten in the end */

	pthread_t thread;
	pthread_mutex_t lock; /* over the profile and what follows */
	struct sampled_code instructions;
	u64 nr_batches;
	bool has_ended;
	bool has_failed;
};

/* Returns 0 with the lock held, or -1. */
int feed_start(struct feed *feed);
/* Call these with the lock held. feed_stop() returns -1 if reading had failed. */
int feed_stop(struct feed *feed);
/* Forgets the samples so far. */
void feed_clear(struct feed *feed);
/* Takes an eighth off every weight, if the feed fades. */
void feed_age(struct feed *feed);

#endif
