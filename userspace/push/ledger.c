// SPDX-License-Identifier: GPL-2.0
#include "push/ledger.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/message.h"
#include "base/parse.h"
#include "base/system_file.h"
#include "base/text.h"

#define MAX_SET_ASIDE 100
/* A push that was killed takes a moment to let go. */
#define LOCK_TRIES 100
#define LOCK_PAUSE_US 20000

static const char *const field_names[NR_PROGRESS_FIELDS] = {
	[LAST_ENDED] = "last_ended",
	[LAST_SERIAL] = "last_serial",
	[PART_DIGEST] = "part_digest",
	[PART_STACKS] = "part_stacks",
	[PART_MAX_SIZE] = "part_max_size",
	[PART_REFUSED] = "part_refused",
	[TOTAL_SENT] = "sent",
	[TOTAL_REFUSED] = "refused",
	[TOTAL_UNREADABLE] = "unreadable",
	[TOTAL_REMOVED] = "removed",
};

/* Returns NULL where the environment names none. */
static char *default_home(void)
{
	const char *of_unit = getenv("STATE_DIRECTORY"), *of_user = getenv("XDG_STATE_HOME");
	const char *home = getenv("HOME");

	if (of_unit && *of_unit)
		return xstrndup(of_unit, strcspn(of_unit, ":"));
	if (of_user && *of_user == '/')
		return xasprintf("%s/stackwell/push", of_user);
	return home && *home ? xasprintf("%s/.local/state/stackwell/push", home) : NULL;
}

/* Makes any missing parents too. */
static int make_folder(const char *parent, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s/", parent, name);

	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		if (access(path, F_OK) && mkdir(path, 0700) && errno != EEXIST)
			return fail("cannot make %s: %m; --state names another place", path);
	}
	return access(path, W_OK) ?
		       fail("cannot write in %s: %m; --state names another place", path) :
		       0;
}

int ledger_open(struct ledger *ledger, const char *home, const char *folder)
{
	AUTO_FREE char *chosen = home ? xstrdup(home) : default_home();
	AUTO_FREE char *real = realpath(folder, NULL);

	if (!real)
		return fail("cannot open %s: %m", folder);
	if (!chosen || !*chosen)
		return fail("push needs --state DIR, a place to note what it has sent");
	ledger->path = xasprintf("%s/%.64s-%016llx", chosen, basename(real), hash_text(real, 1));
	if (make_folder(ledger->path, "done") || make_folder(ledger->path, "refused"))
		return -1;
	ledger->fd = open(ledger->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return ledger->fd < 0 ? fail("cannot open %s: %m", ledger->path) : 0;
}

int ledger_lock(const struct ledger *ledger)
{
	for (int tries = 0; flock(ledger->fd, LOCK_EX | LOCK_NB); tries++) {
		if (errno != EWOULDBLOCK)
			return fail("cannot lock %s: %m", ledger->path);
		if (tries == LOCK_TRIES)
			return fail(
				"another push is sending this folder; for a second receiver, give another --state");
		usleep(LOCK_PAUSE_US);
	}
	return 0;
}

static int compare_names(const struct piece *a, const struct piece *b)
{
	return compare_numbers(a->ended, b->ended) ?: strcmp(basename(a->path), basename(b->path));
}

/* A mark goes only when the folder has later pieces, since one that is empty may be unmounted. */
int ledger_drop_done(const struct ledger *ledger, piece_list *pieces)
{
	AUTO_FREE char *path = xasprintf("%s/done", ledger->path);
	size_t mark = 0, kept = 0;
	piece_list done = { 0 };

	if (pieces_list(path, NULL, &done))
		return fail("cannot read %s: %m", path);
	for (size_t i = 0; i < pieces->count; i++) {
		struct piece piece = pieces->items[i];

		while (mark < done.count && compare_names(&done.items[mark], &piece) < 0)
			unlink(done.items[mark++].path);
		if (mark < done.count && !compare_names(&done.items[mark], &piece)) {
			free(piece.path);
			mark++;
		} else {
			pieces->items[kept++] = piece;
		}
	}
	pieces->count = kept;
	pieces_free(&done);
	return 0;
}

static char *mark_path(const struct ledger *ledger, const struct piece *piece)
{
	return xasprintf("%s/done/%s", ledger->path, basename(piece->path));
}

bool ledger_is_done(const struct ledger *ledger, const struct piece *piece)
{
	AUTO_FREE char *path = mark_path(ledger, piece);

	return !access(path, F_OK);
}

int ledger_mark_done(const struct ledger *ledger, const struct piece *piece)
{
	AUTO_FREE char *path = mark_path(ledger, piece);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	return fd < 0 ? fail("cannot write %s: %m", path) : 0;
}

static char *progress_path(const struct ledger *ledger, const struct piece *piece)
{
	const char *name = basename(piece->path);

	return xasprintf("%s/%.*s.progress", ledger->path, (int)(strrchr(name, '.') - name), name);
}

int ledger_load(const struct ledger *ledger, const struct piece *piece, struct progress *progress)
{
	AUTO_FREE char *path = progress_path(ledger, piece);
	AUTO_FREE char *text = system_file_read("%s", path);

	*progress = (struct progress){ 0 };
	if (!text && errno != ENOENT)
		return fail("cannot read %s: %m", path);
	for (char *rest = text; rest;) {
		char *number = strsep(&rest, "\n");
		unsigned int field;

		if (!is_choice(strsep(&number, " "), field_names, NR_PROGRESS_FIELDS, &field) ||
		    !number || !is_number(number, &progress->of[field])) {
			warning("%s is damaged, so its counts begin again", path);
			*progress = (struct progress){ 0 };
			return ledger_save(ledger, piece, progress);
		}
	}
	return 0;
}

/* @path has either its old contents or the new ones, whenever the machine stops. */
static int replace_file(const struct ledger *ledger, const char *path,
			const struct buffer *contents)
{
	AUTO_FREE char *draft = xasprintf("%s/draft", ledger->path);
	FILE *file = fopen(draft, "we");
	bool is_written = file &&
			  fwrite(contents->items, 1, contents->count, file) == contents->count &&
			  !fflush(file) && !fsync(fileno(file));

	if ((file && fclose(file)) || !is_written || rename(draft, path))
		return fail("cannot write %s: %m", path);
	return 0;
}

int ledger_save(const struct ledger *ledger, const struct piece *piece,
		const struct progress *progress)
{
	AUTO_FREE char *path = progress_path(ledger, piece);
	AUTO_FREE struct buffer text = { 0 };

	for (size_t i = 0; i < NR_PROGRESS_FIELDS; i++)
		text_printf(&text, "%s %llu\n", field_names[i], progress->of[i]);
	return replace_file(ledger, path, &text);
}

static int is_request(const struct dirent *entry)
{
	return ends_with(entry->d_name, strlen(entry->d_name), ".pb.gz");
}

char *ledger_set_aside(const struct ledger *ledger, const struct piece *piece, u64 first,
		       const struct buffer *body)
{
	AUTO_FREE char *folder = xasprintf("%s/refused", ledger->path);
	char *path = xasprintf("%s/%s.%llu.pb.gz", folder, basename(piece->path), first);
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_request, versionsort);

	for (int i = 0; i < count; i++) {
		AUTO_FREE char *old = xasprintf("%s/%s", folder, entries[i]->d_name);

		if (count - i >= MAX_SET_ASIDE)
			unlink(old);
		free(entries[i]);
	}
	if (!replace_file(ledger, path, body))
		return path;
	free(path);
	return NULL;
}
