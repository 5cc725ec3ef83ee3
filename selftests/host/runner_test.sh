#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# The test runner must not let a broken test program pass.
set -u

runner=$(dirname "$0")/../run
scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
number=0

# check NAME PROGRAM-TEXT STATUS PASSED FAILED SKIPPED [RUNNER-OPTION...]
check() {
	name=$1 expected="$3 # $4 passed, $5 failed, $6 skipped"
	printf '#!/bin/sh\n%s\n' "$2" >"$scratch/program"
	chmod +x "$scratch/program"
	shift 6

	"$runner" "$@" "$scratch/program" >"$scratch/output" 2>&1
	got="$? $(tail -n 1 "$scratch/output")"
	number=$((number + 1))
	if [ "$got" = "$expected" ]; then
		echo "ok $number $name"
	else
		echo "# expected '$expected', got '$got'"
		echo "not ok $number $name"
	fi
}

echo "TAP version 13"
echo "1..9"
check "cases are counted" 'echo 1..2; echo ok 1 a; echo ok 2 b' 0 2 0 0
check "a failed case fails despite exit status 0" 'echo 1..1; echo not ok 1 a' 1 0 1 0
check "a bad exit status fails" 'echo 1..1; echo ok 1 a; exit 1' 1 1 1 0
check "stopping short of the plan fails" 'echo 1..2; echo ok 1 a' 1 1 1 0
check "a missing plan fails" 'echo ok 1 a' 1 1 1 0
check "testing nothing fails" 'true' 1 0 1 0
check "a skip is not a pass" 'echo 1..1; echo "ok 1 a # SKIP why"' 0 0 0 1
check "a skip fails under --no-skips" 'echo 1..1; echo "ok 1 a # SKIP why"' 1 0 1 0 --no-skips
export PERFLOOM_TEST_TIMEOUT=0.2
check "a hang fails" 'echo 1..1; exec sleep 60' 1 0 1 0
