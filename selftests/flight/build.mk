# SPDX-License-Identifier: GPL-2.0-only OR MIT
# They stop every named session and change the module's parameters, so never on a real machine.
RUNS_IN.flight := $(ALL_GUESTS)
