#!/bin/bash
# Lists and updates a node's OS packages, and reboots it; it follows common.sh.

# Packages must not inherit the mask that keeps keys private.
umask 022
export PATH=$PATH:/usr/sbin:/sbin DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
log=/var/log/spraycan-patch.log
# A reboot empties /run.
rebooting=/run/spraycan-rebooting

have() { command -v "$1" >/dev/null; }

# answer_each NAME answers with each line of its input.
answer_each() { sed "s/^/spraycan:$1=/"; }

# shellcheck source=/dev/null
system=$(. /etc/os-release && echo "$ID-${VERSION_ID:-}")
case $system in
debian-* | ubuntu-*) manager=apt ;;
*) manager=dnf ;;
esac

# This upgrade brings new kernels, and removes nothing. No node can ask upstream how far an update is phased.
apt_upgrade=(upgrade --with-new-pkgs --fix-broken --no-remove --no-install-recommends
  -o APT::Get::Always-Include-Phased-Updates=true)

apt() {
  apt-get --quiet --yes -o DPkg::Lock::Timeout=600 -o APT::Update::Error-Mode=any -o Dpkg::Use-Pty=false \
    -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold -o APT::Keep-Downloaded-Packages=false "$@"
}

# kubespray chooses Docker's versions. With apt it holds those packages itself.
dnf() {
  local program=yum
  ! type -P dnf >/dev/null || program=dnf
  command "$program" --assumeyes --setopt=install_weak_deps=False --exclude='docker-ce*' --exclude=containerd.io "$@"
}

list_apt() {
  # shellcheck disable=SC2016 # dpkg expands them
  dpkg-query --show --showformat='${db:Status-Status} ${Package} ${Version} ${Architecture} ${db:Status-Want}\n' |
    sed -E '/^(not-installed|config-files) /d; s/^\S+ //; s/ hold$/ held/; / held$/!s/ \S+$//' | answer_each package
}

list_dnf() {
  local file
  have rpm || return 0
  rpm --query --all --queryformat '%{NAME} %{EVR} %{ARCH}\n' | sed '/^gpg-pubkey /d' | answer_each package
  for file in /etc/dnf/modules.d/*.module; do
    case $(ini_value "$file" state) in
    enabled) answer stream "$(ini_value "$file" name) $(ini_value "$file" stream)" ;;
    disabled) answer stream "$(ini_value "$file" name)" ;;
    esac
  done
}

ini_value() { sed -n "s/^$2 *= *//p" "$1"; }

# reboot_reason prints why what is installed is not yet what runs, or nothing.
reboot_reason() {
  local booted changed process
  booted=$(($(sed -n 's/^btime //p' /proc/stat) + $(cut -d' ' -f22 /proc/1/stat) / $(getconf CLK_TCK)))
  changed=$(find /boot -maxdepth 1 -newerct "@$booted" \
    \( -name 'vmlinuz-*' -o -name "initrd.img-$(uname -r)" -o -name "initramfs-$(uname -r).img" \) \
    -print -quit 2>/dev/null || true)
  if [[ -n $changed ]]; then
    echo "$changed is new"
    return
  elif [[ -e /run/reboot-required ]]; then
    echo "a package asks for it"
    return
  fi
  for process in /proc/[0-9]*; do
    # A container has its own files.
    [[ $process/root -ef / ]] || continue
    if grep -qsE '^\S+ ..x.* /(usr/)?(s?bin|lib[^/]*)/.* \(deleted\)$' "$process/maps"; then
      echo "$(cat "$process/comm" 2>/dev/null) runs code that was replaced"
      return
    fi
  done
}

step_list() {
  local index program
  answer os "$system"
  answer machine "$(uname -m)"
  answer kernel "$(uname -r)"
  answer network "$(cat /proc/sys/kernel/random/boot_id)$(readlink /proc/self/ns/net)"
  for index in /lib/modules/*/modules.dep; do
    answer installed-kernel "$(basename "${index%/*}")"
  done
  for program in kubelet containerd crio dockerd runc etcd; do
    have $program || continue
    answer version "$program $($program --version 2>/dev/null | grep -oE '[0-9]+\.[0-9]+\.[0-9]+' | sed -n 1p)"
  done
  if has_kubelet; then
    answer node "$({
      grep -soP -e '--hostname-override=\K[^" ]+' "$SPRAYCAN_CONFIG_DIR/kubelet.env" || uname -n
    } | tr '[:upper:]' '[:lower:]')"
  fi
  "list_$manager"
}

# updates_apt OPTION... answers with what an upgrade would install, and what it would leave although nobody holds it.
updates_apt() {
  local plan
  plan=$(apt "$@" --simulate "${apt_upgrade[@]}")
  sed -nE 's/^Conf (\S+).*/\1/p' <<<"$plan" | sort -u | answer_each update
  sed -n '/have been kept back:$/,/^\S/{/^ /p}' <<<"$plan" | xargs -rn1 | sort |
    comm -23 - <(apt-mark showhold | sort) | answer_each kept-back
}

updates_dnf() {
  local plan status=0
  plan=$(dnf "$@" --quiet check-update) || status=$?
  ((status == 0 || status == 100)) || return 1
  sed -nE 's/^(\S+)\.\w+( .*)?$/\1/p' <<<"$plan" | sort -u | answer_each update
}

step_updates() {
  case $manager in
  apt) apt update >/dev/null ;;
  dnf) dnf --quiet clean expire-cache >/dev/null ;;
  esac
  "updates_$manager"
  answer reboot "$(reboot_reason)"
}

# step_preview BUNDLE is step_updates for a copy of the node's sources, which names that bundle.
step_preview() {
  local file options
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  chmod 755 "$scratch"
  mkdir -p "$scratch/lists/partial" "$scratch/sources"
  for file in /etc/apt/spraycan.mirror[s] /etc/apt/sources.list.d/spraycan.lis[t] /etc/yum.repos.d/spraycan.rep[o]; do
    sed -E "s,/bundles/[^/]+/[0-9]+/,/bundles/$1/,g; s,file:/etc/apt/,file:$scratch/sources/," "$file" \
      >"$scratch/sources/${file##*/}"
  done
  [[ -n ${file:-} ]] || fail "it does not take its packages from the site yet"
  case $manager in
  apt)
    options=(-o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$scratch/sources"
      -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch")
    apt "${options[@]}" update >/dev/null
    ;;
  dnf) options=("--setopt=reposdir=$scratch/sources" "--setopt=cachedir=$scratch") ;;
  esac
  "updates_$manager" "${options[@]}"
  answer reboot "$(reboot_reason)"
}

# newest_kernel prints the release of the newest kernel in the running one's flavour, as apt names them.
newest_kernel() {
  local version='[0-9.]+[^-]*(-[0-9][^-]*)?' flavour
  flavour=$(uname -r | sed -E "s/^$version//")
  printf '%s\n' /boot/vmlinuz-* | sed -nE "s,^/boot/vmlinuz-($version$flavour)\$,\\1,p" | sort -V | tail -n 1
}

# missing_kernel_parts prints the packages that the running kernel has and the newest lacks. Nothing depends on those
# that were installed by hand, such as Ubuntu's linux-modules-extra.
missing_kernel_parts() {
  local newest installed name
  newest=$(newest_kernel)
  [[ -n $newest ]] || return 0
  installed=$(list_apt | sed -E 's/^spraycan:package=(\S+).*/\1/')
  for name in $installed; do
    [[ $name == linux-*-"$(uname -r)" && $name != linux-image-* ]] || continue
    name=${name%"$(uname -r)"}$newest
    grep -qxF "$name" <<<"$installed" || echo "$name"
  done
}

install_apt() {
  local parts
  [[ -z $(dpkg --audit) ]] || dpkg --force-confdef --force-confold --configure --pending || true
  apt "${apt_upgrade[@]}"
  mapfile -t parts < <(missing_kernel_parts)
  ((${#parts[@]} == 0)) || apt --no-remove --no-install-recommends install "${parts[@]}"
}

install_dnf() { dnf upgrade; }

step_install() {
  local job
  date >>"$log"
  # In a process group of its own and with no terminal, the package manager outlives the connection.
  set -m
  "install_$manager" >>"$log" 2>&1 </dev/null 9>&- &
  job=$!
  set +m
  wait "$job" || fail "$(tail -n 2 "$log")"$'\n'"see $log on the node"
  "updates_$manager"
  answer reboot "$(reboot_reason)"
}

step_reboot() {
  systemd-run --quiet --on-active=5 --timer-property=AccuracySec=1 systemctl reboot
  touch "$rebooting"
}

step_booted() {
  [[ ! -e $rebooting ]] || fail "its reboot has not begun"
  answer kernel "$(uname -r)"
}

"step_$1" "${@:2}"
