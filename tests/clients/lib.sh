# shellcheck shell=bash
sources=$(dirname "$(readlink -f "$0")")
prefix=$(dirname "$(dirname "$(command -v oneq)")")
. "$sources/../commands/lib.sh"

# compile NAME LIBRARY: build NAME.c against the header and the library, as a user would.
compile() {
    cc -std=c11 -D_GNU_SOURCE -Wall -Wextra -Werror -pthread -I"$prefix/include" -o "$1" "$sources/$1.c" \
        -L"$prefix/lib" -Wl,-rpath,"$prefix/lib" "-l$2"
}

# parse 'EXPRESSION': print a Python expression over `text`, the input, and `xml()` or `json()`, its parse.
parse() {
    python3 -c 'import json as j, re, sys, xml.etree.ElementTree as e
text = sys.stdin.read()
xml, json = lambda: e.fromstring(text), lambda: j.loads(text)
value = eval(sys.argv[1])
print(*value) if isinstance(value, (list, tuple)) else print(value)' "$1"
}

# stays FILE DIRECTIVE...: a job script that leaves FILE.ran where it starts, and stays until released.
stays() {
    printf '%s\n' '#!/bin/bash' "${@:2}" "touch $1.ran" 'echo output; echo error >&2' \
        "while [ -d $work ] && [ ! -e $work/release ]; do sleep 0.1; done" >"$1"
}

runs() { await "job $1 runs" "oneq why '$1' | grep runs"; }
