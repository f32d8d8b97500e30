// SPDX-License-Identifier: GPL-2.0
#include "push/exchange.h"

#include <libdeflate.h>
#include <poll.h>
#include <signal.h>

#include "base/clock.h"
#include "base/message.h"
#include "base/protobuf.h"
#include "base/text.h"
#include "push/http.h"

#define FIRST_PAUSE_NS (250 * NSEC_PER_MSEC)
#define MAX_PAUSE_NS (60 * NSEC_PER_SEC)
#define MAX_RETRY_AFTER_SECONDS 3600
#define MAX_REASON_LENGTH 400
#define GZIP_LEVEL 6

/* The numbers of the fields of an answer, of its partial_success, and of google.rpc.Status. */
#define RESPONSE_PARTIAL_SUCCESS 1
#define PARTIAL_REJECTED_PROFILES 1
#define PARTIAL_MESSAGE 2
#define STATUS_MESSAGE 2

void hold_stop_signals(bool hold)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(hold ? SIG_BLOCK : SIG_UNBLOCK, &signals, NULL);
}

void request_compress(const struct buffer *request, struct buffer *packed)
{
	struct libdeflate_compressor *compressor =
		check_allocation(libdeflate_alloc_compressor(GZIP_LEVEL));

	vector_reserve(packed, libdeflate_gzip_compress_bound(compressor, request->count));
	packed->count = libdeflate_gzip_compress(compressor, request->items, request->count,
						 packed->items, packed->capacity);
	libdeflate_free_compressor(compressor);
}

/* Adds @said, after a colon if @reason has begun. It is cut only once its secrets are hidden. */
static void add_words(const struct endpoint *endpoint, struct cursor said, struct buffer *reason)
{
	AUTO_FREE struct buffer quoted = { 0 };
	AUTO_FREE char *words = NULL;

	if (!cursor_left(&said))
		return;
	words = xstrndup((const char *)cursor_here(&said), cursor_left(&said));
	words[strcspn(words, "\r\n")] = '\0';
	endpoint_quote(endpoint, words, &quoted);
	quoted.count = MIN(quoted.count, MAX_REASON_LENGTH);
	text_add(reason, reason->count ? ": " : "");
	text_add_clean(reason, text_string(&quoted));
}

static enum outcome judge_success(const struct endpoint *endpoint, struct cursor body,
				  struct buffer *reason)
{
	struct cursor partial = proto_find(body, RESPONSE_PARTIAL_SUCCESS);
	struct cursor count = proto_find(partial, PARTIAL_REJECTED_PROFILES);
	u64 rejected = cursor_leb128(&count, false);

	if (rejected)
		text_printf(reason, "it rejected %llu of the profiles", rejected);
	add_words(endpoint, proto_find(partial, PARTIAL_MESSAGE), reason);
	return rejected ? OUTCOME_PARTLY_TAKEN : OUTCOME_TAKEN;
}

/* What to look at after an answer that any request would get, or NULL for another. */
static const char *advice_on(const struct http_answer *answer)
{
	long status = answer->status;

	if (status / 100 == 3)
		return "no redirect is followed, so give the URL that it leads to";
	if (status == 401 || status == 403 || status == 407)
		return "see --header-file";
	if (status == 404 || status == 405 || status == 415)
		return "see that the URL is right, and that the receiver has a pipeline for profiles";
	if (status / 100 == 2 && answer->type == BODY_HTML)
		return "that is a web page, and no OTLP receiver";
	return NULL;
}

static enum outcome judge(const struct endpoint *endpoint, const struct http_answer *answer,
			  struct buffer *reason)
{
	struct cursor body = cursor_over(answer->body.items, answer->body.count);
	bool is_protobuf = answer->type == BODY_PROTOBUF;
	long status = answer->status;

	reason->count = 0;
	if (status / 100 == 2 && !advice_on(answer))
		return is_protobuf ? judge_success(endpoint, body, reason) : OUTCOME_TAKEN;
	if (status)
		text_printf(reason, "HTTP %ld", status);
	/* A redirect's text has its URL. */
	if (status / 100 != 3 && answer->type != BODY_HTML)
		add_words(endpoint, is_protobuf ? proto_find(body, STATUS_MESSAGE) : body, reason);
	if (answer->is_hopeless)
		return OUTCOME_BAD_SETTINGS;
	if (!status || status == 429 || (status >= 502 && status <= 504) || advice_on(answer))
		return OUTCOME_UNSENT;
	/* The collector answers 400 where the specification has 413. */
	if (status == 413 || (status == 400 && strstr(text_string(reason), "body too large")))
		return OUTCOME_TOO_LARGE;
	return OUTCOME_REFUSED;
}

/* From half of @pause to the whole, so that a fleet does not come back all at once. */
static u64 with_jitter(u64 pause)
{
	u32 random;

	return getentropy(&random, sizeof(random)) ? pause :
						     pause - (pause / 2 >> 16) * (u16)random;
}

static void rest(u64 ns)
{
	hold_stop_signals(false);
	poll(NULL, 0, (int)(ns / NSEC_PER_MSEC) + 1);
	hold_stop_signals(true);
}

enum outcome exchange(const struct endpoint *endpoint, const struct buffer *request,
		      u64 patience_ns, struct buffer *reason)
{
	static struct http_answer answer;
	AUTO_FREE struct buffer packed = { 0 };
	u64 began = now_ns(), pause = FIRST_PAUSE_NS, timeout_ms = endpoint->timeout_ms;
	enum outcome outcome;
	long reported = -1; /* the status of the latest warning */

	if (endpoint->wants_gzip)
		request_compress(request, &packed);
	for (;; pause = MIN(2 * pause, MAX_PAUSE_NS)) {
		u64 wait;

		http_post(endpoint->wants_gzip ? &packed : request, timeout_ms, &answer);
		outcome = judge(endpoint, &answer, reason);
		wait = MIN(answer.retry_after, MAX_RETRY_AFTER_SECONDS) * NSEC_PER_SEC +
		       with_jitter(pause);
		if (outcome != OUTCOME_UNSENT || advice_on(&answer) ||
		    now_ns() - began + wait > patience_ns)
			break;
		if (answer.status != reported)
			warning("cannot send to %s: %s; trying again", endpoint->origin,
				text_string(reason));
		reported = answer.status;
		/* Or a receiver that is always slow would get this request for ever. */
		if (answer.has_timed_out)
			timeout_ms = MIN(2 * timeout_ms, endpoint->max_timeout_ms);
		rest(wait);
	}
	if (outcome >= OUTCOME_UNSENT)
		fail("cannot send to %s: %s; %s", endpoint->origin, text_string(reason),
		     advice_on(&answer) ?: "what is not sent stays for the next run");
	else if (reported >= 0)
		note("%s answers again", endpoint->origin);
	return outcome;
}
