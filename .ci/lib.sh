# Shared by the scripts beside this file.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/dupguard
mkdir -p "$cache"

# Installs the package unless the program of the same name is on PATH.
need_debian_package() {
	command -v "$1" >/dev/null && return
	apt-get update -qq >&2
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$1" >&2
}
