# shellcheck shell=bash
# A cloud for a command provider: each machine is a folder in cloud/, and an agent on loopback.
# shellcheck disable=SC2016
. "$(dirname "$(readlink -f "$0")")/lib.sh"
export ONEQ_DIALECT=torque
mkdir cloud
touch ordered released

# Each script first runs the file NAME.trick, if there is one.
cloud_script() { program "$1" "cd $work" "[ ! -e $1.trick ] || . ./$1.trick" "${@:2}"; }
cloud_script request 'mkdir cloud/$1 && cat >cloud/$1/context' 'echo $1 >>ordered' '[ -e manual ] || ./boot $1'
cloud_script list 'ls cloud | sed -n "/^$1/s/\$/ started in the list/p"'
cloud_script release-machine 'echo $1 >>released' '[ ! -e cloud/$1/pid ] || kill "$(cat cloud/$1/pid)"' 'rm -r cloud/$1'
program boot "cd $work" "ONEQ_HOME=$work/\$1.home setsid oneq agent --context cloud/\$1/context >>agents.log 2>&1 &" \
    'echo $! >cloud/$1/pid'

start_server() {
    oneq server --listen 127.0.0.1:15001 >>server.log 2>&1 &
    server=$!
    disown
    await 'the server answers' qstat
}
crash() { kill -KILL "$server" && start_server; }

# provide OPTIONS...: a provider called vm.
provide() { oneq provider add command --name vm "$@" -- request list release-machine >/dev/null; }
machines() { find cloud -mindepth 1 -maxdepth 1 -printf '%f\n' | sort -V | xargs; }
has_machines() { await "the cloud has '$1'" "[ \"\$(machines)\" = '$1' ]" 60; }
shows() { await "the list shows '$1'" "oneq provider list | grep -E '$1'" 60; }
# withdraw: delete every job, and wait for the provider to go with all its machines.
withdraw() {
    qdel all >/dev/null 2>&1 || true
    rm -f ./*.trick manual
    oneq provider remove vm >/dev/null
    await 'the provider goes' '! oneq provider list | grep ^vm' 60
    same 'machines left' '' "$(machines)"
    same 'tokens left' 1 "$(oneq token list | wc -l)"
    : >ordered
}
start_server
