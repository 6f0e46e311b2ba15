// steps[i] = the number of Collatz steps from i + 1 down to 1.
// s[0:3] is the V# of `steps`, s4 the workgroup's id, and v0 the lane's id in a workgroup of 64.
//
//   llvm-mc -triple=amdgcn -mcpu=gfx1030 -mattr=+wavefrontsize64 -filetype=obj code.s -o code.o
//   llvm-objcopy -O binary -j .text code.o code.bin

    v_lshl_add_u32 v0, s4, 6, v0            // i
    v_add_nc_u32 v1, 1, v0                  // n
    v_mov_b32 v2, 0                         // steps
    s_mov_b64 s[6:7], exec
loop:
    v_cmpx_ne_u32 1, v1                     // a lane that has reached 1 drops out
    s_cbranch_execz done
    v_and_b32 v3, 1, v1
    v_cmp_eq_u32 vcc, 1, v3
    v_mad_u32_u24 v3, v1, 3, 1
    v_lshrrev_b32 v1, 1, v1
    v_cndmask_b32 v1, v1, v3, vcc           // n = odd ? 3n + 1 : n / 2
    v_add_nc_u32 v2, 1, v2
    s_branch loop
done:
    s_mov_b64 exec, s[6:7]
    v_lshlrev_b32 v0, 2, v0
    buffer_store_dword v2, v0, s[0:3], 0 offen
    s_endpgm
