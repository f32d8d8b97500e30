// SPDX-License-Identifier: GPL-2.0
#include "events/child.h"

#include <errno.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/message.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define TERMINATION_WAIT_MS 10000

static int refuse_program(struct child *child, const char *name, int error)
{
	child->status = error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	if (error == ENOENT && !strchr(name, '/'))
		return fail("cannot run '%s': no such command on PATH", name);
	if (error == ENOENT && !access(name, F_OK))
		return fail("cannot run '%s': its interpreter does not exist", name);
	return fail("cannot run '%s': %s", name, strerror(error));
}

/* Returns 0 or an errno. */
static int check_program(const char *path)
{
	struct stat status;

	if (stat(path, &status) || access(path, X_OK))
		return errno;
	return S_ISDIR(status.st_mode) ? EISDIR : 0;
}

static int find_program(struct child *child, const char *name)
{
	const char *search = getenv("PATH");
	AUTO_FREE char *folders = xstrdup(search ? search : "/usr/local/bin:/usr/bin:/bin");
	int error = ENOENT;

	if (strchr(name, '/')) {
		child->path = xstrdup(name);
		error = check_program(name);
		return error ? refuse_program(child, name, error) : 0;
	}
	for (char *rest = folders; rest && error;) {
		const char *folder = strsep(&rest, ":");
		int result;

		free(child->path);
		child->path = xasprintf("%s/%s", *folder ? folder : ".", name);
		result = check_program(child->path);
		if (!result || (result == EACCES && !access(child->path, F_OK)))
			error = result;
	}
	return error ? refuse_program(child, name, error) : 0;
}

static int become(const struct passwd *user)
{
	if (geteuid() != user->pw_uid && (initgroups(user->pw_name, user->pw_gid) ||
					  setgid(user->pw_gid) || setuid(user->pw_uid)))
		return -1;
	return setenv("HOME", user->pw_dir, 1) || setenv("USER", user->pw_name, 1) ||
	       setenv("LOGNAME", user->pw_name, 1);
}

static void send_error(int socket, int error)
{
	send(socket, &error, sizeof(error), MSG_NOSIGNAL);
}

/* Returns the errno that came, or @otherwise if the other end closed. */
static int receive_error(int socket, int otherwise)
{
	int error;

	return TEMP_FAILURE_RETRY(recv(socket, &error, sizeof(error), 0)) > 0 ? error : otherwise;
}

static _Noreturn void run_when_released(const struct child *child, int socket, char **command,
					const struct passwd *user)
{
	sigset_t none;

	close(child->socket);
	if (user && become(user)) {
		send_error(socket, errno);
		_exit(EXIT_FAILURE);
	}
	send_error(socket, 0);
	if (receive_error(socket, ECANCELED))
		_exit(EXIT_FAILURE);
	/* What the recorder blocks or ignores for itself would outlast the exec. */
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execvp(child->path, command);
	send_error(socket, errno);
	_exit(EXIT_CANNOT_RUN);
}

int child_prepare(struct child *child, const struct target *target)
{
	const struct passwd *user = target->user ? find_user("--user", target->user) : NULL;
	int sockets[2];

	*child = (struct child){ .pidfd = -1, .socket = -1, .status = EXIT_FAILURE };
	if ((target->user && !user) || find_program(child, target->command[0]))
		return -1;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return fail("cannot start '%s': %m", child->path);
	child->socket = sockets[0];
	/* Were it ignored, the exit status would be thrown away. */
	signal(SIGCHLD, SIG_DFL);
	child->pid = fork();
	if (!child->pid)
		run_when_released(child, sockets[1], target->command, user);
	if (child->pid > 0)
		child->pidfd = syscall(SYS_pidfd_open, child->pid, 0);
	close(sockets[1]);
	if (child->pidfd < 0)
		return fail("cannot start '%s': %m", child->path);
	errno = receive_error(child->socket, ESRCH);
	if (errno && user)
		return fail("cannot become the user '%s': %m", target->user);
	return errno ? fail("cannot start '%s': %m", child->path) : 0;
}

int child_release(struct child *child)
{
	int error;

	send_error(child->socket, 0);
	error = receive_error(child->socket, 0);
	child->has_started = !error;
	return error ? refuse_program(child, child->path, error) : 0;
}

static bool exits_within(const struct child *child, int milliseconds)
{
	struct pollfd exited = { .fd = child->pidfd, .events = POLLIN };

	return TEMP_FAILURE_RETRY(poll(&exited, 1, milliseconds)) > 0;
}

static int end_and_reap(const struct child *child)
{
	bool was_running = !exits_within(child, 0);
	int status;

	if (was_running) {
		kill(child->pid, SIGTERM);
		kill(child->pid, SIGCONT);
		if (!exits_within(child, TERMINATION_WAIT_MS)) {
			warning("%s (process %d) did not end on SIGTERM, and is left running",
				child->path, child->pid);
			return 0;
		}
	}
	if (TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0)) < 0)
		return EXIT_FAILURE;
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	return was_running && WTERMSIG(status) == SIGTERM ? 0 : 128 + WTERMSIG(status);
}

int child_finish(struct child *child)
{
	if (child->pid > 0 && child->has_started) {
		child->status = end_and_reap(child);
	} else if (child->pid > 0) {
		kill(child->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
	}
	child->pid = 0;
	close_variable(&child->pidfd);
	close_variable(&child->socket);
	child->pidfd = child->socket = -1;
	return child->status;
}
