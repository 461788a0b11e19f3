# shellcheck shell=bash
# Installs packages, and says so first.

say() { printf 'cudaprobe: %s\n' "$*" >&2; }

fail() {
  say "error: $*"
  exit 1
}

# Without a terminal, sudo must not ask for a password.
can_use_apt() {
  command -v apt-get >/dev/null || return 1
  ((EUID == 0)) || { command -v sudo >/dev/null && { sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v; }; }; }
}

apt_install() {
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  say "installing with apt-get: $*"
  [[ -n ${apt_is_updated:-} ]] || "${as_root[@]}" apt-get update -qq || return
  apt_is_updated=yes
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "$@"
}

# apt_unpack_program PACKAGE PROGRAM FOLDER: takes one program from a package whose installation would start a server.
apt_unpack_program() {
  say "unpacking $2 from the package $1 into $3"
  mkdir -p "$3" && (
    cd "$3" && apt-get download -qq "$1" &&
      dpkg-deb --fsys-tarfile "$1"_*.deb | tar -x --strip-components=3 "./usr/bin/$2" && rm "$1"_*.deb
  )
}

# conda_install PREFIX PACKAGE...
conda_install() {
  local tool verb=create
  for tool in micromamba mamba conda; do
    command -v "$tool" >/dev/null || continue
    [[ ! -d $1/conda-meta ]] || verb=install
    say "installing from conda-forge into $1: ${*:2}"
    "$tool" "$verb" --yes --quiet --override-channels --channel conda-forge --prefix "$@"
    return
  done
  say "none of micromamba, mamba and conda is on PATH"
  return 1
}
