// SPDX-License-Identifier: GPL-2.0
#include "record/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/older_libraries.h"
#include "base/process.h"
#include "base/system_file.h"
#include "elf/variables.h"
#include "record/haste.h"
#include "record/vdso.h"
#include "unwind/compile.h"

#define CHECK_NS (50 * NSEC_PER_MSEC)
#define EXIT_NS (100 * NSEC_PER_MSEC)
#define KEPT_BYTES (32 << 20)
#define KEPT_IDLE_BYTES (1 << 20)

#define EACH_VECTOR(apply, result)                                                   \
	apply((result)->names.code.list), apply((result)->names.symbols.spans.list), \
		apply((result)->names.symbols.names), apply((result)->bytes),        \
		apply((result)->excerpts.list), apply((result)->messages)
#define ITEM_BYTES(vector) ((vector).count * sizeof((vector).items[0]))
#define AS_PART(vector)                            \
	{                                          \
		(vector).items, ITEM_BYTES(vector) \
	}
#define MAKE_ROOM(vector) \
	((vector).items = xmalloc(ITEM_BYTES(vector)), (vector).capacity = (vector).count)

struct worked_file {
	char *path; /* NULL while there is no file */
	int fd; /* or -1 */
	struct compiler *compiler; /* or NULL until a table is wanted */
	bool is_moved; /* its offsets are those of moved code */
	struct excerpt_source source;
};

static void close_file(struct worked_file *file)
{
	compiler_close(file->compiler);
	excerpt_source_close(&file->source);
	if (file->fd >= 0)
		close(file->fd);
	free(file->path);
	*file = (struct worked_file){ .fd = -1 };
}

/* Returns 0 or an error number. */
static int open_file(struct worked_file *file, const struct sampler *sampler, const struct job *job)
{
	struct file_description found;
	int error = sampler_describe_file(sampler, job->file, true, &found) ? errno : 0;

	file->path = name_when_mapped(found.path);
	file->fd = found.is_vdso ? vdso_copy(sampler, job->file, &job->origin) : found.fd;
	file->is_moved = found.is_moved && !job->is_for_excerpts;
	if (file->is_moved && job_leaves_file_open(job->kind))
		excerpt_source_open_moved(&file->source, file->fd, file->path, sampler, job->file,
					  &job->origin);
	if (job->elf_at && !error) {
		file->fd = inner_file_copy(found.fd, job->elf_at);
		error = file->fd < 0 ? errno : 0;
		close(found.fd);
	}
	return found.is_vdso && file->fd < 0 ? EAGAIN : error;
}

/* This and the next return NULL if the next table is wanted, and there is none. */
static struct table *compile_moved(struct worked_file *file, const struct job *job,
				   struct job_result *result)
{
	if (job->kind == JOB_NEXT_TABLE && job->index &&
	    !excerpts_find(&file->source.all, (u64)job->index * TABLE_SPAN))
		return NULL;
	return excerpts_of_moved_code(&file->source, job->index, &result->excerpts);
}

static struct table *compile_in_place(struct worked_file *file, const struct job *job,
				      struct job_result *result)
{
	u32 next = job->index;
	struct table *table;
	bool has_next;

	file->compiler = file->compiler ?: compiler_open(dup(file->fd), file->path);
	has_next = compiler_next_table(file->compiler, &next);
	if (job->kind == JOB_TABLE && (!has_next || next != job->index) && file->fd >= 0 &&
	    !job->is_for_excerpts)
		return excerpts_of_inner_files(&file->source, file->fd, job->index,
					       &result->excerpts);
	if (job->kind == JOB_NEXT_TABLE && !has_next)
		return NULL;
	result->index = job->kind == JOB_NEXT_TABLE ? next : job->index;
	table = compiler_table(file->compiler, result->index);
	result->names.symbols.spans = compiler_take_functions(file->compiler);
	return table;
}

static void compile(struct worked_file *file, const struct job *job, struct job_result *result)
{
	struct table *table = file->is_moved ? compile_moved(file, job, result) :
					       compile_in_place(file, job, result);

	result->bytes.items = (u8 *)table;
	result->bytes.count = table ? table_size(table->nr_rows, table->nr_rules) : 0;
}

/* What cannot be read is zeros. */
static void read_code(const struct worked_file *file, struct job_result *result)
{
	result->bytes.items = xcalloc(1, TABLE_SPAN);
	result->bytes.count = TABLE_SPAN;
	if (file->is_moved)
		excerpts_read(&file->source, file->fd, result->index, result->bytes.items);
	else if (pread(file->fd, result->bytes.items, TABLE_SPAN, (u64)result->index * TABLE_SPAN) <
		 0)
		result->error = result->error ?: errno;
}

static void read_names(const struct worked_file *file, const struct sampler *sampler,
		       const struct job *job, struct job_result *result)
{
	Elf *elf = file_names_read(&result->names, file->is_moved ? -1 : file->fd, file->path,
				   job->origin.pid);
	struct recipe *recipe = NULL;

	if (sampler->config.flags & STACKWELL_RUNTIMES && !file->is_moved && !job->is_for_excerpts)
		recipe = interpreter_find(&result->interpreter, elf, file->fd, file->path);
	elf_end(elf);
	result->bytes.items = (u8 *)recipe;
	result->bytes.count = recipe ? recipe_size(recipe->nr_ops) : 0;
}

static void compile_jitdump(struct worked_file *file, const struct sampler *sampler,
			    const struct job *job, struct job_result *result)
{
	if (!file->path) {
		file->path = xstrdup("");
		file->fd = open_mapped_jitdump(sampler, &job->search.jitdump, job->origin.pid);
	}
	result->unwinding = job->unwinding;
	jitdump_compile(file->fd, job->origin.isa, &result->unwinding, &result->bytes);
}

static void do_job(struct worked_file *file, const struct sampler *sampler, const struct job *job,
		   const u64 *words, struct job_result *result)
{
	if (job->kind == JOB_GENERATED_CODE) {
		result->code = code_search_run(sampler, &job->origin, &job->search, words,
					       job->nr_words, &result->bytes);
		return;
	}
	if (job->kind == JOB_JIT_TABLES) {
		compile_jitdump(file, sampler, job, result);
		return;
	}
	if (job->kind != JOB_CLOSE && !file->path)
		result->error = open_file(file, sampler, job);
	if (job->kind == JOB_NAMES)
		read_names(file, sampler, job, result);
	else if (job->kind == JOB_VARIABLES)
		variables_read(&result->names.symbols, file->fd);
	else if (job->kind == JOB_CODE)
		read_code(file, result);
	else if (job->kind != JOB_CLOSE)
		compile(file, job, result);
	if (!job_leaves_file_open(job->kind) || result->error)
		close_file(file);
}

/*
 * A result travels as its structure and then its vectors' items. Returns what follows @done bytes.
 */
static struct iovec next_part(struct job_result *result, size_t done)
{
	const struct iovec parts[] = { { result, sizeof(*result) }, EACH_VECTOR(AS_PART, result) };

	for (size_t i = 0; i < ARRAY_SIZE(parts); done -= parts[i++].iov_len) {
		if (done < parts[i].iov_len)
			return (struct iovec){ (u8 *)parts[i].iov_base + done,
					       parts[i].iov_len - done };
	}
	return (struct iovec){ 0 };
}

static void send_result(int socket, struct job_result *result)
{
	struct iovec part;

	for (ssize_t done = 0, sent; (part = next_part(result, done)).iov_len; done += sent) {
		sent = TEMP_FAILURE_RETRY(writev(socket, &part, 1));
		if (sent < 0)
			_exit(EXIT_FAILURE);
	}
}

static ssize_t keep_message(void *messages, const char *text, size_t size)
{
	put_bytes(messages, text, size);
	return size;
}

static bool receive_all(int socket, void *to, ssize_t size)
{
	return !size || TEMP_FAILURE_RETRY(recv(socket, to, size, MSG_WAITALL)) == size;
}

static __attribute__((noreturn)) void serve(const struct sampler *sampler, int socket)
{
	int highest = MAX(socket, sampler->fd);
	struct worked_file file = { .fd = -1 };
	struct job_result result;
	u64 words[MAX_JOB_WORDS];
	struct job job;
	u64 busy_ns = 0;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	haste_end();
	/* A mapped file has shrunk, or its disk has failed. That is worth no core dump. */
	signal(SIGBUS, _exit);
	/* One that hangs must not keep the recorder's output open, nor any pipe. */
	for (int fd = 0; fd < highest; fd++) {
		if (fd != socket && fd != sampler->fd)
			close(fd);
	}
	syscall(__NR_close_range, highest + 1, ~0U, 0);
	/* Each page that goes back to the kernel between two steps has to be cleared again. */
	mallopt(M_MMAP_THRESHOLD, KEPT_BYTES);
	mallopt(M_TRIM_THRESHOLD, KEPT_BYTES);
	stderr = fopencookie(&result.messages, "w",
			     (cookie_io_functions_t){ .write = keep_message });
	while (stderr && receive_all(socket, &job, sizeof(job)) &&
	       receive_all(socket, words, job.nr_words * sizeof(u64))) {
		result = (struct job_result){ .index = job.index };
		do_job(&file, sampler, &job, words, &result);
		fflush(stderr);
		result.busy_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - busy_ns;
		busy_ns += result.busy_ns;
		send_result(socket, &result);
		job_result_free(&result);
		if (!file.path && (job.kind != JOB_GENERATED_CODE || job.search.is_final) &&
		    mallinfo2().fordblks > KEPT_IDLE_BYTES)
			malloc_trim(0);
	}
	_exit(EXIT_SUCCESS);
}

struct worker *worker_create(const struct sampler *sampler)
{
	sigset_t blocked, before;
	struct worker *worker;
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return NULL;
	/* Ctrl-C reaches it too, and the last samples still need it. vdso_copy() needs SIGTRAP. */
	sigfillset(&blocked);
	sigdelset(&blocked, SIGTRAP);
	sigdelset(&blocked, SIGBUS);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);
	pid = fork();
	if (!pid)
		serve(sampler, ends[1]);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return NULL;
	}
	worker = xmalloc(sizeof(*worker));
	*worker = (struct worker){ .pid = pid, .socket = ends[0] };
	return worker;
}

void worker_destroy(struct worker *worker)
{
	kill(worker->pid, SIGKILL);
	worker->progress_at = now_ns();
	while (!waitpid(worker->pid, NULL, WNOHANG) && worker_blocked_ns(worker) < EXIT_NS)
		usleep(500);
	close(worker->socket);
	if (worker->received >= sizeof(worker->next))
		job_result_free(&worker->next);
	free(worker);
}

/* A failure shows in worker_receive(). */
void worker_send(struct worker *worker, const struct job *job, const u64 *words)
{
	send(worker->socket, job, sizeof(*job), MSG_NOSIGNAL);
	if (job->nr_words)
		send(worker->socket, words, job->nr_words * sizeof(*words), MSG_NOSIGNAL);
	if (!worker->progress_at)
		worker->progress_at = now_ns();
}

int worker_receive(struct worker *worker, struct job_result *result)
{
	struct iovec part;

	while ((part = next_part(&worker->next, worker->received)).iov_len) {
		ssize_t got = recv(worker->socket, part.iov_base, part.iov_len, MSG_DONTWAIT);

		if (got <= 0)
			return got < 0 && errno == EAGAIN ? 0 : -1;
		worker->received += got;
		if (worker->received == sizeof(worker->next))
			EACH_VECTOR(MAKE_ROOM, &worker->next);
	}
	*result = worker->next;
	worker->received = 0;
	worker->progress_at = 0;
	return 1;
}

void job_result_free(struct job_result *result)
{
	file_names_free(&result->names);
	vector_free(&result->bytes);
	vector_free(&result->excerpts.list);
	vector_free(&result->messages);
}

u64 worker_blocked_ns(struct worker *worker)
{
	u64 now = now_ns(), cpu_ns;
	clockid_t clock;

	if (!worker->progress_at)
		worker->progress_at = now;
	if (now - MAX(worker->checked_at, worker->progress_at) < CHECK_NS)
		return 0;
	worker->checked_at = now;
	cpu_ns = clock_getcpuclockid(worker->pid, &clock) ? 0 : clock_ns(clock);
	if (cpu_ns != worker->cpu_ns || system_file_contains("\nState:\tR", "/proc/%d/status",
							     process_proc_number(worker->pid)))
		worker->progress_at = now;
	worker->cpu_ns = cpu_ns;
	return now - worker->progress_at;
}
