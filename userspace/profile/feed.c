// SPDX-License-Identifier: GPL-2.0
#include "profile/feed.h"

#include <signal.h>
#include <string.h>

#include "base/message.h"

/* Weights are scaled up, so that a period of 1 can fade by an eighth too. */
#define FADING_SCALE 1024
#define FADING_DIVISOR 8
#define FORGOTTEN_BELOW_SHARE (1 << 20)

/* Keeps the tree's size in step with what is running now. */
static void forget_stacks(struct profile *profile, u64 least_weight)
{
	struct tree old = profile->tree;
	size_t count = 0;

	for (size_t i = 0; i < old.stacks.count; i++) {
		if (old.stacks.items[i].tally.weight >= least_weight)
			old.stacks.items[count++] = old.stacks.items[i];
	}
	tree_init(&profile->tree);
	tree_copy_stacks(&profile->tree, &old, old.stacks.items, count);
	tree_free(&old);
	profile_forget_nodes(profile);
}

void feed_clear(struct feed *feed)
{
	profile_clear(feed->profile);
	instructions_fade(&feed->instructions, 1);
}

void feed_age(struct feed *feed)
{
	struct tree *tree = &feed->profile->tree;
	u64 least = tree->total.weight / FORGOTTEN_BELOW_SHARE + FADING_DIVISOR;
	size_t nr_faded = 0;

	if (!feed->fades || feed->has_ended)
		return;
	instructions_fade(&feed->instructions, FADING_DIVISOR);
	for (size_t i = 0; i < tree->stacks.count; i++) {
		struct tally *tally = &tree->stacks.items[i].tally;

		tree->total.weight -= tally->weight / FADING_DIVISOR;
		tally->weight -= tally->weight / FADING_DIVISOR;
		nr_faded += tally->weight < least;
	}
	if (nr_faded > tree->stacks.count / 4)
		forget_stacks(feed->profile, least);
}

/* Reading may block for long, so the view has the profile meanwhile, and may cancel the thread. */
static int read_unlocked(void *lock, struct reader *reader, struct batch *batch)
{
	int result;

	pthread_mutex_unlock(lock);
	pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
	result = reader_next(reader, batch);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	pthread_mutex_lock(lock);
	return result;
}

static void *run(void *argument)
{
	struct feed *feed = argument;
	struct stream *stream = &feed->profile->stream;
	int result = 0;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	pthread_mutex_lock(&feed->lock);
	while (!feed->has_ended && (result = profile_next(feed->profile)) > 0) {
		for (size_t i = 0; i < stream->samples.count; i++)
			stream->samples.items[i].weight *= feed->fades ? FADING_SCALE : 1;
		profile_add_batch(feed->profile);
		instructions_add_batch(&feed->instructions, stream);
		feed->nr_batches++;
	}
	feed->has_failed = !feed->has_ended && result < 0;
	feed->has_ended = true;
	pthread_mutex_unlock(&feed->lock);
	return NULL;
}

int feed_start(struct feed *feed)
{
	sigset_t all, former;
	int error;

	pthread_mutex_init(&feed->lock, NULL);
	pthread_mutex_lock(&feed->lock);
	feed->profile->stream.read = read_unlocked;
	feed->profile->stream.read_context = &feed->lock;
	/* The new thread blocks all signals, so that they interrupt the view's wait for a key. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &former);
	error = pthread_create(&feed->thread, NULL, run, feed);
	pthread_sigmask(SIG_SETMASK, &former, NULL);
	return error ? fail("cannot start a thread: %s", strerror(error)) : 0;
}

int feed_stop(struct feed *feed)
{
	feed->has_ended = true;
	pthread_mutex_unlock(&feed->lock);
	pthread_cancel(feed->thread);
	pthread_join(feed->thread, NULL);
	return feed->has_failed ? -1 : 0;
}
