# SPDX-License-Identifier: GPL-2.0-only OR MIT
$(foreach test,device event gl_monitor monitor nvml stat,$(eval RUNS_IN.counters/$(test)_test := host))
RUNS_IN.counters/counter_ioctl_test := $(ALL_GUESTS)
RUNS_IN.counters/gpu_pmu_test := $(ALL_GUESTS)
RUNS_IN.counters/fence_test := $(filter x86-%,$(ALL_GUESTS))
RUNS_IN.counters/pmu_test := arm64-6.12
# Mesa keeps its context's memory to the end, which the leak checker would report.
RUNS_IN.counters/opengl_test := $(if $(SANITIZE),nowhere,host)

$(O)/selftests/counters/opengl_test: private EXTRA_LDLIBS += -lEGL -lOpenGL

NVML_STAND_IN := $(O)/selftests/counters/nvml_stand_in.so
TEST_PRODUCTS += $(NVML_STAND_IN)
$(OBJ)/selftests/counters/nvml_stand_in.o: EXTRA_CFLAGS += -fPIC -Wno-missing-prototypes
$(NVML_STAND_IN): $(OBJ)/selftests/counters/nvml_stand_in.o
	$(call say,LD)
	$(Q)$(LINK) -shared -o $@ $<
