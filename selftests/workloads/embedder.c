// SPDX-License-Identifier: GPL-2.0
/* embedder LIBPYTHON ARGUMENT...: a program with Python in it, which it loads as a plugin. */
#include <dlfcn.h>
#include <err.h>

int main(int argc, char **argv)
{
	void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
	int (*run)(int argc, char **argv);

	if (!library)
		errx(1, "%s", dlerror());
	run = dlsym(library, "Py_BytesMain");
	if (run(argc - 1, argv + 1))
		errx(1, "the script failed");
	return 0;
}
