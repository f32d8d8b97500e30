// SPDX-License-Identifier: GPL-2.0
/*
 * A JVM's agent that answers SIGUSR1 with what AsyncGetCallTrace() says: from the leaf, a line
 * "frame NAME LINE" for each, and then "done". It asks for no event that changes compiled code.
 */
#include <dlfcn.h>
#include <jvmti.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The JVM dictates these functions' parameters. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define MAX_FRAMES 4096
#define MAX_METHODS (1 << 20)

struct call_frame {
	jint position;
	jmethodID method;
};

struct call_trace {
	JNIEnv *env;
	jint nr_frames;
	struct call_frame *frames;
};

static struct method {
	jmethodID id;
	char *class;
	char *name;
	jint nr_lines;
	jvmtiLineNumberEntry *lines;
} methods[MAX_METHODS];

static JNIEnv *watched_env;
static void (*get_call_trace)(struct call_trace *trace, jint depth, void *context);

static struct method *place_of(jmethodID id)
{
	size_t i = (uintptr_t)id / sizeof(void *) * 2654435761U % MAX_METHODS;

	while (methods[i].id && methods[i].id != id)
		i = (i + 1) % MAX_METHODS;
	return &methods[i];
}

static void JNICALL note_class(jvmtiEnv *ti, JNIEnv *env, jthread thread, jclass class)
{
	jmethodID *ids;
	char *signature;
	jint count;

	if ((*ti)->GetClassMethods(ti, class, &count, &ids) ||
	    (*ti)->GetClassSignature(ti, class, &signature, NULL))
		return;
	while (count--) {
		struct method method = { .id = ids[count], .class = signature };

		(*ti)->GetMethodName(ti, method.id, &method.name, NULL, NULL);
		(*ti)->GetLineNumberTable(ti, method.id, &method.nr_lines, &method.lines);
		*place_of(method.id) = method;
	}
}

static void JNICALL ignore_class(jvmtiEnv *ti, JNIEnv *env, jthread thread, jclass class)
{
}

static void JNICALL note_all_classes(jvmtiEnv *ti, JNIEnv *env, jthread thread)
{
	jclass *classes;
	jint count = 0;

	(*ti)->GetLoadedClasses(ti, &count, &classes);
	while (count--)
		note_class(ti, env, thread, classes[count]);
}

static int line_of(const struct method *method, jint position)
{
	const jvmtiLineNumberEntry *best = NULL;

	for (const jvmtiLineNumberEntry *entry = method->lines;
	     entry < method->lines + method->nr_lines; entry++) {
		if (entry->start_location <= (position < 0 ? 0 : position) &&
		    (!best || entry->start_location >= best->start_location))
			best = entry;
	}
	return best ? best->line_number : 0;
}

static void print_trace(int signal, siginfo_t *info, void *context)
{
	static struct call_frame frames[MAX_FRAMES];
	static char text[MAX_FRAMES * 512];
	struct call_trace trace = { watched_env, 0, frames };
	size_t size = 0;

	get_call_trace(&trace, MAX_FRAMES, context);
	for (int i = 0; i < trace.nr_frames; i++) {
		const struct method *method = place_of(frames[i].method);

		size += sprintf(text + size, "frame %.300s%.150s %d\n", method->class ?: "?",
				method->name ?: "?", line_of(method, frames[i].position));
	}
	size += sprintf(text + size, trace.nr_frames > 0 ? "done\n" : "failed\n");
	if (write(STDOUT_FILENO, text, size) < 0)
		_exit(1);
}

JNIEXPORT void JNICALL Java_Watched_signalTracer(JNIEnv *env, jclass class)
{
	watched_env = env;
	raise(SIGWINCH);
}

JNIEXPORT jint JNICALL Java_Steps_throughNative(JNIEnv *env, jclass class, jint value)
{
	static jmethodID back;

	back = back ?: (*env)->GetStaticMethodID(env, class, "fromNative", "(I)I");
	return (*env)->CallStaticIntMethod(env, class, back, value) + 1;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
	const jvmtiEventCallbacks callbacks = { .VMInit = note_all_classes,
						.ClassLoad = ignore_class,
						.ClassPrepare = note_class };
	const struct sigaction action = { .sa_sigaction = print_trace,
					  .sa_flags = SA_SIGINFO | SA_RESTART };
	const jvmtiEvent events[] = { JVMTI_EVENT_VM_INIT, JVMTI_EVENT_CLASS_LOAD,
				      JVMTI_EVENT_CLASS_PREPARE };
	jvmtiEnv *ti;

	get_call_trace = dlsym(RTLD_DEFAULT, "AsyncGetCallTrace");
	if (!get_call_trace || (*vm)->GetEnv(vm, (void **)&ti, JVMTI_VERSION_1_0))
		return JNI_ERR;
	(*ti)->AddCapabilities(ti, &(jvmtiCapabilities){ .can_get_line_numbers = 1 });
	(*ti)->SetEventCallbacks(ti, &callbacks, sizeof(callbacks));
	for (size_t i = 0; i < sizeof(events) / sizeof(*events); i++)
		(*ti)->SetEventNotificationMode(ti, JVMTI_ENABLE, events[i], NULL);
	return sigaction(SIGUSR1, &action, NULL);
}
