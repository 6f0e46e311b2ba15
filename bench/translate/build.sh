#!/bin/sh
# Usage: bench/translate/build.sh FOLDER
#
# Compiles each NAME/shader.c with LLVM 19, and writes the job to FOLDER/NAME. The name's suffix gives the wave size.
#
# The figures in docs/performance.md hold for the words whose sums are in code.sha256. Other words get a warning, or
# with CI=true an error.
#
# The peer, KytyPS5 at 0d92ce4, is measured on the same words. Given LLVM's unaltered output, it refuses three of the
# shaders and writes invalid SPIR-V for four. The steps that name it work around that.
set -eu
mkdir -p "${1:?usage: $0 FOLDER}"
out=$(cd "$1" && pwd)
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for name in *-w32 *-w64; do
    clang-19 -target amdgcn-unknown-amdpal -mcpu=gfx1030 -mcumode -nogpulib -O2 -ffast-math \
        -fdenormal-fp-math=preserve-sign -fno-slp-vectorize -I. -emit-llvm -c "$name/shader.c" -o "$work/body.bc"
    llvm-link-19 --suppress-warnings "$work/body.bc" entry.ll -o "$work/linked.bc"
    opt-19 -passes=always-inline,internalize,globaldce -internalize-public-api-list=main "$work/linked.bc" -o "$work/all.bc"
    features="+cumode,+wavefrontsize${name##*-w}"
    # Blocks stay in source order, since Kyty uses values before their definitions in rotated loops.
    llc-19 -O2 -mcpu=gfx1030 -mattr="$features" -amdgpu-disable-loop-alignment -disable-block-placement \
        "$work/all.bc" -o "$work/all.s"
    # Kyty refuses s_clause, which is only a hint, and s_or_saveexec and s_andn2_saveexec, which are spelt out here.
    sed -n '/^main:/,/^.Lfunc_end0:/p' "$work/all.s" | sed -E '/s_clause/d
        s/s_(or|andn2)_saveexec_b32 (.*), (.*)/s_mov_b32 s100, exec_lo\ns_\1_b32 exec_lo, \3, exec_lo\ns_mov_b32 \2, s100/
        s/s_(or|andn2)_saveexec_b64 (.*), (.*)/s_mov_b64 s[100:101], exec\ns_\1_b64 exec, \3, exec\ns_mov_b64 \2, s[100:101]/' \
        >"$work/main.s"
    # Kyty stops decoding at s_endpgm, so that must come last.
    if ! grep -E '^\s*[a-z]+_' "$work/main.s" | tail -1 | grep -q s_endpgm; then
        sed -i 's/s_endpgm/s_branch .Lfunc_end0/; $a s_endpgm' "$work/main.s"
    fi
    llvm-mc-19 -triple amdgcn -mcpu=gfx1030 -mattr="$features" -filetype=obj "$work/main.s" -o "$work/main.o"
    mkdir -p "$out/$name"
    llvm-objcopy-19 -O binary -j .text "$work/main.o" "$out/$name/code.bin"
    cp "$name/job.yaml" "$out/$name"
done

if ! (cd "$out" && sha256sum --quiet --check) <code.sha256; then
    echo "$0: this LLVM wrote other code than the figures in docs/performance.md were measured on" >&2
    [ "${CI:-}" != true ]
fi
