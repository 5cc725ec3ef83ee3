#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# Instructions that counting adds to a switch and to a region, beside perf_event_open().
. selftests/bench/bench.sh

if ! command -v qemu-system-aarch64 >/dev/null; then
	bench_not_run 'instructions of counting' 'QEMU is not installed; "make test-vm" installs it'
	exit
fi
selftests/vm/run arm64-6.12 --count --append mitigations=off \
	--add selftests/bench/guest/counter-costs -- counter-costs >"$TMPDIR/costs"

# cost NAME [BASELINE], in whole instructions
cost() {
	awk -v name="$1" -v baseline="${2-}" \
		'$1 == "cost" { cost[$2] = $3 } END { printf "%.0f", cost[name] - cost[baseline] }' \
		"$TMPDIR/costs"
}

bench_row 'counting two events, for each switch' instructions "$(cost module_switch bare_switch)" \
	perf_event_open "$(cost perf_switch bare_switch)" '<=1'
bench_row 'a region with two counters, in user space' instructions "$(cost user_region)" \
	'two reads of perf' "$(cost two_reads)" '<=0.2'
bench_row 'the same through the module' instructions "$(cost module_region)" \
	'two reads of perf' "$(cost two_reads)"
bench_row 'the same through perf' instructions "$(cost perf_region)" \
	'two reads of perf' "$(cost two_reads)"
