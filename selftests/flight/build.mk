# SPDX-License-Identifier: GPL-2.0-only OR MIT
# They stop every named session and change the module's parameters, so never on a real machine.
RUNS_IN.flight := $(ALL_GUESTS)
# Each command takes long under emulation, and these depend little on the kernel.
RUNS_IN.flight/commands_test := x86-6.12 x86-6.12-rt x86-debug
RUNS_IN.flight/named_test := x86-6.12 x86-6.12-rt x86-debug
