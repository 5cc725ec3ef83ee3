# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=sh
#
# What the benches that are scripts share. They may fill $TMPDIR, which is removed after them.
set -eu

bench_tool=$PERFLOOM_BUILD/selftests/bench/bench-tool
PATH=$PERFLOOM_BUILD/bin:$PATH

# bench_row MEASURE UNIT OURS [PEER THEIRS] ['<=N' | '>=N']: with a peer, the target is a ratio.
bench_row() {
	"$bench_tool" row "$@"
}

# bench_not_run MEASURE REASON
bench_not_run() {
	"$bench_tool" not-run "$@"
}

# bench_command RUNS COMMAND...: sets $cpu_seconds (the least) and $peak_megabytes (the most).
# shellcheck disable=SC2034 # the caller reads them
bench_command() {
	bench_usage=$("$bench_tool" command "$@")
	cpu_seconds=${bench_usage% *}
	peak_megabytes=${bench_usage#* }
}

bench_two_counter_reads_ns() {
	"$bench_tool" counter-reads
}

# bench_calc EXPRESSION: arithmetic with fractions.
bench_calc() {
	awk "BEGIN { printf \"%f\", $* }"
}
