# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# "make fuzz" starts a make with LIBFUZZER=1 and a build folder of its own. Without that, the fuzz
# targets are linked as tests.

FUZZ_SECONDS ?= 60
FUZZ_MEMORY_MB ?= 1024

FUZZ_DRIVER := selftests/fuzz/$(if $(LIBFUZZER),corpus,short_run).c
FUZZ_HELPERS := $(filter-out $(FUZZ_SOURCES) %/corpus.c %/short_run.c,$(wildcard selftests/fuzz/*.c))

$(call objects,$(FUZZ_SOURCES) $(FUZZ_HELPERS)): private PART_CFLAGS := -Iselftests/lib

$(FUZZ_PROGRAMS): $(O)/%: $(OBJ)/%.o $(call objects,$(FUZZ_DRIVER) $(FUZZ_HELPERS)) \
			  $(FORMAT_OBJECTS) $(OBJ)/libselftests.a $(OBJ)/libcontrol.a
	$(call say,LD)
	$(Q)$(LINK) $(if $(LIBFUZZER),-fsanitize=fuzzer) -o $@ $(linked) $(LIBRARY_LDLIBS)

.PHONY: fuzz run-fuzzers
fuzz: | $(BUILD_MARK)
	$(Q)$(INSTALL_PACKAGES) @fuzz
	+$(Q)$(MAKE) $(PARALLEL) O=$(O)/fuzz CC=clang LIBFUZZER=1 TESTS='$(FUZZERS)' \
		SANITIZE=fuzzer-no-link,address,undefined run-fuzzers

# ASan's quarantine would take a quarter of the memory limit.
run-fuzzers: $(call wanted,$(FUZZ_PROGRAMS))
	$(if $^,,$(error No fuzz target matches FUZZERS='$(TESTS)'))
	$(Q)for target in $^; do \
		mkdir -p $$target.corpus && \
		PERFLOOM_FUZZ_CORPUS=$$target.corpus ASAN_OPTIONS=quarantine_size_mb=64 $$target \
			-max_total_time=$(FUZZ_SECONDS) -timeout=10 -max_len=65536 \
			-rss_limit_mb=$(FUZZ_MEMORY_MB) -malloc_limit_mb=256 \
			-artifact_prefix=$$target- $$target.corpus || exit; \
	done
