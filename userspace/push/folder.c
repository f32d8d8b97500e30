// SPDX-License-Identifier: GPL-2.0
/*
 * Each piece gets a process. Its end gives back all that the piece needed, however long push runs,
 * and a piece that is too much for the machine does not hold up the rest.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/message.h"
#include "push/exchange.h"
#include "push/push.h"

#define MAX_CRASHES 3
/* For file systems that tell of no changes. It is longer than a piece of the service's. */
#define LOOK_AGAIN_MS 120000
/* Listing a week of pieces costs more than sending one, but it clears the marks of those gone. */
#define PIECES_PER_LISTING 60

struct run {
	const struct push *push;
	struct intern_set passed_over; /* the paths of pieces that are left to the next run */
	u64 fates[FATE_BAD_SETTINGS + 1];
};

static volatile pid_t sender;
static bool follows;

/* The sender first sees its request through, or that would be sent again. */
static void stop(int signal)
{
	if (sender > 0 && !kill(sender, SIGTERM))
		waitpid(sender, NULL, 0);
	if (follows)
		_exit(EXIT_SUCCESS);
	raise(signal);
}

/* A second signal of the same kind does not wait. */
static void handle_stop_signals(void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESETHAND | SA_NODEFER };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
}

/* Returns the status that waitpid() gives, or -1. */
static int run_sender(const struct push *push, const struct piece *piece)
{
	pid_t parent = getpid();
	int status;

	hold_stop_signals(true);
	sender = fork();
	if (!sender) {
		handle_stop_signals(SIG_DFL);
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		_exit(getppid() == parent ? push_piece(push, piece) : FATE_STOPPED);
	}
	hold_stop_signals(false);
	if (sender < 0 || waitpid(sender, &status, 0) < 0)
		status = fail("cannot run a process for %s: %m", piece->path);
	sender = 0;
	return status;
}

static enum fate deliver(const struct push *push, const struct piece *piece)
{
	for (int crashes = 0; crashes < MAX_CRASHES; crashes++) {
		int status = run_sender(push, piece);

		if (status < 0)
			return FATE_STOPPED;
		if (WIFEXITED(status) && WEXITSTATUS(status) >= FATE_SENT &&
		    WEXITSTATUS(status) <= FATE_BAD_SETTINGS)
			return WEXITSTATUS(status);
	}
	warning("the process that sends %s has died %d times; the next run will try again",
		piece->path, MAX_CRASHES);
	return FATE_DENIED;
}

static bool is_passed_over(const struct run *run, const struct piece *piece)
{
	for (size_t i = 0; i < run->passed_over.strings.count; i++) {
		if (!strcmp(run->passed_over.strings.items[i].bytes, piece->path))
			return true;
	}
	return false;
}

static bool has_stopped(const struct run *run)
{
	return run->fates[FATE_STOPPED] || run->fates[FATE_BAD_SETTINGS];
}

static void send_piece(struct run *run, const struct piece *piece)
{
	enum fate fate;

	if (is_passed_over(run, piece))
		return;
	fate = deliver(run->push, piece);
	if (fate == FATE_DENIED)
		intern(&run->passed_over, piece->path, strlen(piece->path));
	run->fates[fate]++;
}

/* Sends what the folder has now. */
static void send_all(struct run *run)
{
	const struct push *push = run->push;
	piece_list pieces = { 0 };

	if (pieces_list(push->folder, NULL, &pieces)) {
		fail("cannot read %s: %m", push->folder);
		run->fates[FATE_STOPPED]++;
	} else if (ledger_drop_done(&push->ledger, &pieces)) {
		run->fates[FATE_STOPPED]++;
	}
	for (size_t i = 0; i < pieces.count && !has_stopped(run); i++)
		send_piece(run, &pieces.items[i]);
	pieces_free(&pieces);
}

/*
 * Waits until pieces come. Returns true if that is just one, which @piece then is; its path is to
 * be freed either way. An event without a name is of the folder itself.
 */
static bool await_one_piece(int changes, const char *folder, struct piece *piece)
{
	char bytes[4096] __attribute__((aligned(__alignof__(struct inotify_event))));
	const struct inotify_event *event;
	size_t news = 0;
	ssize_t size;

	while (!news && poll(&(struct pollfd){ changes, POLLIN, 0 }, 1, LOOK_AGAIN_MS) > 0) {
		while ((size = read(changes, bytes, sizeof(bytes))) > 0) {
			for (char *at = bytes; at < bytes + size;
			     at += sizeof(*event) + event->len) {
				event = (const void *)at;
				if (!event->len)
					news++;
				else if (*event->name != '.' &&
					 piece_name_parse(event->name, &piece->ended) && !news++)
					piece->path = piece_path(folder, event->name);
			}
		}
	}
	return news == 1 && piece->path;
}

/* A piece gets its name when it is finished. The watch is renewed, as the folder may be. */
static void follow(struct run *run)
{
	AUTO_CLOSE int changes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	const struct push *push = run->push;

	note("sending the pieces of %s to %s", push->folder, push->endpoint.origin);
	while (!has_stopped(run)) {
		bool is_one = true;

		inotify_add_watch(changes, push->folder, IN_MOVED_TO | IN_CLOSE_WRITE);
		send_all(run);
		for (int i = 0; i < PIECES_PER_LISTING && is_one && !has_stopped(run); i++) {
			struct piece piece = { 0 };

			is_one = await_one_piece(changes, push->folder, &piece);
			if (is_one && !ledger_is_done(&push->ledger, &piece))
				send_piece(run, &piece);
			free(piece.path);
		}
	}
}

enum push_result push_folder(const struct push *push)
{
	struct run run = { .push = push };
	const u64 *fates = run.fates;
	u64 unreadable;

	if (ledger_lock(&push->ledger))
		return PUSH_INCOMPLETE;
	follows = push->follows;
	signal(SIGCHLD, SIG_DFL);
	handle_stop_signals(stop);
	if (follows)
		follow(&run);
	else
		send_all(&run);
	intern_set_free(&run.passed_over);
	unreadable = fates[FATE_DAMAGED] + fates[FATE_DENIED];
	note("pieces: %llu sent, %llu refused, %llu unreadable", fates[FATE_SENT],
	     fates[FATE_REFUSED], unreadable);
	if (fates[FATE_BAD_SETTINGS])
		return PUSH_BAD_SETTINGS;
	return fates[FATE_REFUSED] || unreadable || fates[FATE_STOPPED] ? PUSH_INCOMPLETE :
									  PUSH_COMPLETE;
}
