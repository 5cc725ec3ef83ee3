# SPDX-License-Identifier: GPL-2.0-only OR MIT
RUNS_IN.analysis/planted_test := host $(ALL_GUESTS)
