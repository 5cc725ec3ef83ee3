# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# "make bench": each NAME_bench.c and NAME_bench.sh here measures us beside a peer.

all_benches := $(sort $(wildcard selftests/bench/*_bench.c selftests/bench/*_bench.sh))
is_wanted_bench = $(strip $(foreach word,$(BENCHES),$(findstring $(word),$(notdir $(1)))))
wanted_benches := $(foreach bench,$(all_benches),\
			$(if $(if $(BENCHES),$(call is_wanted_bench,$(bench)),all),$(bench)))

BENCH_SOURCES := $(filter %.c,$(all_benches)) selftests/bench/bench-tool.c
BENCH_PROGRAMS := $(BENCH_SOURCES:%.c=$(O)/%)
BENCH_RUNS := $(patsubst %.c,$(O)/%,$(wanted_benches))

$(call objects,$(BENCH_SOURCES)): private PART_CFLAGS := -Iselftests/lib

$(BENCH_PROGRAMS): $(O)/%: $(OBJ)/%.o $(OBJ)/selftests/bench/bench.o $(OBJ)/libselftests.a \
			   $(FORMAT_OBJECTS) $(OBJ)/libcontrol.a $(EMIT_IF_ANY)
	$(call say,LD)
	$(Q)$(LINK) $(call rpath,../../lib) -o $@ $(linked) $(LIBRARY_LDLIBS)

.PHONY: bench run_benches
bench: | $(BUILD_MARK)
	$(Q)$(INSTALL_PACKAGES) @bench
	+$(Q)$(MAKE) $(PARALLEL) run_benches

run_benches: test-support $(O)/selftests/bench/bench-tool $(BENCH_RUNS)
	+$(Q)PERFLOOM_BUILD=$(abspath $(O)) selftests/bench/run $(BENCH_RUNS)
