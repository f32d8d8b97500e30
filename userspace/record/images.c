// SPDX-License-Identifier: GPL-2.0
#include "record/images.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>

#include "base/message.h"

#define SHARE_OF_SEARCHES 50
#define SEARCH_CREDIT_NS (10 * NSEC_PER_SEC)

static struct image *find(const struct images *images, u64 id)
{
	u32 number = map_get(&images->by_id, id, 0);

	return number ? &images->list.items[number - 1] : NULL;
}

static void enqueue(struct images *images, struct image *image)
{
	if (!image->is_queued && !image->is_out_of_reach)
		*vector_push(&images->queue) = image->job.origin.image;
	image->is_queued = true;
}

/* Its first job looks at the process, and should do so while that lives. */
struct image *images_get(struct images *images, const struct origin *origin)
{
	u32 *number = map_slot(&images->by_id, origin->image, 0);

	if (*number)
		return &images->list.items[*number - 1];
	for (size_t i = 0; i < images->list.count; i++)
		images->list.items[i].is_over |=
			images->list.items[i].job.origin.pid == origin->pid;
	*vector_push(&images->list) = (struct image){
		.job = { JOB_GENERATED_CODE, .origin = *origin, .search.began = images->began },
	};
	*number = images->list.count;
	enqueue(images, &images->list.items[*number - 1]);
	images_collect(images);
	return &images->list.items[*number - 1];
}

void images_add_jitdump(struct images *images, struct image *image,
			const struct stackwell_mapping *mapping)
{
	image->job.search.jitdump = *mapping;
	enqueue(images, image);
	images_collect(images);
}

/* What the worker knew of the other images is lost, so their last searches take all their code. */
static void abandon(struct images *images, struct image *culprit, const char *why)
{
	warning("the generated code of process %u has no names: %s", culprit->job.origin.pid, why);
	culprit->is_out_of_reach = true;
	if (images->worker)
		worker_destroy(images->worker);
	images->worker = NULL;
	images->in_work = 0;
	for (size_t i = 0; i < images->list.count; i++)
		images->list.items[i].job.search.has_forgotten = true;
}

static void send_job(struct images *images, struct image *image)
{
	struct code_search *search = &image->job.search;
	struct job job = image->job;

	images->worker = images->worker ?: worker_create(images->sampler);
	if (!images->worker) {
		abandon(images, image, strerror(errno));
		return;
	}
	job.nr_words = MIN(image->addresses.count, MAX_JOB_WORDS);
	image->addresses.count -= job.nr_words;
	image->is_queued = false;
	if (image->addresses.count) {
		job.search.edition = 0;
		enqueue(images, image);
	}
	job.search.is_final = image->is_dropped && job.search.edition;
	worker_send(images->worker, &job,
		    job.nr_words ? image->addresses.items + image->addresses.count : NULL);
	images->in_work = job.origin.image;
	image->is_out_of_reach = job.search.is_final;
	search->has_forgotten = false;
	if (image->addresses.count)
		return;
	search->edition = search->is_last = 0;
	vector_free(&image->addresses);
}

static void receive(struct images *images)
{
	struct image *image = find(images, images->in_work);
	struct job_result result;
	int status = worker_receive(images->worker, &result);

	if (status < 0)
		abandon(images, image, "their reader has died");
	else if (!status && worker_blocked_ns(images->worker) >= WORKER_PATIENCE_NS)
		abandon(images, image, "it, or the file system of its map, does not answer");
	if (status <= 0)
		return;
	if (result.messages.count)
		fwrite(result.messages.items, 1, result.messages.count, stderr);
	put_bytes(&images->names, result.bytes.items, result.bytes.count);
	pacer_charge(&images->searches, result.busy_ns, SHARE_OF_SEARCHES);
	image->runtime = image->runtime.pid ? image->runtime : result.code.runtime;
	image->naming = result.code.naming;
	images->kept_bytes = result.code.kept_bytes;
	images->in_work = 0;
	job_result_free(&result);
}

int images_collect(struct images *images)
{
	if (images->in_work)
		receive(images);
	while (!images->in_work && images->next < images->queue.count) {
		struct image *image = find(images, images->queue.items[images->next++]);

		if (image && !image->is_out_of_reach)
			send_job(images, image);
	}
	if (images->next == images->queue.count)
		images->next = images->queue.count = 0;
	return images->in_work ? images->worker->socket : -1;
}

static void remove_dropped(struct images *images)
{
	size_t kept = 0;

	map_clear(&images->by_id);
	for (size_t i = 0; i < images->list.count; i++) {
		struct image image = images->list.items[i];

		if (image.is_out_of_reach)
			vector_free(&image.addresses);
		if (image.is_dropped && image.is_out_of_reach &&
		    image.job.origin.image != images->in_work) {
			hints_add_process(&images->hints, &image.runtime, image.naming);
			continue;
		}
		images->list.items[kept++] = image;
		*map_slot(&images->by_id, image.job.origin.image, 0) = kept;
	}
	images->list.count = kept;
}

void images_name_code(struct images *images, const struct jit_output *output, bool last,
		      u64 wait_ns)
{
	bool may_search = last || pacer_allows(&images->searches, SEARCH_CREDIT_NS);
	struct pollfd answer = { .events = POLLIN };
	u64 began = now_ns();

	for (size_t i = 0; i < images->list.count; i++) {
		struct image *image = &images->list.items[i];

		if (may_search || image->is_dropped) {
			image->job.search.edition = output->edition;
			image->job.search.is_last = last || image->is_dropped;
		}
		if (image->job.search.edition || image->addresses.count)
			enqueue(images, image);
	}
	while ((answer.fd = images_collect(images)) >= 0 && now_ns() - began < wait_ns)
		poll(&answer, 1, WORKER_POLL_MS);
	code_search_give_names(&images->names, output);
	vector_free(&images->names);
	remove_dropped(images);
}

void images_sweep(struct images *images)
{
	for (size_t i = 0; i < images->list.count; i++) {
		struct image *image = &images->list.items[i];
		u32 pid = image->job.origin.pid;

		image->is_dropped = image->is_over;
		/* Pid 0 is a process outside our namespace, of which nothing can be learnt. */
		image->is_over |= !pid || (kill(pid, 0) && errno == ESRCH);
	}
}

void images_print_hints(const struct images *images)
{
	struct hints hints = images->hints;

	for (size_t i = 0; i < images->list.count; i++)
		hints_add_process(&hints, &images->list.items[i].runtime,
				  images->list.items[i].naming);
	hints_print(&hints);
}
