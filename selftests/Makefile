# SPDX-License-Identifier: GPL-2.0
# The kselftests and their workloads. `make run_tests` runs them on this machine, as root,
# with the module installed; `make check` at the top runs them in guests instead.
HERE := $(abspath $(dir $(lastword $(MAKEFILE_LIST))))
TOP := $(abspath $(HERE)/..)
O ?= $(TOP)/build/selftests
include $(HERE)/harness.mk

TRIPLET := $(shell $(CC) -dumpmachine)
ISA := $(firstword $(subst -, ,$(TRIPLET)))
CFLAGS ?= -O2 -g
TEST_FLAGS = -std=gnu11 -D_GNU_SOURCE -D__SANE_USERSPACE_TYPES__ -Wall -Wextra -pthread \
	-I$(TOP)/include -I$(TOP)/include/uapi -I$(HERE) $(HARNESS_FLAGS) $(CFLAGS) $(FRAME_POINTERS)
# ONE_CPU=1 leaves out the cases that need a second.
TEST_FLAGS += $(if $(ONE_CPU),-DONE_CPU)
WORKLOAD_FLAGS := -O2 -g -D_GNU_SOURCE -Wall -Wextra -pthread \
	$(if $(filter aarch64,$(ISA)),-mbranch-protection=pac-ret)
FRAME_POINTERS := -fno-omit-frame-pointer $(if $(filter s390x,$(ISA)),-mbackchain) \
	$(if $(filter arm,$(ISA)),-marm)
# gcc-multilib, which would supply the headers, cannot be installed beside a cross compiler.
M32 := -m32 -idirafter /usr/include/$(TRIPLET)

HEADERS := $(wildcard $(HERE)/lib/*.h $(TOP)/include/*/*.h $(TOP)/include/*/*/*.h)
LIBRARY := $(patsubst $(HERE)/%.c,$(O)/%.o,$(wildcard $(HERE)/lib/*.c))
PROGRAMS := $(patsubst $(HERE)/%.c,$(O)/%,$(wildcard $(HERE)/*_test.c))
WORKLOADS := $(patsubst $(HERE)/workloads/%.c,$(O)/%,$(wildcard $(HERE)/workloads/*.c))
PLUGINS := $(O)/plugin_a.so $(O)/plugin_b.so $(O)/plugin_c.so
START := $(wildcard $(HERE)/workloads/start/$(ISA).S)
ARM_CC := arm-linux-gnueabihf-gcc
ARM_WORKLOADS := $(foreach name,ladder shapes,$(O)/$(name)-thumb $(O)/$(name)-arm) \
	$(O)/ladder-arm-fp
NARROW_x86_64 = $(if $(wildcard /usr/lib32/crt1.o),$(O)/ladder-32 $(O)/ladder-32-fp $(O)/shapes-32)
NARROW_aarch64 = $(if $(shell command -v $(ARM_CC)),$(ARM_WORKLOADS))
NARROW_mips64el = $(O)/spin-32 $(O)/spin-n32

all: $(PROGRAMS) workloads
workloads: $(WORKLOADS) $(WORKLOADS:=-fp) $(O)/changeling.so $(if $(START),$(O)/ladder-bare) \
	$(O)/odd_code.so $(PLUGINS) $(NARROW_$(ISA))

run_tests: all
	@PATH="$(O):$$PATH" $(HERE)/run_programs.sh \
		$(filter-out $(O)/slow_% $(O)/alone_% $(O)/counted_%,$(PROGRAMS))

$(O)/lib/%.o: $(HERE)/lib/%.c $(HEADERS) | $(O)/lib
	$(CC) $(TEST_FLAGS) -c -o $@ $<

$(PROGRAMS): $(O)/%: $(HERE)/%.c $(LIBRARY) $(HEADERS) | $(O)/lib
	$(CC) $(TEST_FLAGS) -o $@ $< $(LIBRARY)

$(WORKLOADS): $(O)/%: $(HERE)/workloads/%.c | $(O)/lib
	$(CC) $(WORKLOAD_FLAGS) -fomit-frame-pointer -o $@ $<

$(WORKLOADS:=-fp): $(O)/%-fp: $(HERE)/workloads/%.c | $(O)/lib
	$(CC) $(WORKLOAD_FLAGS) $(FRAME_POINTERS) -o $@ $<

$(WORKLOADS) $(WORKLOADS:=-fp): $(wildcard $(HERE)/workloads/*.h)

$(PLUGINS): $(O)/plugin_%.so: $(HERE)/workloads/plugin/plugin.c | $(O)/lib
	$(CC) $(WORKLOAD_FLAGS) -fomit-frame-pointer -fno-toplevel-reorder -shared -fPIC \
		-DENTRY=only_in_$* -DLOCALS=$(if $(filter c,$*),104,40) -o $@ $<

$(O)/ladder-bare: $(HERE)/workloads/ladder.c $(START) | $(O)/lib
	$(CC) $(WORKLOAD_FLAGS) $(FRAME_POINTERS) -nostartfiles -o $@ $^

$(O)/changeling.so: $(HERE)/workloads/changeling.c | $(O)/lib
	$(CC) $(WORKLOAD_FLAGS) -shared -fPIC -o $@ $<

$(O)/odd_code.so: $(HERE)/workloads/odd_code.c | $(O)/lib
	$(CC) $(WORKLOAD_FLAGS) -fomit-frame-pointer -shared -fPIC -Wl,-e,odd_entry -o $@ $<

$(O)/%-32: $(HERE)/workloads/%.c | $(O)/lib
	$(CC) $(M32) $(WORKLOAD_FLAGS) -fomit-frame-pointer -o $@ $<

$(O)/ladder-32-fp: $(HERE)/workloads/ladder.c | $(O)/lib
	$(CC) $(M32) $(WORKLOAD_FLAGS) $(FRAME_POINTERS) -o $@ $<

# Without -g, which would give them call frame information.
$(O)/%-thumb: $(HERE)/workloads/%.c | $(O)/lib
	$(ARM_CC) -O2 -D_GNU_SOURCE -pthread -o $@ $<

$(O)/%-arm: $(HERE)/workloads/%.c | $(O)/lib
	$(ARM_CC) -O2 -D_GNU_SOURCE -pthread -marm -static -o $@ $<

$(O)/ladder-arm-fp: $(HERE)/workloads/ladder.c | $(O)/lib
	$(ARM_CC) -O2 -marm -static $(FRAME_POINTERS) -o $@ $<

$(O)/spin-32 $(O)/spin-n32: $(O)/spin-%: $(HERE)/workloads/narrow/spin.c | $(O)/lib
	$(CC) -O2 -mabi=$* -mno-abicalls -fno-pic -G0 -static -nostdlib -Wl,-e,begin -o $@ $<

$(O)/lib:
	mkdir -p $@

.PHONY: all workloads run_tests
