# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# Usage: awk -f abi-trim.awk RECORD CURRENT
#
# Prints CURRENT, which abidw wrote, without the members that were appended since RECORD to structs
# that begin with their size. A suppression rule for abidiff would also hide their other changes.

BEGIN { FS = "'" }

/<class-decl name='[^']*' size-in-bits=/ { type = $2; bits = $4; members = 0 }
/<data-member / { offset = $4; members++ }
/<\/class-decl>/ && $0 ~ /^    </ { type = "" }

NR == FNR {
	if (/<var-decl name='size'/ && type && members == 1)
		recorded_bits[type] = bits
	next
}

type in recorded_bits {
	if (/<class-decl name='perfloom_/ && bits + 0 > recorded_bits[type] + 0)
		sub(/size-in-bits='[0-9]*'/, "size-in-bits='" recorded_bits[type] "'")
	if (members && offset + 0 >= recorded_bits[type] + 0)
		next
}

{ print }
