# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# Turns pahole's output into lines of "STRUCT.MEMBER OFFSET SIZE" and "STRUCT SIZE". A struct that
# begins with "size_t size" may grow, so its size is left out. It must not end in padding, where a
# new member would meet what older programs left there.

/^(struct|union) / { type = $2; can_grow = 0 }

/[^}]; +\/\* +[0-9]+ +[0-9]+ \*\/$/ {
	member = $0
	sub(/( __attribute__.*)?;.*/, "", member)
	sub(/(\[|\)\().*/, "", member)
	sub(/.*[ *]/, "", member)
	if ($1 == "size_t" && member == "size" && $(NF - 2) == 0)
		can_grow = 1
	print type "." member, $(NF - 2), $(NF - 1)
}

$1 == "/*" && $2 == "size:" && !can_grow { print type, $3 + 0 }

$1 == "/*" && $2 == "padding:" && can_grow {
	print type " can grow, so it must end in reserved room, not in padding" >"/dev/stderr"
	exit 1
}
