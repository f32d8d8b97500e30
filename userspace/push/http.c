// SPDX-License-Identifier: GPL-2.0
#include "push/http.h"

/* Its checks are macros with the names of functions. */
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>

#include "base/message.h"
#include "base/text.h"

#define LIBRARY "libcurl.so.4"
#define MAX_ANSWER_SIZE (64UL << 10)
#define PROTOBUF_TYPE "application/x-protobuf"

static struct {
	typeof(curl_easy_init) *easy_init;
	typeof(curl_easy_setopt) *easy_setopt;
	typeof(curl_easy_perform) *easy_perform;
	typeof(curl_easy_getinfo) *easy_getinfo;
	typeof(curl_easy_strerror) *easy_strerror;
	typeof(curl_slist_append) *slist_append;
} curl;

static CURL *handle;
static struct curl_slist *headers;
static char problem[CURL_ERROR_SIZE];

#define FIND(library, name) (curl.name = dlsym(library, "curl_" #name))
#define SET(option, value) curl.easy_setopt(handle, CURLOPT_##option, value)

static bool load_library(void)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY);

	return library && FIND(library, easy_init) && FIND(library, easy_setopt) &&
	       FIND(library, easy_perform) && FIND(library, easy_getinfo) &&
	       FIND(library, easy_strerror) && FIND(library, slist_append);
}

static size_t take_answer(const char *bytes, size_t one, size_t size, struct buffer *body)
{
	put_bytes(body, bytes, MIN(size, MAX_ANSWER_SIZE - body->count));
	return one * size;
}

static void add_header(const char *name, const char *value)
{
	AUTO_FREE char *line = xasprintf("%s: %s", name, value);

	headers = check_allocation(curl.slist_append(headers, line));
}

/* The server's certificate and name are verified, as libcurl does unless it is told not to. */
static bool set_tls_files(const struct endpoint *endpoint)
{
	if (endpoint->authorities) {
		/* Not every TLS library has a folder of them to turn off. */
		SET(CAPATH, NULL);
		if (SET(CAINFO, endpoint->authorities))
			return false;
	}
	return !SET(SSLCERT, endpoint->client_certificate) && !SET(SSLKEY, endpoint->client_key);
}

int http_init(const struct endpoint *endpoint)
{
	if (!load_library())
		return fail("push needs libcurl: %s; install libcurl4", dlerror());
	handle = check_allocation(curl.easy_init());
	add_header("Content-Type", PROTOBUF_TYPE);
	if (endpoint->wants_gzip)
		add_header("Content-Encoding", "gzip");
	for (size_t i = 0; i < endpoint->headers.count; i++)
		add_header(endpoint->headers.items[i].name, endpoint->headers.items[i].value);
	if (SET(URL, endpoint->url) || SET(HTTPHEADER, headers) ||
	    SET(USERAGENT, "stackwell/" STACKWELL_VERSION " OTel-OTLP-Exporter-C") ||
	    SET(WRITEFUNCTION, take_answer) || SET(ERRORBUFFER, problem) ||
	    !set_tls_files(endpoint))
		return fail("this %s refuses the URL or a TLS setting", LIBRARY);
	return 0;
}

void http_post(const struct buffer *body, u64 timeout_ms, struct http_answer *answer)
{
	const char *type = NULL;
	curl_off_t seconds = 0;
	CURLcode result;

	*answer = (struct http_answer){ .body = answer->body };
	answer->body.count = 0;
	SET(TIMEOUT_MS, (long)timeout_ms);
	SET(POSTFIELDSIZE_LARGE, (curl_off_t)body->count);
	SET(POSTFIELDS, body->items);
	SET(WRITEDATA, &answer->body);
	result = curl.easy_perform(handle);
	/* A status counts even if the rest did not come: the server has decided. */
	curl.easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &answer->status);
	if (answer->status < 200) {
		answer->status = 0;
		answer->has_timed_out = result == CURLE_OPERATION_TIMEDOUT;
		answer->is_hopeless = result == CURLE_URL_MALFORMAT ||
				      result == CURLE_SSL_CACERT_BADFILE ||
				      result == CURLE_SSL_CERTPROBLEM;
		answer->body.count = 0;
		text_add(&answer->body, *problem ? problem : curl.easy_strerror(result));
		return;
	}
	curl.easy_getinfo(handle, CURLINFO_RETRY_AFTER, &seconds);
	curl.easy_getinfo(handle, CURLINFO_CONTENT_TYPE, &type);
	answer->retry_after = MAX(seconds, 0);
	if (type && starts_with(type, PROTOBUF_TYPE))
		answer->type = BODY_PROTOBUF;
	else if (type && starts_with(type, "text/html"))
		answer->type = BODY_HTML;
}
