# shellcheck shell=bash
# What these tests need beyond the scenarios' helpers.
. "$(dirname "$(readlink -f "$0")")/../scenarios/lib.sh"

# says TEXT COMMAND...: the command prints TEXT, whatever its status.
says() {
    local said
    said=$("${@:2}" 2>&1) || true
    [[ $said == *"$1"* ]] || fail "'${*:2}' should say '$1', but said: $said"
}

# refuses TEXT COMMAND...: the command fails, and prints TEXT.
refuses() {
    local said
    if said=$("${@:2}" 2>&1); then fail "'${*:2}' should be refused, but said: $said"; fi
    [[ $said == *"$1"* ]] || fail "'${*:2}' should say '$1', but said: $said"
}

# ends JOB: wait until a job of any dialect has finished.
ends() { await "job $1 ends" "! oneq jobs --json | grep -F '\"id\":${1%%[!0-9]*},'"; }

# attribute JOB NAME: as Torque's qstat has it.
attribute() { ONEQ_DIALECT=torque qstat -f -1 "$1" | sed -n "s/^    $2 = //p"; }

# on_terminal COMMAND...: run it with a terminal for all its streams, typing our standard input.
on_terminal() { python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' "$@" | tr -d '\r'; }

# program FILE LINE...: write a shell script.
program() { printf '%s\n' '#!/bin/sh' "${@:2}" >"$1" && chmod 755 "$1"; }

crash() { kill -KILL "$(cat "$ONEQ_HOME/server.pid")" && oneq up >/dev/null; }
