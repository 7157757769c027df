import type { Dialect } from "./protocol";

// For any POSIX shell with coreutils or BusyBox. `printf` and `export` are built in, so no value is ever an argument
// of a process. A command's folder is made once: that is what keeps it from running twice, across a reboot too.

const common = `set -e
umask 077
PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
work=/var/lib/pulumi-proxmox
get() { case $1 in @*) cat "$job.parts/\${1#@}".*;; *) printf %s "\${1#=}" | base64 -d;; esac; }
line() { base64 | tr -d '\\n'; echo; }
say() { echo "pulumi-proxmox: $*"; }
boot() { cat /proc/sys/kernel/random/boot_id 2>/dev/null || true; }
hash_of() { sha256sum <"$1" | cut -c1-64; }
use() { job=$work/$(get "$1"); }`;

const status = `state() {
  if [ ! -d "$job" ]; then echo absent
  elif [ -s "$job/exit" ]; then echo "exited $(cat "$job/exit")"
  elif [ -s "$job/boot" ] && [ "$(cat "$job/boot")" != "$(boot)" ]; then echo lost
  elif [ ! -s "$job/pid" ] || kill -0 "$(cat "$job/pid")" 2>/dev/null; then echo running
  elif [ -s "$job/exit" ]; then echo "exited $(cat "$job/exit")"
  else echo lost; fi
}
verb_status() {
  use "$1"; now=$(state); keep=$(get "$2"); [ "$now" != running ] || keep=400
  say "$now"
  for stream in "$job/out" "$job/err"; do
    if [ -f "$stream" ]; then wc -c <"$stream" | line; tail -c "$keep" "$stream" | line; else echo; echo; fi
  done
}`;

// In a scope of its own, the command outlives a restart of the agent, which a package upgrade brings.
const run = `${status}
launch() {
  boot >"$job/boot"; get "$1" >"$job/script"; get "$2" >"$job/in"; chmod 700 "$job/script"
  words=$(get "$3"); variables=$(get "$4")
  echo 'echo $$ >"\${0%/*}/pid"; (umask 022; exec "$@" "\${0%/*}/script") <"\${0%/*}/in" >"\${0%/*}/out" 2>"\${0%/*}/err"
    set -- $? "\${0%/*}"; echo $1 >"$2/exit"; command -p rm -f "$2/script" "$2/in"' >"$job/start"
  set -- /bin/sh "$job/start"
  for word in $words; do set -- "$@" "$(get "$word")"; done
  if scope=$(command -v systemd-run) && "$scope" --scope -q true >/dev/null 2>&1; then set -- "$scope" --scope -q "$@"; fi
  if session=$(command -v setsid); then set -- "$session" "$@"; fi
  cd /
  [ -n "$HOME" ] || export HOME=/root
  pulumi_path=$PATH
  for pulumi_pair in $variables; do pulumi_pair=$(PATH=$pulumi_path; get "$pulumi_pair"; echo .); export "\${pulumi_pair%.}"; done
  "$@" </dev/null >/dev/null 2>&1 &
}
verb_run() {
  use "$1"; mkdir -p "$work"
  if mkdir "$job" 2>/dev/null; then (launch "$3" "$4" "$5" "$6"); elif [ ! -d "$job" ]; then mkdir "$job"; fi
  verb_status "$1" "$2"
}`;

const clean = `${status}
verb_clean() {
  use "$1"
  if [ "$(state)" = running ] && [ -s "$job/pid" ]; then
    kill -s TERM -- "-$(cat "$job/pid")" 2>/dev/null || kill "$(cat "$job/pid")" || true
  fi
  rm -rf "$job" "$job.parts"; rmdir "$work" 2>/dev/null || true
  say done
}`;

const stat = `facts() {
  if [ -f "$1" ]; then say file "$(hash_of "$1")" $(stat -L -c '%a %u %g' "$1"); stat -L -c '%U:%G' "$1" | tr -d '\\n' | line
  elif [ -e "$1" ]; then say other
  else say absent; fi
}
verb_stat() { facts "$(get "$1")"; }`;

const write = `${stat}
verb_write() {
  use "$1"; path=$(get "$2"); mode=$(get "$5"); owner=$(get "$6"); draft=\${path%/*}/.pulumi-\${job##*/}.$$
  if [ -e "$path" ] && [ ! -f "$path" ]; then say other; return; fi
  (umask 022; mkdir -p "\${path%/*}/")
  trap 'rm -f "$draft"' EXIT
  if [ -f "$path" ]; then cp -p "$path" "$draft"; chmod 600 "$draft"; : "\${mode:=$(stat -L -c %a "$path")}"; fi
  get "$3" >"$draft"
  if [ "$(hash_of "$draft")" != "$(get "$4")" ]; then say damaged; return; fi
  [ -z "$owner" ] || chown "$owner" "$draft"
  chmod "\${mode:-644}" "$draft"; mv -f "$draft" "$path"
  facts "$path"
}`;

const read = `verb_read() {
  path=$(get "$1")
  if [ ! -f "$path" ]; then say absent
  elif [ "$(wc -c <"$path")" -gt "$(get "$2")" ]; then say large
  else say file; line <"$path"; fi
}`;

// An image without cloud-init would be left without host keys, so a unit makes them at its clones' first boot.
const seal = `verb_seal() {
  if command -v cloud-init >/dev/null; then
    cloud-init clean --logs --seed >&2
    rm -f /etc/netplan/50-cloud-init.yaml /etc/network/interfaces.d/50-cloud-init
  fi
  if [ -d /run/systemd/system ] && ls /etc/ssh/ssh_host_*_key >/dev/null 2>&1; then
    umask 022
    printf '%s\\n' '[Unit]' 'Description=Make missing SSH host keys' 'Before=ssh.service sshd.service' \\
      'After=cloud-init.service cloud-init-network.service' 'ConditionPathExistsGlob=!/etc/ssh/ssh_host_*_key' \\
      '[Service]' 'Type=oneshot' 'ExecStart=/usr/bin/ssh-keygen -A' \\
      '[Install]' 'WantedBy=multi-user.target' >/etc/systemd/system/ssh-host-keys.service
    mkdir -p /etc/systemd/system/multi-user.target.wants
    ln -sf ../ssh-host-keys.service /etc/systemd/system/multi-user.target.wants/
  fi
  rm -f /etc/ssh/ssh_host_*_key /etc/ssh/ssh_host_*_key.pub /var/lib/systemd/random-seed /var/lib/dhcp/*.leases
  [ ! -e /etc/machine-id ] || { umount /etc/machine-id 2>/dev/null || true; : >/etc/machine-id; }
  [ -L /var/lib/dbus/machine-id ] || rm -f /var/lib/dbus/machine-id
  rm -rf "$work"; sync
  say done
}`;

export const posix: Dialect = {
  command: ["/bin/sh", "-s"],
  interpreter: ["/bin/sh", "-e"],
  common,
  verbs: {
    run,
    status,
    clean,
    stage: `verb_stage() { use "$1"; rm -rf "$job.parts"; mkdir -p "$job.parts"; say done; printf %s "$job.parts/" | line; }`,
    part: `verb_part() { get "$2" >"$(get "$1")"; say done; }`,
    stat,
    write,
    read,
    remove: `verb_remove() { rm -f "$(get "$1")"; say done; }`,
    seal,
  },
};
