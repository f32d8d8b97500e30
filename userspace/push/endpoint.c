// SPDX-License-Identifier: GPL-2.0
#include "push/endpoint.h"

#include <ctype.h>
#include <limits.h>
#include <regex.h>
#include <stdio.h>
#include <strings.h>

#include "base/line_reader.h"
#include "base/message.h"
#include "base/parse.h"
#include "base/system_file.h"
#include "base/text.h"

#define GENERAL "OTEL_EXPORTER_OTLP_"
#define SPECIFIC GENERAL "PROFILES_"
#define PROFILES_PATH "/v1development/profiles"
#define URL_FORM "^(https?://([^][/?#@:]+|\\[[^]]+])(:[0-9]*)?)($|[/?#])"
#define DEFAULT_TIMEOUT_MS 10000
#define DEFAULT_MAX_TIMEOUT_MS 80000
#define BLANKS " \t\r"
/* A shorter word is no secret, and hiding it would spoil every message. */
#define MIN_SECRET_LENGTH 4

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && strchr(BLANKS, text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, BLANKS);
}

/* Leaves %00 as it is, since it would end the text. */
static char *decode_percents(char *text)
{
	char *to = text;

	for (const char *from = text; *from; to++) {
		bool is_escape = *from == '%' && isxdigit((u8)from[1]) && isxdigit((u8)from[2]) &&
				 !starts_with(from, "%00");

		*to = is_escape ? strtol((char[]){ from[1], from[2], 0 }, NULL, 16) : *from;
		from += is_escape ? 3 : 1;
	}
	*to = '\0';
	return text;
}

char *take_listed_pair(char **rest, char **value)
{
	char *key;

	*value = strsep(rest, ",");
	key = decode_percents(trim(strsep(value, "=")));
	if (*value)
		*value = decode_percents(trim(*value));
	return key;
}

static struct endpoint_header *find_header(const struct endpoint *endpoint, const char *name)
{
	for (size_t i = 0; i < endpoint->headers.count; i++) {
		if (!strcasecmp(endpoint->headers.items[i].name, name))
			return &endpoint->headers.items[i];
	}
	return NULL;
}

/* @source says in a message where it is from. @value may be NULL. */
static int set_header(struct endpoint *endpoint, const char *source, const char *name,
		      const char *value)
{
	static const char *const own[] = { "Content-Type", "Content-Encoding", "Content-Length",
					   "Transfer-Encoding" };
	struct endpoint_header *header = find_header(endpoint, name);

	if (!*name || !value || !*value)
		return fail("%s: a header needs a name and a value, as in NAME=VALUE", source);
	for (const char *c = name; *c; c++) {
		if (!isalnum((u8)*c) && !strchr("!#$%&'*+-.^_`|~", *c))
			return fail("%s: a header's name has a character that HTTP forbids",
				    source);
	}
	for (const char *c = value; *c; c++) {
		if (iscntrl((u8)*c) && *c != '\t')
			return fail("%s: a header's value has a control character", source);
	}
	for (size_t i = 0; i < ARRAY_SIZE(own); i++) {
		if (!strcasecmp(name, own[i]))
			return fail("%s: push sets %s itself", source, own[i]);
	}
	if (!header) {
		header = vector_push(&endpoint->headers);
		*header = (struct endpoint_header){ .name = xstrdup(name) };
	}
	free(header->value);
	header->value = xstrdup(value);
	return 0;
}

static int take_header_line(struct endpoint *endpoint, const char *source, char *line)
{
	const char *name = trim(strsep(&line, ":="));

	return set_header(endpoint, source, name, line ? trim(line) : NULL);
}

int endpoint_add_header(struct endpoint *endpoint, const char *line)
{
	AUTO_FREE char *copy = xstrdup(line);

	return take_header_line(endpoint, "--header", copy);
}

int endpoint_add_header_file(struct endpoint *endpoint, const char *path)
{
	AUTO_FREE char *text = system_file_read("%s", path);
	unsigned int number = 0;
	char *rest = text;

	if (!text)
		return fail("--header-file %s: %m", path);
	if (starts_with(text, BYTE_ORDER_MARK))
		rest += strlen(BYTE_ORDER_MARK);
	while (rest) {
		AUTO_FREE char *source = xasprintf("%s, line %u", path, ++number);
		char *line = trim(strsep(&rest, "\n"));

		if (*line && *line != '#' && take_header_line(endpoint, source, line))
			return -1;
	}
	return 0;
}

/* A variable that is empty counts as unset. */
struct variable {
	char name[64];
	const char *value; /* or NULL */
};

static struct variable find_variable(const char *suffix)
{
	static const char *const prefixes[] = { SPECIFIC, GENERAL };
	struct variable found = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes) && !found.value; i++) {
		const char *value;

		snprintf(found.name, sizeof(found.name), "%s%s", prefixes[i], suffix);
		value = getenv(found.name);
		found.value = value && *value ? value : NULL;
	}
	return found;
}

static int take_listed_headers(struct endpoint *endpoint)
{
	struct variable list = find_variable("HEADERS");
	AUTO_FREE char *copy = xstrdup(list.value ?: "");

	for (char *rest = copy, *value; rest;) {
		const char *name = take_listed_pair(&rest, &value);

		if ((*name || value) && !find_header(endpoint, name) &&
		    set_header(endpoint, list.name, name, value))
			return -1;
	}
	return 0;
}

/* @source says in a message where it is from. A base gets the path of profiles if it lacks it. */
static int take_url(struct endpoint *endpoint, const char *source, const char *url, bool is_base)
{
	size_t length = strcspn(url, "?#");
	const char *query = url + length;
	AUTO_FREE char *path = NULL;
	regmatch_t parts[2];
	regex_t form;
	int mismatch = regcomp(&form, URL_FORM, REG_EXTENDED | REG_ICASE) ?:
			       regexec(&form, url, ARRAY_SIZE(parts), parts, 0);

	regfree(&form);
	if (mismatch)
		return fail("%s takes a URL such as https://HOST:4318%s", source,
			    strchr(url, '@') ? "; a user and a password go in --header-file" : "");
	while (is_base && url[length - 1] == '/')
		length--;
	path = xstrndup(url, length);
	is_base &= !ends_with(path, length, PROFILES_PATH);
	endpoint->url = xasprintf("%s%s%s", path, is_base ? PROFILES_PATH : "", query);
	endpoint->origin = xstrndup(url, parts[1].rm_eo);
	return 0;
}

static int take_file(const char *suffix, const char **path)
{
	struct variable file = find_variable(suffix);

	*path = file.value;
	/* The value is not shown: it may be the key itself, given by mistake. */
	if (*path && access(*path, R_OK))
		return fail("cannot read the file that %s names: %m", file.name);
	return 0;
}

static int take_tls_files(struct endpoint *endpoint)
{
	if (take_file("CERTIFICATE", &endpoint->authorities) ||
	    take_file("CLIENT_CERTIFICATE", &endpoint->client_certificate) ||
	    take_file("CLIENT_KEY", &endpoint->client_key))
		return -1;
	if (endpoint->client_key && !endpoint->client_certificate)
		return fail(GENERAL "CLIENT_KEY needs " GENERAL "CLIENT_CERTIFICATE");
	return 0;
}

int endpoint_finish(struct endpoint *endpoint, const char *base_url)
{
	struct variable url = find_variable("ENDPOINT"), protocol = find_variable("PROTOCOL");
	struct variable compression = find_variable("COMPRESSION");
	struct variable timeout = find_variable("TIMEOUT");

	if (!base_url && !url.value)
		return fail("push needs --otlp URL, or " GENERAL "ENDPOINT; there is no default");
	if (protocol.value && strcasecmp(protocol.value, "http/protobuf") != 0)
		return fail("%s is '%s', and push speaks only http/protobuf", protocol.name,
			    protocol.value);
	endpoint->wants_gzip = !compression.value || !strcasecmp(compression.value, "gzip");
	if (!endpoint->wants_gzip && strcasecmp(compression.value, "none") != 0)
		return fail("%s takes gzip or none, not '%s'", compression.name, compression.value);
	endpoint->timeout_ms = DEFAULT_TIMEOUT_MS;
	if (timeout.value &&
	    parse_number(timeout.name, timeout.value, 0, INT_MAX, &endpoint->timeout_ms))
		return -1;
	endpoint->max_timeout_ms = timeout.value ? endpoint->timeout_ms : DEFAULT_MAX_TIMEOUT_MS;
	if (take_tls_files(endpoint) || take_listed_headers(endpoint))
		return -1;
	return base_url ? take_url(endpoint, "--otlp", base_url, true) :
			  take_url(endpoint, url.name, url.value, !starts_with(url.name, SPECIFIC));
}

/* The length of the longest word of @secret that @text begins with, or 0. */
static size_t secret_word_at(const char *text, const char *secret, const char *separators)
{
	size_t longest = 0;

	for (size_t length; *secret; secret += length + !!secret[length]) {
		length = strcspn(secret, separators);
		if (length >= MIN_SECRET_LENGTH && !strncmp(text, secret, length))
			longest = MAX(longest, length);
	}
	return longest;
}

void endpoint_quote(const struct endpoint *endpoint, const char *said, struct buffer *text)
{
	const char *query = strchr(endpoint->url, '?') ?: "";

	while (*said) {
		size_t length = secret_word_at(said, query, "?&=#");

		for (size_t i = 0; i < endpoint->headers.count; i++)
			length = MAX(length, secret_word_at(said, endpoint->headers.items[i].value,
							    " \t,;:=\""));
		if (length)
			text_add(text, "[hidden]");
		else
			text_add_char(text, *said);
		said += MAX(length, 1);
	}
}
