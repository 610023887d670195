#!/usr/bin/env bash
# Captures one Linux guest, running the inert fixtures, in every form that QEMU,
# LiME and makedumpfile can write. TestRealCaptures reads the folder that
# LODGER_CAPTURES names.
#
# Usage: make-captures.sh OUTDIR [MACHINE]
#   With a MACHINE (pc or q35) the guest has 4 GiB, and only guest.vmem is written:
#   its RAM as one sparse file, without the hole at 3 GiB (pc) or 2 GiB (q35).
#
# Needs amd64 Debian, current apt lists and: qemu-system-x86 busybox-static cpio gcc make makedumpfile
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${1:?usage: ${0##*/} OUTDIR [MACHINE]}"
out=$(cd "$1" && pwd)
machine=${2:-pc}
megabytes=${2:+4096}
work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; rm -rf "$work"' EXIT
cd "$work"

# The packages are unpacked, never installed.
release=$(apt-cache depends linux-image-cloud-amd64 | sed -n 's/.*Depends: linux-image-//p')
apt-get -qq -o APT::Sandbox::User="$(id -un)" download "linux-image-$release" "linux-headers-$release" \
	"linux-headers-${release%-cloud-amd64}-common" "linux-kbuild-$(cut -d. -f1,2 <<<"$release")" lime-forensics-dkms
for package in ./*.deb; do dpkg -x "$package" packages; done
headers=$work/packages/usr/src/linux-headers-$release
sed -i "s,/usr/src,$work/packages/usr/src," "$headers/Makefile"
lime=$(echo "$work"/packages/usr/src/lime-forensics-*)
make -s -C "$headers" M="$lime" modules

mkdir -p root/{bin,dev,etc,proc,sys,tmp}
gcc -O1 -static -o root/bin/linux-fixture "$here/linux-fixture.c"
cp "$(command -v busybox)" root/bin
echo nobody:x:65534:65534::/:/bin/sh >root/etc/passwd
modules='qemu_fw_cfg virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci virtio_blk'
for module in $modules lime; do find packages -name "$module.ko" -exec cp {} root \;; done
{
	sed '$d' "$here/linux-init.sh"
	# qemu_fw_cfg hands VMCOREINFO to QEMU, and makedumpfile needs it.
	echo "for module in $modules; do insmod /\$module.ko; done"
	# Unbounded, LiME's output fills the page cache, and the kernel then moves pages while they are read.
	[[ -n $megabytes ]] || echo 'mount -t cgroup2 none /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir lime
		echo +memory >cgroup.subtree_control; echo 32M >lime/memory.max; echo 1 >lime/cgroup.procs; cd /
		insmod /lime.ko path=/dev/vda format=lime; rmmod lime
		insmod /lime.ko path=/dev/vdb format=lime compress=1; rmmod lime; sync'
	echo "echo '### READY' >/dev/ttyS1; wait"
} >root/init
chmod -R a+rx root
(cd root && find . | cpio --quiet -o -H newc -R 0:0) >initrd

cd "$out"
rm -f guest.* kernel-only.kdump truth.txt
truncate -s 260M guest.lime guest.lime.zlib
{
	timeout 1200 sh -c "until grep -qs '^### READY' truth.txt; do sleep 1; done"
	echo stop
	[[ -n $megabytes ]] || printf '%s\n' 'dump-guest-memory guest.elf' 'dump-guest-memory -z guest.qemu-kdump'
	echo quit
} | qemu-system-x86_64 -accel tcg -machine "$machine,memory-backend=ram" -m "${megabytes:-256}" \
	-object "memory-backend-file,id=ram,size=${megabytes:-256}M,mem-path=guest.vmem,share=on" \
	-nodefaults -nic none -display none -no-reboot -device vmcoreinfo \
	-drive file=guest.lime,format=raw,if=virtio -drive file=guest.lime.zlib,format=raw,if=virtio \
	-kernel "$work"/packages/boot/vmlinuz-* -initrd "$work/initrd" -append 'console=ttyS0 panic=-1' \
	-serial file:console.log -serial file:truth.txt -monitor stdio >/dev/null
if grep FIXTURE-FAILED truth.txt >&2; then exit 1; fi
grep '^{"technique"' truth.txt >planted.jsonl
if [[ -n $megabytes ]]; then
	rm guest.lime*
	exit
fi

makedumpfile -R guest.qemu-kdump-plain <guest.qemu-kdump
# makedumpfile expects the program headers straight after the ELF header, where QEMU 7.2 has sections.
install -m 600 guest.elf "$work/vmcore"
dd if=guest.elf of="$work/vmcore" bs=8 skip=$(($(od -An -tu8 -j32 -N8 guest.elf) / 8)) seek=8 count=21 conv=notrunc status=none
printf '\100' | dd of="$work/vmcore" bs=1 seek=32 conv=notrunc status=none
makedumpfile -c -d 1 "$work/vmcore" guest.kdump-zlib
makedumpfile -l -d 17 "$work/vmcore" guest.kdump-lzo
makedumpfile -F -l -d 0 "$work/vmcore" >guest.kdump-flattened
makedumpfile -E -d 17 "$work/vmcore" guest.filtered-elf
makedumpfile -l -d 31 "$work/vmcore" kernel-only.kdump
# Debian's build has neither of these.
for codec in snappy:-p zstd:-z; do
	if makedumpfile -v | grep -q "^${codec%:*}.enabled"; then makedumpfile "${codec#*:}" -d 17 "$work/vmcore" "guest.kdump-${codec%:*}"; fi
done
