# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For bash-completion. Commands and options are read from --help, so they are never out of date.

# Offers the lines of standard input for the last item of a list. Unlike compgen -W, it expands
# nothing in them: some are other people's text.
_stackwell_offer() {
	local line last=${cur##*,}

	while IFS= read -r line; do
		[[ $line && $line == "$last"* ]] && COMPREPLY+=("${cur%"$last"}$line")
	done
	__ltrim_colon_completions "$cur"
}

_stackwell_choices() {
	_stackwell_offer < <(printf '%s\n' "$@")
}

# Completes the value of the option before the cursor, which --help spells as $1.
_stackwell_value() {
	local keys=(comm thread pid tid cpu cgroup dso symbol symoff srcline state caller field:)

	case $command:$prev:$1 in
	*:--label:*) ;;
	diff:*:FORMAT) _stackwell_choices table flamegraph ;;
	*:FORMAT) _stackwell_choices folded flamegraph svg pprof otlp perf firefox ;;
	*:--frames:*) _stackwell_choices all program native ;;
	*:--show:*) _stackwell_choices cpu off-cpu wall lock ;;
	*:--fields:* | dump:-F:* | script:-F:*)
		_stackwell_choices comm pid tid cpu time period event ip sym symoff dso trace srcline cgroup
		;;
	*:WHEN) _stackwell_choices always never auto ;;
	*:MODE) _stackwell_choices auto dwarf fp ;;
	*:TYPE*) _stackwell_choices tree graph fractal flat folded none caller callee ;;
	lock*:KEY) _stackwell_choices contended acquired total avg median p99 max type caller ;;
	lock*:ROW) _stackwell_choices caller thread lock cgroup ;;
	export:*:KEY*) _stackwell_choices comm thread pid tid cpu cgroup state caller field: ;;
	report:*:KEY*) _stackwell_choices "${keys[@]}" time overhead count median p99 max ;;
	*:KEY*) _stackwell_choices "${keys[@]}" ;;
	*:EVENT*) _stackwell_offer < <("$program" list --raw-dump 2>/dev/null) ;;
	*:PID*) _stackwell_offer < <(compgen -G '/proc/[0-9]*' | cut -d/ -f3) ;;
	*:--user:* | *:USER) _stackwell_offer < <(compgen -u) ;;
	*:GROUP) _stackwell_offer < <(compgen -g) ;;
	*:--cgroup:* | *:-G:*) _stackwell_offer < <(cd /sys/fs/cgroup && compgen -d -- "$cur") ;;
	*:FILE) _filedir ;;
	*:DIR) _filedir -d ;;
	esac
}

# Prints what --help has in capitals after the option $1, if it takes a value.
_stackwell_placeholder() {
	local option=' (--[a-z-]+|-[A-Za-z])'
	local line pattern="^ +($option,)?$option ([A-Z][^ ]*)"

	while IFS= read -r line; do
		if [[ $line =~ $pattern && ($1 == "${BASH_REMATCH[2]}" || $1 == "${BASH_REMATCH[3]}") ]]; then
			echo "${BASH_REMATCH[4]}"
			return
		fi
	done <<<"$help"
}

_stackwell() {
	# shellcheck disable=SC2034 # _init_completion sets them.
	local cur prev words cword split command help placeholder program at=2

	_init_completion -s -n : || return
	program=${words[0]/#\~/$HOME}
	command=${words[1]}
	if ((cword == 1)) || [[ $command == help ]]; then
		_stackwell_offer < <("$program" --help | sed -En 's/^  ([a-z]+) .*/\1/p')
		return
	elif [[ $command == lock ]] && ((cword == 2)); then
		_stackwell_choices record report
		return
	elif [[ $command == lock ]]; then
		command+=" ${words[at++]}"
	fi
	# _command_offset counts words as bash splits them.
	for (( ; at < COMP_CWORD; at++)); do
		if [[ ${COMP_WORDS[at]} == -- ]]; then
			_command_offset $((at + 1))
			return
		fi
	done

	# shellcheck disable=SC2086 # `lock report` is two words.
	help=$("$program" $command --help 2>/dev/null)
	placeholder=$(_stackwell_placeholder "$prev")
	if [[ $placeholder ]]; then
		_stackwell_value "$placeholder"
	elif [[ $cur != -* && $command == diff ]]; then
		_filedir
	elif [[ $cur != -* && $command == push ]]; then
		_filedir -d
	elif [[ $cur != -* && $command == list ]]; then
		_stackwell_choices hw sw cache pmu tool tracepoint
	else
		_stackwell_offer < <(sed -En 's/^ +(-., )?(--[a-z-]+).*/\2/p' <<<"$help --help"$'\n --help')
	fi
}

complete -F _stackwell stackwell
