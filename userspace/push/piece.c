// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>

#include "base/message.h"
#include "base/parse.h"
#include "base/safe_open.h"
#include "push/exchange.h"
#include "push/push.h"

/* What Pyroscope takes in one profile by default. */
#define MAX_REQUEST_STACKS 16000

/* The samples of one event, or the waits. OTLP has one kind of value in a profile. */
struct kind {
	struct selection selection;
	struct profile profile;
	struct otlp otlp;
};

struct delivery {
	const struct push *push;
	const struct piece *piece;
	const char *name;
	u64 serial; /* or 0 */
	VECTOR(struct kind *) kinds;
	struct progress progress;
	bool may_split;
};

static int load_kind(struct delivery *delivery, enum show show, const char *event)
{
	struct kind *kind = xcalloc(1, sizeof(*kind));

	*vector_push(&delivery->kinds) = kind;
	kind->selection = *delivery->push->selection;
	kind->selection.show = show;
	kind->selection.event = event;
	*vector_push(&kind->selection.inputs) = delivery->piece->path;
	return otlp_load(&kind->otlp, &kind->profile, &kind->selection, delivery->push->otlp,
			 delivery->kinds.count == 1);
}

static int load_kinds(struct delivery *delivery, const struct recording_info *info)
{
	for (u32 i = 0; i < info->nr_events; i++) {
		const char *event = info->events[i].name;
		u32 first = 0;

		while (strcmp(info->events[first].name, event) != 0)
			first++;
		if (first < i)
			warning("%s has the event %s twice; only the first is sent", delivery->name,
				event);
		else if (load_kind(delivery, SHOW_CPU, event))
			return -1;
	}
	/* A recording of locks may have all other waits too. */
	if (info->purpose != PURPOSE_CPU && load_kind(delivery, SHOW_OFF_CPU, NULL))
		return -1;
	return info->purpose == PURPOSE_LOCK ? load_kind(delivery, SHOW_LOCK, NULL) : 0;
}

/* Returns FATE_SENT if it can be. */
static enum fate load_piece(struct delivery *delivery)
{
	const char *path = delivery->piece->path;
	int fd = safe_open(AT_FDCWD, path, true);
	struct reader *reader;

	if (fd < 0 && errno == ENOENT)
		return FATE_REMOVED;
	if (fd < 0) {
		warning("cannot open %s: %s; the next run will try again", path,
			errno == EINVAL ? "it is not a file" : strerror(errno));
		return FATE_DENIED;
	}
	reader = reader_open_fd(fd, path);
	if (reader) {
		if (!is_number(recording_property(reader_info(reader), PIECE_SERIAL_KEY),
			       &delivery->serial))
			delivery->serial = 0;
		if (!load_kinds(delivery, reader_info(reader)))
			return FATE_SENT;
	}
	if (access(path, F_OK))
		return FATE_REMOVED;
	warning("%s cannot be read, and is not sent", path);
	return FATE_DAMAGED;
}

static void set_aside(struct delivery *delivery, const struct buffer *request, bool is_partly_taken,
		      const char *reason)
{
	AUTO_FREE struct buffer packed = { 0 };
	AUTO_FREE char *path = NULL;

	request_compress(request, &packed);
	path = ledger_set_aside(&delivery->push->ledger, delivery->piece,
				delivery->progress.of[PART_STACKS], &packed);
	warning("%s refused %s of %s (%s); it is %s%s", delivery->push->endpoint.origin,
		is_partly_taken ? "part of a request" : "a request", delivery->name, reason,
		path ? "set aside as " : "dropped", path ?: "");
	delivery->progress.of[PART_REFUSED] = true;
}

/* Returns whether the request, of @size bytes and @count stacks, is to be made again smaller. */
static bool make_room(struct delivery *delivery, size_t size, size_t count)
{
	u64 *max_size = &delivery->progress.of[PART_MAX_SIZE];

	/* A receiver for which that is too much takes nothing, so splitting would only cost. */
	if (size <= MIN_REQUEST_SIZE) {
		delivery->may_split = false;
		*max_size = delivery->push->max_size;
	}
	if (count == 1 || !delivery->may_split)
		return false;
	*max_size = MAX(size / 2, MIN_REQUEST_SIZE);
	return true;
}

/* @before is the number of stacks in the kinds before it. Returns FATE_SENT to go on. */
static enum fate send_kind(struct delivery *delivery, struct otlp *otlp, u64 before)
{
	const struct push *push = delivery->push;
	AUTO_FREE struct buffer request = { 0 }, reason = { 0 };
	u64 *progress = delivery->progress.of;

	while (progress[PART_STACKS] < before + otlp->stacks.count) {
		size_t count = otlp_encode(otlp, progress[PART_STACKS] - before, MAX_REQUEST_STACKS,
					   MIN(progress[PART_MAX_SIZE], push->max_size), &request);
		enum outcome outcome =
			exchange(&push->endpoint, &request, push->patience_ns, &reason);

		if (outcome >= OUTCOME_UNSENT)
			return outcome == OUTCOME_UNSENT ? FATE_STOPPED : FATE_BAD_SETTINGS;
		if (outcome == OUTCOME_TOO_LARGE && make_room(delivery, request.count, count))
			count = 0;
		else if (outcome != OUTCOME_TAKEN)
			set_aside(delivery, &request, outcome == OUTCOME_PARTLY_TAKEN,
				  text_string(&reason));
		else if (reason.count)
			warning("%s says of %s: %s", push->endpoint.origin, delivery->name,
				text_string(&reason));
		progress[PART_STACKS] += count;
		if (ledger_save(&push->ledger, delivery->piece, &delivery->progress))
			return FATE_STOPPED;
		hold_stop_signals(false);
		hold_stop_signals(true);
	}
	return FATE_SENT;
}

/*
 * Goes on where an earlier run stopped, unless other options have made other stacks of the piece.
 */
static enum fate send_piece(struct delivery *delivery)
{
	u64 *progress = delivery->progress.of, digest = delivery->piece->ended, before = 0;

	for (size_t i = 0; i < delivery->kinds.count; i++)
		digest = hash_text(delivery->name, digest ^ delivery->kinds.items[i]->otlp.digest);
	if (progress[PART_DIGEST] != digest) {
		progress[PART_DIGEST] = digest;
		progress[PART_STACKS] = progress[PART_REFUSED] = 0;
		progress[PART_MAX_SIZE] = delivery->push->max_size;
	}
	for (size_t i = 0; i < delivery->kinds.count; i++) {
		struct otlp *otlp = &delivery->kinds.items[i]->otlp;
		enum fate fate = send_kind(delivery, otlp, before);

		if (fate != FATE_SENT)
			return fate;
		before += otlp->stacks.count;
	}
	return progress[PART_REFUSED] ? FATE_REFUSED : FATE_SENT;
}

/* Whether the piece that was counted last is still there, so that the folder was not emptied. */
static bool last_is_kept(const struct delivery *delivery)
{
	const char *path = delivery->piece->path;
	AUTO_FREE char *file = xstrndup(path, strrchr(path, '.') - path);
	AUTO_FREE char *last = piece_name(file, delivery->progress.of[LAST_ENDED]);

	return !access(last, F_OK);
}

/* The pieces before this one that were never seen. An emptied folder begins again at 1. */
static u64 count_gap(const struct delivery *delivery)
{
	u64 last = delivery->progress.of[LAST_SERIAL], serial = delivery->serial;

	if (serial > last)
		return serial - last - 1;
	return !serial || last_is_kept(delivery) ? 0 : serial - 1;
}

/*
 * Whether it comes a second time after a crash, or out of turn. Names also fall in an emptied
 * folder if the clock has gone back, and those pieces are new.
 */
static bool was_counted(const struct delivery *delivery)
{
	u64 ended = delivery->piece->ended, last = delivery->progress.of[LAST_ENDED];

	return ended == last || (ended < last && last_is_kept(delivery));
}

static void count_piece(struct delivery *delivery, enum fate fate)
{
	static const enum progress_field totals[] = {
		[FATE_SENT] = TOTAL_SENT,	   [FATE_REFUSED] = TOTAL_REFUSED,
		[FATE_DAMAGED] = TOTAL_UNREADABLE, [FATE_DENIED] = TOTAL_UNREADABLE,
		[FATE_REMOVED] = TOTAL_REMOVED,
	};
	u64 *progress = delivery->progress.of, gap = count_gap(delivery);

	if (was_counted(delivery))
		return;
	progress[TOTAL_REMOVED] += gap;
	progress[totals[fate]]++;
	progress[LAST_ENDED] = delivery->piece->ended;
	progress[LAST_SERIAL] = delivery->serial ?: progress[LAST_SERIAL] + 1;
	if (gap)
		warning("%llu %s before %s %s removed unsent; %llu in all so far", gap,
			gap == 1 ? "piece" : "pieces", delivery->name, gap == 1 ? "was" : "were",
			progress[TOTAL_REMOVED]);
	if (fate == FATE_REMOVED)
		warning("%s was removed unsent; %llu in all so far", delivery->name,
			progress[TOTAL_REMOVED]);
}

enum fate push_piece(const struct push *push, const struct piece *piece)
{
	struct delivery delivery = { push, piece, basename(piece->path), .may_split = true };
	enum fate fate;

	if (ledger_load(&push->ledger, piece, &delivery.progress))
		return FATE_STOPPED;
	hold_stop_signals(false);
	fate = load_piece(&delivery);
	hold_stop_signals(true);
	if (fate == FATE_SENT)
		fate = send_piece(&delivery);
	if (fate >= FATE_STOPPED)
		return fate;
	count_piece(&delivery, fate);
	if (ledger_save(&push->ledger, piece, &delivery.progress) ||
	    (fate != FATE_DENIED && ledger_mark_done(&push->ledger, piece)))
		return FATE_STOPPED;
	return fate;
}
