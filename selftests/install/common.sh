# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=sh
#
# Shared by the tests of installing. They work in a scratch folder, outside the checkout.

source_root=$(realpath "$(dirname "$0")/../..")
build=$(realpath -m --relative-base="$source_root" "${PERFLOOM_BUILD:-$source_root/build}")
scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM
cd "$scratch" || exit
cases=0 failures=0

# check FUNCTION [WHAT ARGUMENT...]: one test case, which ends at its first command that fails.
check() {
	cases=$((cases + 1))
	(
		set -ex
		"$@"
	) >"$scratch/case.log" 2>&1
	# shellcheck disable=SC2181 # "set -e" has no effect inside a condition
	if [ $? = 0 ]; then
		echo "ok $cases $1${2:+: $2}"
	else
		tail -n 40 "$scratch/case.log" | sed 's/^/# /'
		echo "not ok $cases $1${2:+: $2}"
		failures=$((failures + 1))
	fi
}

finish() {
	echo "1..$cases"
	[ "$failures" = 0 ]
}

make_here() {
	make -s -C "$source_root" O="$build" "$@"
}

# explain_stall PROGRAM: a build of the example lock_stall.c. Leaves run.loom.
explain_stall() {
	tracectl record -o run.loom -- "$1"
	tracectl explain run.loom commit >explanation
	grep '^commit, .*(p50 ' explanation
}

# build_and_explain EXAMPLE-DIR
build_and_explain() {
	# shellcheck disable=SC2046 # one word per flag
	cc -o app "$1/lock_stall.c" $(pkg-config --cflags --libs perfloom) ${RUNPATH_FLAG:+"$RUNPATH_FLAG"}
	explain_stall ./app
}

shims_are_found() {
	tracectl record --wrap io -o wrapped.loom -- sh -c 'sleep 0.1 | cat'
	tracectl report wrapped.loom | grep -w read
}
