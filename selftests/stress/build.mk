# SPDX-License-Identifier: GPL-2.0-only OR MIT
# These take minutes, so other guests run them only if TESTS names them.
RUNS_IN.stress := $(if $(findstring stress,$(TESTS)),$(ALL_GUESTS),x86-debug)
RUNS_IN.stress/faults_test := x86-debug
