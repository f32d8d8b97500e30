# SPDX-License-Identifier: GPL-2.0
obj-m := stackwell.o

stackwell-y := $(addprefix module/, main.o alloc.o parameters.o device.o sampler.o targets.o \
	$(addprefix sources/, perf_events.o event_filter.o off_cpu.o wakers.o locks.o tracepoints.o) \
	$(addprefix sample/, sample.o encode.o held.o buffers.o stack_copy.o runtime_part.o ring.o \
		cgroups.o) \
	$(addprefix walk/, user_walk.o rule_cache.o runtimes.o memos.o pages.o probe_page.o) \
	$(addprefix maps/, lookup.o mappings.o spaces.o files.o holds.o resident_code.o))
# module/arch/arch.h explains itself where there is no such file.
stackwell-y += $(if $(wildcard $(src)/module/arch/$(SRCARCH).c),module/arch/$(SRCARCH).o)
stackwell-y += $(if $(filter-out x86,$(SRCARCH)),module/arch/frame_chain.o)
stackwell-$(CONFIG_MIPS) += $(addprefix module/, arch/mips_rules.o sample/work_interrupt.o \
	walk/code_rules.o)

# Before 5.18 the kernel is C89.
ccflags-y += $(if $(filter -std=gnu89,$(KBUILD_CFLAGS)),-std=gnu11 -Wno-declaration-after-statement)
ccflags-y += -I$(src)/include -I$(src)/include/uapi -I$(src)/module -I$(obj)/module \
	$(if $(STACKWELL_TESTING),-DSTACKWELL_TESTING) -DSTACKWELL_VERSION='"$(shell cat $(src)/VERSION)"'

quiet_cmd_probe = PROBE   $@
      cmd_probe = $(CONFIG_SHELL) $< $@ $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) \
	$(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) $(if $(CONFIG_CC_IS_CLANG),-ferror-limit=0)

targets += module/compat/features.h
clean-files += module/compat/features.h

$(obj)/module/compat/features.h: $(src)/module/compat/probe.sh FORCE
	$(call if_changed,probe)

$(addprefix $(obj)/,$(stackwell-y)): $(obj)/module/compat/features.h
