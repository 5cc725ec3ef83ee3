# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# The test programs, and which of them run where.

KERNEL_TOOLS := $(PERFLOOM_CACHE)/kernel-tools
HARNESS := $(KERNEL_TOOLS)/kselftest_harness.h

TEST_LIB_SOURCES := $(wildcard selftests/lib/*.c)
TEST_SOURCES := $(filter-out selftests/lib/% selftests/programs/% selftests/bench/%,\
			     $(wildcard selftests/*/*_test.c))
WORKLOAD_SOURCES := $(wildcard selftests/programs/*.c)

TEST_PROGRAMS := $(TEST_SOURCES:%.c=$(O)/%)
TEST_SCRIPTS := $(wildcard selftests/*/*_test.sh)
WORKLOADS := $(WORKLOAD_SOURCES:%.c=$(O)/%)
TEST_OBJECTS := $(call objects,$(TEST_SOURCES) $(TEST_LIB_SOURCES))

# The harness defines fixture functions without prototypes.
TEST_CFLAGS := -Iselftests/lib -isystem $(KERNEL_TOOLS) -DTEST_TIMEOUT_DEFAULT=180 \
	       -Wno-missing-prototypes

$(HARNESS):
	$(Q)scripts/fetch-kernel-tools

$(TEST_OBJECTS): private PART_CFLAGS := $(TEST_CFLAGS)
$(TEST_OBJECTS): | $(HARNESS)
$(call objects,$(WORKLOAD_SOURCES)): private PART_CFLAGS := -Iselftests/lib

# An archive of the control library's objects lets tests call its private functions.
$(OBJ)/libcontrol.a: $(CONTROL_OBJECTS)
$(OBJ)/libselftests.a: $(call objects,$(TEST_LIB_SOURCES))
$(OBJ)/libcontrol.a $(OBJ)/libselftests.a: $(SOURCES_STAMP)
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) rcsDPT $@ $(filter %.o,$^)

$(TEST_PROGRAMS): $(O)/%: $(OBJ)/%.o $(OBJ)/libselftests.a $(OBJ)/libcontrol.a $(EMIT_IF_ANY)
	$(call say,LD)
	$(Q)$(LINK) $(call rpath,../../lib) -o $@ $(linked) $(LIBRARY_LDLIBS)

$(WORKLOADS): $(O)/%: $(OBJ)/%.o $(EMIT_IF_ANY)
	$(call say,LD)
	$(Q)$(LINK) $(call rpath,../../lib) -o $@ $(linked) -lm

# $(call in_areas,AREAS,TESTS) and its complement.
in_areas = $(foreach test,$(2),$(if $(filter $(1),$(notdir $(patsubst %/,%,$(dir $(test))))),$(test)))
not_in_areas = $(filter-out $(call in_areas,$(1),$(2)),$(2))

test_name = $(lastword $(subst selftests/, ,$(1)))
is_wanted = $(strip $(foreach word,$(TESTS),$(findstring $(word),$(call test_name,$(1)))))
wanted = $(if $(TESTS),$(foreach test,$(1),$(if $(call is_wanted,$(test)),$(test))),$(1))

# gdb, valgrind and programs that a test compiles cannot load sanitized libraries.
AREAS_NOT_ON_HOST := $(if $(wildcard /sys/module/perfloom),,kmod) $(if $(SANITIZE),host)
HOST_TESTS := $(call not_in_areas,$(AREAS_NOT_ON_HOST),\
		$(call wanted,$(sort $(TEST_PROGRAMS)) $(sort $(TEST_SCRIPTS))))

.PHONY: selftests test-support run_tests
test-support: all $(WORKLOADS) $(TEST_PRODUCTS)
	@:

selftests: test-support $(call wanted,$(TEST_PROGRAMS))
	@:

run_tests: test-support $(HOST_TESTS)
	$(Q)PERFLOOM_BUILD=$(abspath $(O)) $(if $(SANITIZE),PERFLOOM_TEST_SANITIZED=1) \
		selftests/run $(if $(RESULTS),--results $(RESULTS)) $(HOST_TESTS)
