# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Completion for pagecachetop. Commands, options and columns are read from --help.

_pagecachetop()
{
	local tool=$1 current=$2 previous=$3 command=file prefix='' words i

	for ((i = 1; i < COMP_CWORD; i++)); do
		if [ "${COMP_WORDS[i]}" = -- ]; then
			declare -F _command_offset >/dev/null && _command_offset $((i + 1))
			return 0
		fi
	done
	if [[ $COMP_CWORD -gt 1 && ${COMP_WORDS[1]} != -* ]]; then
		command=${COMP_WORDS[1]}
	fi
	# Bash splits --option=value into three words.
	[ "$previous" != = ] || previous=${COMP_WORDS[COMP_CWORD - 2]}

	case $previous,$current in
	--format,*)
		words="table json csv prometheus"
		[ "$command" != why ] || words+=" html"
		;;
	--by,*)
		case $command in
		file) words="file dir mount label" ;;
		cgroup | size) words="cgroup container pod unit" ;;
		ls) words="file dir mount cgroup container pod unit label node" ;;
		wait | eviction)
			words="cause command file label dir mount cgroup container pod unit"
			[[ $current =~ ^.*, ]] && prefix=${BASH_REMATCH[0]}
			;;
		esac
		;;
	--container,* | --pod,* | --unit,*)
		# Avoid compgen here: it would expand shell syntax inside a name.
		mapfile -t COMPREPLY < <("$tool" ls --by "${previous#--}" -o "${previous#--}" --noheadings \
			--limit 0 2>/dev/null | grep -xE '[[:alnum:]][[:alnum:]_.@/-]*' |
			START=$current awk 'index($0, ENVIRON["START"]) == 1 || ENVIRON["START"] == ""')
		return 0
		;;
	-o,* | --output,* | --sort,*)
		words=$("$tool" "$command" --help 2>/dev/null |
			sed -n '/^Columns:/,/^$/ { s/^Columns://; p }')
		[[ $current =~ ^.*[,+] ]] && prefix=${BASH_REMATCH[0]}
		;;
	-p,* | --pid,*)
		words=$(cd /proc && echo [0-9]*)
		;;
	*,-*)
		words=$({ echo --help && "$tool" "$command" --help 2>/dev/null; } |
			grep -oE -e '--[a-z][a-z-]+' | sort -u)
		;;
	*)
		# After the command name, fall back to completing file names.
		[ "$COMP_CWORD" = 1 ] || return 0
		words=$("$tool" --help | sed -nE '/^Examples/q; s/^  ([a-z]+)  .*/\1/p')
		;;
	esac
	mapfile -t COMPREPLY < <(compgen -P "$prefix" -W "$words" -- "${current#"$prefix"}")
}

complete -o default -F _pagecachetop pagecachetop
