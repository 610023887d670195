#!/usr/bin/env bash
# Runs the main job from each release archive and from go install, as a new user would: outside the checkout,
# with an empty home folder. Every build must give the same findings. See docs/releasing.md.
# Usage: release/check.sh [FOLDER]
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
dist=$(realpath "${1:-$root/dist}")
work=$(mktemp -d)
export WINEDEBUG=-all WINEPREFIX=$work/wine
trap '[[ ! -d $WINEPREFIX ]] || wineserver -w; rm -rf "$work"' EXIT

fail() {
	echo "check: $*" >&2
	exit 1
}

# triage NAME SAMPLES COMMAND...
triage() {
	local name=$1 samples=$2 file
	mkdir -p "$work/$name/home"
	cd "$work/$name"
	cp "$samples/sample.dmp" "$samples/families.db" .
	env -i HOME="$PWD/home" PATH="$PATH" WINEDEBUG="$WINEDEBUG" WINEPREFIX="$WINEPREFIX" \
		"${@:3}" triage sample.dmp --library families.db -o case -r json >/dev/null
	for file in manifest.json report.html report.md report.stix.json report.misp.json indicators.csv; do
		grep -q demo-birch "case/$file" || fail "$name: $file does not name the sample's family"
	done
	diff "$work/installed/case/indicators.csv" case/indicators.csv || fail "$name finds something else than go install's build"
	echo "ok $name"
}

prepare_wine() {
	local library=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
	wine wineboot --init
	[[ -e $library ]] || x86_64-w64-mingw32-gcc -shared -o "$library" "$root/testdata/recipes/wine-prng.c"
}

cd "$root"
go list -deps -f '{{if and .Module .Module.Main}}{{range .EmbedFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}' ./cli/lodger | while read -r file; do
	file=${file#"$PWD/"}
	grep -qF -e "$file" -e "${file%/*}/*" release/credits.txt || fail "$file is embedded, and release/credits.txt does not say whose it is"
done

git clone -q "$root" "$work/clone"
(cd "$work/clone" && GOBIN="$work/bin" go install -trimpath ./cli/lodger)
mv "$work/clone/testdata" "$work/samples"
rm -rf "$work/clone"
triage installed "$work/samples" "$work/bin/lodger"

(cd "$dist" && sha256sum --quiet -c SHA256SUMS)
while read -r -u 3 _ archive; do
	cd "$work"
	if [[ $archive == *.zip ]]; then
		name=${archive%.zip}
		unzip -q "$dist/$archive"
		prepare_wine
		triage "$name" "$work/$name/testdata" wine ./lodger.exe
	else
		name=${archive%.tar.gz}
		tar -xf "$dist/$archive"
		dynamic=$(readelf -d "$name/lodger")
		[[ $dynamic != *NEEDED* ]] || fail "$name is not static"
		if [[ $name == *arm64 ]]; then
			triage "$name" "$work/$name/testdata" qemu-aarch64 ./lodger
		else
			triage "$name" "$work/$name/testdata" ./lodger
		fi
	fi
done 3<"$dist/SHA256SUMS"
