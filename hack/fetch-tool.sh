#!/usr/bin/env bash
# Fills a directory with pinned programs. The directory appears complete or not at all.
#
#   fetch-tool.sh DIR go PACKAGE@VERSION
#   fetch-tool.sh DIR module MODULE_DIR PACKAGE [BUILD_FLAG...]
#   fetch-tool.sh DIR conda NAME=VERSION...
#   fetch-tool.sh DIR kubernetes VERSION
#   fetch-tool.sh DIR debian PROGRAM PACKAGE...
#   fetch-tool.sh DIR prometheus VERSION
set -euo pipefail

dir=$1 source=$2
shift 2

fail() {
	echo "error: $*" >&2
	exit 1
}

from_go() {
	GOBIN=$staging/bin go install -ldflags='-s -w' "$1"
}

# DIR is named PROGRAM-vVERSION.
from_module() {
	go -C "$1" build -ldflags='-s -w' "${@:3}" -o "$staging/bin/$(basename "${dir%-v[0-9]*}")" "$2"
}

# These packages hold Go programs, which run from anywhere.
from_conda() {
	"$MICROMAMBA" create --quiet --yes --prefix "$staging/env" --override-channels --channel conda-forge "$@"
	cp -RL "$staging/env/bin/." "$staging/bin"
}

from_kubernetes() {
	if [[ -n ${MICROMAMBA:-} ]]; then
		from_conda "kubernetes-server=$1" "kubernetes-client=$1"
		return
	fi
	local os url program want got
	os=$(go env GOHOSTOS)
	[[ $os == linux ]] || fail "Kubernetes releases its servers for Linux only, and this is $os." \
		"Use a Linux container or VM, or set KUBERNETES_BIN to a directory with your own builds of" \
		"kube-apiserver, kube-controller-manager, kube-scheduler and kubectl."
	for program in kube-apiserver kube-controller-manager kube-scheduler kube-proxy kubelet kubectl; do
		url=${KUBERNETES_RELEASES:-https://dl.k8s.io/release}/v$1/bin/$os/$(go env GOHOSTARCH)/$program
		download "$url" >"$staging/bin/$program" || fail "could not download $url"
		want=$(download "$url.sha256") || fail "could not download $url.sha256"
		got=$(sha256sum <"$staging/bin/$program")
		[[ ${got:0:64} == "${want:0:64}" ]] || fail "$url has the SHA-256 ${got:0:64}, but its release says ${want:0:64}"
		chmod +x "$staging/bin/$program"
	done
}

# The program comes from the first of the packages that exists. Nothing is installed, so this needs no root and starts no service.
from_debian() {
	local program=$1 package
	local apt=(-qq -o "Dir::State::Lists=$staging/lists" -o "Dir::Cache=$staging/cache" -o "APT::Sandbox::User=$(id -un)")
	shift
	mkdir -p "$staging/lists/partial" "$staging/cache"
	apt-get "${apt[@]}" update
	for package; do
		if (cd "$staging" && apt-get "${apt[@]}" download "$package" 2>"$staging/errors"); then
			dpkg-deb --extract "$staging"/*.deb "$staging/root"
			cp "$staging/root/usr/bin/$program" "$staging/bin"
			return
		fi
	done
	fail "could not download any of these packages: $*" "$(<"$staging/errors")"
}

from_prometheus() {
	local release name want got
	release=${PROMETHEUS_RELEASES:-https://github.com/prometheus/prometheus/releases/download}/v$1
	name=prometheus-$1.$(go env GOHOSTOS)-$(go env GOHOSTARCH)
	download "$release/$name.tar.gz" >"$staging/archive" || fail "could not download $release/$name.tar.gz"
	want=$(download "$release/sha256sums.txt" | grep -F "$name.tar.gz") || fail "$release/sha256sums.txt has no line for $name.tar.gz"
	got=$(sha256sum <"$staging/archive")
	[[ ${got:0:64} == "${want:0:64}" ]] || fail "$name.tar.gz has the SHA-256 ${got:0:64}, but its release says ${want:0:64}"
	tar -xzf "$staging/archive" -C "$staging/bin" --strip-components=1 "$name/promtool"
}

# Go is the one program that is sure to be there.
download() {
	go -C "$(dirname "$0")" run ./download "$1"
}

[[ ! -e $dir ]] || fail "$dir exists but lacks a program; remove it, or add the program"
echo "Fetching $(basename "$dir") into $(dirname "$dir")" >&2
mkdir -p "$(dirname "$dir")"
staging=$(mktemp -d "$dir.XXXXXX")
trap 'rm -rf "$staging"' EXIT
mkdir "$staging/bin"

"from_$source" "$@"
# Another clone may have finished first.
[[ -e $dir ]] || mv "$staging/bin" "$dir"
