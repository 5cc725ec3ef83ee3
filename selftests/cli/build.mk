# SPDX-License-Identifier: GPL-2.0-only OR MIT
RUNS_IN.cli := host

$(O)/selftests/cli/text_test: $(OBJ)/tools/tracectl/units.o
$(OBJ)/selftests/cli/text_test.o: EXTRA_CFLAGS += -Itools
