//! Makes the stages of a draw that may run as groups, from 16 words. Any word is cut down to its register's fields.

use wavelift::rdna2::{GroupRegisters, HullLaunch, VertexLaunch, Wave};
use wavelift::{Assembly, DrawCall, Guest, Indices, Options, Outlet, Topology};

use crate::shader::Choices;

pub struct Draw {
    pub stages: Vec<Box<dyn Guest>>,
    pub call: DrawCall,
    pub budget: u64,
    pub options: Options,
}

/// `address` is mapped, and holds any indices and indirect command.
pub fn draw(words: &[u32; 16], address: u64, options: &Options) -> Option<Draw> {
    let &[choices, outputs, count, instances, config, parameters, ref fields @ ..] = words;
    let choose = &mut Choices(choices);
    let (wave, tessellates) = (choose.of([Wave::Wave64, Wave::Wave32]), choose.of([false, false, false, true]));
    let topology = Topology::numbered(choose.of([3, 0, 1, 2, 4, 5, 6, 7, 8, 9, 11, 12, 13]), 1)?;
    let (bytes, is_indirect) = (choose.of([0, 2, 4]), choose.flag());
    let assembly = Assembly::new(topology).indexed(bytes, choose.flag() && bytes != 0).indirect(is_indirect);

    let mut registers = GroupRegisters::default();
    registers.vgt_gs_out_prim_type = Some(fields[0] & 3);
    registers.vgt_gs_onchip_cntl = fields[1] & 0x7_f8ff;
    registers.ge_cntl = fields[2] & 0x1_feff;
    registers.vgt_esgs_ring_itemsize = fields[3] & 0xff;
    registers.ge_max_output_per_subgroup = fields[4] & 0x1ff;
    registers.ge_ngg_subgrp_cntl = fields[5] & 0x1_fe0f;
    registers.vgt_gs_max_vert_out = fields[6] & 0x1f;
    registers.vgt_gs_instance_cnt = fields[7] & 0x8000_000d;
    registers.vgt_primitiveid_en = fields[8] & 5;
    registers.spi_vs_out_config = fields[9] & 0x33e;
    // NGG; with a geometry shader; in passthrough; with a fast launch; and plain, perhaps with stream-out.
    let (kind, rsrc2) =
        choose.of([(0x2000, 8 << 19), (0x2020, 8 << 19), (0x200_2000, 0), (0x8_2020, 0), (0, 0), (0, 0x1100)]);
    let vertex = VertexLaunch::builder(wave).stages(kind).program_resources(0, rsrc2 | 16 << 1);
    let vertex = vertex.output_control(outputs & 0xed_ffff).group_registers(registers);
    let stages: Vec<Box<dyn Guest>> = if tessellates {
        let hull = HullLaunch::builder(wave, config & 0x1_c70f | 0x4101, parameters & 0x6f).user_data(16).lds(4096);
        vec![Box::new(hull.assembly(assembly).build().ok()?), Box::new(vertex.domain_shader().build().ok()?)]
    } else {
        vec![Box::new(vertex.assembly(assembly).build().ok()?)]
    };

    let mut call = DrawCall::new(count >> choose.of([24, 12, 0]));
    (call.instances, call.indirect) = (instances >> choose.of([30, 16, 0]), is_indirect.then_some(address));
    call.indices = [None, Some(Indices::U16(address)), Some(Indices::U32(address))][usize::from(bytes / 2)];
    let options = options.clone().outlet(choose.of([Outlet::Auto, Outlet::Mesh, Outlet::Buffers]));
    let options = options.group_primitives(choose.of([256, 1, 7, 64]));
    Some(Draw { stages, call, budget: choose.of([256 << 20, 1 << 20, 0, u64::MAX]), options })
}
