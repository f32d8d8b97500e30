// SPDX-License-Identifier: GPL-2.0
#include "device/diagnosis.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/system_file.h"

#define DEVICE "/dev/stackwell"
#define OLDEST_KERNEL "5.10"
#define LOCKDOWN "/sys/kernel/security/lockdown"
#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
/* The kernel's PROC_USER_INIT_INO. */
#define INITIAL_USER_NAMESPACE 0xeffffffdU
#define RELOAD "`sudo modprobe -r stackwell && sudo modprobe stackwell`"

static const char *kernel_release(void)
{
	static struct utsname names;

	uname(&names);
	return names.release;
}

static bool is_loaded(void)
{
	return system_file_exists("/sys/module/stackwell");
}

/* Returns the first line that modinfo gives for a field, to be freed, or NULL. */
static char *module_field(const char *field)
{
	AUTO_FREE char *command = xasprintf(
		"PATH=/usr/sbin:/usr/bin:/sbin:/bin modinfo -F %s stackwell 2>/dev/null", field);
	/* NOLINTNEXTLINE(cert-env33-c): the fields are constants. */
	FILE *output = popen(command, "re");
	char line[256] = "";

	if (!output)
		return NULL;
	if (fgets(line, sizeof(line), output))
		line[strcspn(line, "\n")] = '\0';
	pclose(output);
	return *line ? xstrdup(line) : NULL;
}

char *diagnose_kernel(void)
{
	if (strverscmp(kernel_release(), OLDEST_KERNEL) >= 0)
		return NULL;
	return xasprintf("Linux %s is too old; boot " OLDEST_KERNEL " or later", kernel_release());
}

char *diagnose_installation(void)
{
	const char *release = kernel_release();
	AUTO_FREE char *file = is_loaded() ? xstrdup("") : module_field("filename");

	if (file)
		return NULL;
	if (!system_file_exists("/lib/modules/%s/build/Makefile", release))
		return xasprintf(
			"the module is not built for Linux %s, whose headers are missing; install them (`sudo apt install linux-headers-%s`), then stackwell-dkms",
			release, release);
	if (system_file_exists("/var/lib/dkms/stackwell"))
		return xasprintf(
			"the module is not built for Linux %s; run `sudo dkms autoinstall`",
			release);
	return xasprintf(
		"the module is not built for Linux %s; install stackwell-dkms, or run `sudo make install` in the source",
		release);
}

static bool secure_boot_is_on(void)
{
	AUTO_CLOSE int fd = open(SECURE_BOOT, O_RDONLY | O_CLOEXEC);
	u8 variable[5]; /* four bytes of attributes, and the value */

	return read(fd, variable, sizeof(variable)) == sizeof(variable) && variable[4];
}

/* Secure Boot alone enforces nothing; distributions' kernels answer it with one of the two. */
static const char *signature_enforcer(void)
{
	bool is_locked_down = system_file_contains("[integrity]", LOCKDOWN) ||
			      system_file_contains("[confidentiality]", LOCKDOWN);

	if (!is_locked_down &&
	    !system_file_contains("Y", "/sys/module/module/parameters/sig_enforce"))
		return NULL;
	if (secure_boot_is_on())
		return "Secure Boot";
	return is_locked_down ? "kernel lockdown" : "module.sig_enforce";
}

char *diagnose_signature(void)
{
	const char *enforcer = is_loaded() ? NULL : signature_enforcer();
	AUTO_FREE char *signer = enforcer ? module_field("signer") : NULL;
	/* Where DKMS keeps its key: Ubuntu has a place of its own. */
	const char *key = system_file_exists("/var/lib/shim-signed/mok/MOK.der") ?
				  "/var/lib/shim-signed/mok/MOK.der" :
				  "/var/lib/dkms/mok.pub";

	if (enforcer && !signer)
		return xasprintf(
			"%s enforces module signatures, and the module is not signed; install it through DKMS, which signs it, then enrol the key with `sudo mokutil --import %s` and reboot",
			enforcer, key);
	if (signer && !system_file_contains(signer, "/proc/keys"))
		return xasprintf(
			"%s enforces module signatures, and the module's key (%s) %s; run `sudo mokutil --import %s` and reboot",
			enforcer, signer,
			geteuid() ? "may not be enrolled (only root can tell)" : "is not enrolled",
			key);
	return NULL;
}

char *diagnose_loading(void)
{
	if (is_loaded())
		return NULL;
	if (system_file_contains("1", "/proc/sys/kernel/modules_disabled"))
		return xstrdup(
			"the module is not loaded, and kernel.modules_disabled forbids that until a reboot; name it in /etc/modules-load.d/stackwell.conf and reboot");
	return xstrdup("the module is not loaded; run `sudo modprobe stackwell`");
}

char *diagnose_lockdown(void)
{
	if (!system_file_contains("[confidentiality]", LOCKDOWN))
		return NULL;
	return xstrdup(
		"kernel lockdown is at 'confidentiality', which forbids sampling the kernel; boot with lockdown=integrity");
}

static bool has_capability(unsigned int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return !syscall(SYS_capget, &header, sets) &&
	       sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

const char *what_hides_the_kernel(void)
{
	if (!has_capability(CAP_SYSLOG))
		return "a lack of CAP_SYSLOG";
	return system_file_contains("[confidentiality]", LOCKDOWN) ? "kernel lockdown" : NULL;
}

char *diagnose_privilege(void)
{
	struct stat namespace;

	if (!stat("/proc/self/ns/user", &namespace) && namespace.st_ino != INITIAL_USER_NAMESPACE)
		return xstrdup(
			"sampling is not permitted inside a user namespace; run this on the host, with sudo");
	if (has_capability(CAP_SYS_ADMIN) && has_capability(CAP_SYSLOG) &&
	    has_capability(CAP_SYS_PTRACE))
		return NULL;
	if (geteuid())
		return xstrdup("sampling is permitted only to root; run this with sudo");
	return xstrdup(
		"sampling needs CAP_SYS_ADMIN, CAP_SYSLOG and CAP_SYS_PTRACE, and this root lacks one; run this on the host, or give the container all three");
}

static char *diagnose_missing_node(void)
{
	AUTO_FREE char *number = system_file_read("/sys/class/misc/stackwell/dev");

	if (!number)
		return NULL;
	number[strcspn(number, ":")] = ' ';
	return xasprintf("the module is loaded, but " DEVICE
			 " is missing or stale; give the container `--device " DEVICE
			 "`, or run `sudo mknod -m 600 " DEVICE " c %s`",
			 number);
}

static char *diagnose_open(int error)
{
	char *problem = NULL;

	if (error == ENOENT || error == ENODEV || error == ENXIO) {
		problem = diagnose_kernel() ?: diagnose_installation();
		problem = problem ?: diagnose_signature();
		problem = problem ?: diagnose_loading();
		problem = problem ?: diagnose_missing_node();
	} else if (error == EACCES || error == EPERM) {
		problem = diagnose_privilege() ?: diagnose_lockdown();
	}
	return problem ? problem : xasprintf("cannot open " DEVICE ": %s", strerror(error));
}

char *diagnose_abi(const struct stackwell_info *info)
{
	if (info->abi_version == STACKWELL_ABI_VERSION)
		return NULL;
	return xasprintf(
		"the loaded module (%.32s, ABI %u) does not match this reader (" STACKWELL_VERSION
		", ABI %u); install the same version of both, then run " RELOAD,
		info->version, info->abi_version, STACKWELL_ABI_VERSION);
}

/* A module that knows a call refuses it in another way before it is configured. */
static char *diagnose_age(int fd, const struct stackwell_info *info)
{
	if (ioctl(fd, STACKWELL_IOC_RELEASE, NULL) && errno != ENOTTY)
		return NULL;
	return xasprintf("the loaded module (%.32s) is older than this reader needs; run " RELOAD,
			 info->version);
}

char *diagnose_device(int *fd, struct stackwell_info *info)
{
	*info = (struct stackwell_info){ .size = sizeof(*info) };
	*fd = open(DEVICE, O_RDWR | O_CLOEXEC);
	if (*fd < 0)
		return diagnose_open(errno);
	if (ioctl(*fd, STACKWELL_IOC_INFO, info))
		return xasprintf(DEVICE
				 " does not answer as Stackwell's module does (%m); run " RELOAD);
	return diagnose_abi(info) ?: diagnose_age(*fd, info);
}

char *diagnose_version(const struct stackwell_info *info)
{
	if (!strncmp(info->version, STACKWELL_VERSION, sizeof(info->version)))
		return NULL;
	return xasprintf("the loaded module (%.32s) does not match this reader (" STACKWELL_VERSION
			 "), though they work together; after an upgrade, run " RELOAD,
			 info->version);
}

int device_open(struct stackwell_info *info)
{
	int fd;
	AUTO_FREE char *problem = diagnose_device(&fd, info);

	if (problem)
		return fail("%s", problem);
	problem = diagnose_version(info);
	if (problem)
		warning("%s", problem);
	return fd;
}
