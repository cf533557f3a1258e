# shellcheck shell=bash
# A cluster of hosts that each have their own network, name, processes, boot and private disk, on one bridge.
if [ -z "${IN_NAMESPACES-}" ]; then
    as_user=(--user --map-current-user --keep-caps)
    [ "$(id -u)" -ne 0 ] || as_user=()
    IN_NAMESPACES=1 exec unshare "${as_user[@]}" --net --mount --pid --fork --kill-child --mount-proc "$0" "$@"
fi
PATH=$PATH:/usr/sbin:/sbin
. "$(dirname "$(readlink -f "$0")")/../commands/lib.sh"
finish() {
    [ "$1" -eq 0 ] || tail -n 8 ./*.log
    touch "$work/release"
    kill -KILL "${inits[@]}" 2>/dev/null || true
    cd / && rm -rf "$work"
}
trap 'finish $?' EXIT

declare -A inits=() addresses=()
mkdir private
ip link set lo up
ip link add lan type bridge
ip link set lan up

# power_on HOST: its address is 10.9.0.N, in the order of first use.
power_on() {
    : "${addresses[$1]:=10.9.0.$((${#addresses[@]} + 1))}"
    cat /proc/sys/kernel/random/uuid >"$1.boot"
    rm -f "$1.on"
    # shellcheck disable=SC2016
    unshare --net --uts --mount --pid --fork --mount-proc bash -c 'hostname "$1" && mount -t tmpfs tmpfs private &&
        mount --bind "$1.boot" /proc/sys/kernel/random/boot_id && touch "$1.on" && while :; do sleep 1000 & wait; done' bash "$1" 2>/dev/null &
    await "$1 is on" "test -e $1.on"
    inits[$1]=$(pgrep -P $!)
    disown
    # The same hardware address after each boot, or the others' ARP caches hide it for a while.
    ip link add "to-$1" type veth peer name eth0 address "02:00:00:00:00:${addresses[$1]##*.}" netns "${inits[$1]}"
    ip link set "to-$1" master lan up
    on "$1" sh -c "ip link set lo up && ip address add ${addresses[$1]}/24 dev eth0 && ip link set eth0 up"
}

power_off() { ip link delete "to-$1" && kill -KILL "${inits[$1]}"; }

# on HOST COMMAND...: with that host's own ONEQ_HOME.
on() { ONEQ_HOME=$work/$1.home nsenter --target "${inits[$1]}" --net --uts --mount --pid --wdns="$PWD" "${@:2}"; }

# serve HOST OPTIONS...: a server, in the background.
serve() {
    on "$1" setsid -f oneq server --listen 0.0.0.0:15001 "${@:2}" >>"$1.log" 2>&1
    await "the server on $1 answers" "on $1 oneq nodes"
}

# join HOST OPTIONS...: an agent, in the background.
join() { on "$1" setsid -f oneq agent --server "${servers:-10.9.0.1:15001}" --token-file token "${@:2}" >>"$1.log" 2>&1; }

state_of() { oneq nodes | awk -v name="$1" '$1 == name { print $2 }'; }
is_up() { await "$1 is up" "state_of $1 | grep -E 'idle|busy|full|login\$'"; }
is_down() { await "$1 is down" "state_of $1 | grep down"; }

# cluster DIALECT NODE...: a server on `head`, which commands here then talk to, and nodes of two slots.
cluster() {
    export ONEQ_DIALECT=$1 ONEQ_HOME=$work/head.home
    power_on head
    serve head --dialect "$1"
    oneq token >./token
    local node
    for node in "${@:2}"; do power_on "$node" && join "$node" --cores 2 && is_up "$node"; done
}

cut_off() { on "$1" nft 'table inet cut { chain in { type filter hook input priority 0; iifname eth0 drop; }; chain out { type filter hook output priority 0; oifname eth0 drop; }; }'; }
heal() { on "$1" nft delete table inet cut; }

# kill_on HOST PATTERN: the oldest process there whose command line matches.
kill_on() { on "$1" pkill -KILL --oldest --full "$2"; }

# counted NAME QSUB-FLAGS...: a job that adds its host to NAME.runs each time it starts, and stays until released.
counted() {
    program "$1.sh" "cd $work" "hostname >>$1.runs" "while [ -d $work ] && [ ! -e release ] && [ ! -e $1.release ]; do sleep 0.1; done"
    qsub -o /dev/null -e /dev/null "${@:2}" "$1.sh" >"$1.id"
}
has_run() { await "$1 has run on $2" "[ \"\$(xargs <$1.runs)\" = '$2' ]"; }
succeeds() { await "$1 succeeds" "attribute $(cat "$1.id") exit_status | grep -x 0"; }
