#!/usr/bin/env bash
# Builds the plugin's archives into a folder, with a krew manifest that has their checksums.
# Usage: package.sh FOLDER VERSION URL OS/ARCH...
set -euo pipefail

folder=$1 version=$2 url=${3%/}
shift 3
if [[ ! $version =~ ^v[0-9]+\.[0-9]+\.[0-9]+([-+][-+.0-9A-Za-z]+)?$ ]]; then
	echo "krew needs a version such as v1.2.3, not '$version': set PLUGIN_VERSION" >&2
	exit 1
fi

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$folder"
cp LICENSE "$stage"
{
	grep -v '^ *#' hack/krew/understudy.yaml
	printf '  version: %s\n  platforms:\n' "$version"
} >"$stage/manifest"

for platform; do
	os=${platform%/*} arch=${platform#*/}
	binary=kubectl-understudy$(GOOS=$os go env GOEXE)
	archive=kubectl-understudy_${version}_${os}_${arch}.tar.gz
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -ldflags="-s -w -X understudy.sh/understudy/internal/plugin.version=$version" \
		-o "$stage/$binary" ./cmd/kubectl-understudy
	tar -czf "$folder/$archive" -C "$stage" "$binary" LICENSE
	checksum=$(sha256sum <"$folder/$archive")
	cat >>"$stage/manifest" <<-PLATFORM
		    - selector:
		        matchLabels: {os: $os, arch: "$arch"}
		      uri: $url/$archive
		      sha256: "${checksum%% *}"
		      bin: $binary
	PLATFORM
done
mv "$stage/manifest" "$folder/understudy.yaml"
