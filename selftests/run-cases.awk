# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# Turns one program's TAP into a verdict per case. A program that crashes, hangs, falls short of
# its plan or tests nothing earns a failure of its own.

function report(verdict, name) {
	if (verdict == "skip" && skips_fail) {
		verdict = "fail"
		name = name " (no test may skip here)"
	}
	failed += verdict == "fail"
	print verdict, program ":", name
}

/^1\.\.[0-9]+/ {
	has_plan = 1
	planned = substr($1, 4) + 0
	skips_all = toupper($0) ~ /# *SKIP/
}

/^(not )?ok( |$)/ {
	cases++
	name = $0
	sub(/^(not )?ok *[0-9]* *(- )?/, "", name)
	report(/^not/ ? "fail" : toupper($0) ~ /# *SKIP/ ? "skip" : "pass", name)
}

END {
	KSFT_SKIP = 4
	if (!cases && (status == KSFT_SKIP || (status == 0 && skips_all)))
		report("skip", "the whole program")
	else if (status == 124)
		report("fail", "timed out")
	else if (status != 0 && status != KSFT_SKIP && !failed)
		report("fail", "exit status " status)
	else if (!cases)
		report("fail", "ran no test")
	else if (!has_plan)
		report("fail", "printed no plan")
	else if (cases != planned)
		report("fail", "ran " cases " of " planned " planned tests")
}
