# SPDX-License-Identifier: GPL-2.0-only OR MIT
RUNS_IN.counters/monitor_test := host
RUNS_IN.counters/stat_test := host
