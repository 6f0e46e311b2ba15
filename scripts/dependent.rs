//! The new crate of `check-packages`. It depends on wavelift alone, and adds an instruction to RDNA2.

use wavelift::job::Job;
use wavelift::rdna2::{Launch, Wave};
use wavelift::{AddressSpace, Groups, HostProfile};

#[wavelift::instruction(isa = rdna2, encoding = VOP2, op = 0x15)]
fn v_avg_u32(vdst: Out<u32>, src0: u32, src1: u32) {
    vdst = ((src0 as u64 + src1 as u64) >> 1) as u32;
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // v_avg_u32 v1, 14, v0; global_store_dword v0, v1, s[0:1]; s_endpgm
    let code = [0x2a02_008e_u32, 0xdc70_8000, 0x0000_0100, 0xbf81_0000];
    let mut memory = AddressSpace::new();
    memory.map(0x1000, code.map(u32::to_le_bytes).concat())?;
    memory.map(0x2000, vec![0; 4])?;
    let launch = Launch::builder(Wave::Wave64, [1, 1, 1]).user_data(2).extension(V_AVG_U32).build()?;
    let job = Job::new(launch, 0x1000, &[0x2000, 0], Groups::Direct([1; 3]), memory);

    assert_eq!(job.interpret(100)?.region("0x2000"), Some(&[7, 0, 0, 0][..]));
    let shader = job.translate(&HostProfile::default(), &job.options())?;
    println!("the added instruction ran, and translated to {} words", shader.spirv().len());
    Ok(())
}
