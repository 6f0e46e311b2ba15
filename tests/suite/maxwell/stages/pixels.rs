//! A pixel's inputs, its quad and its outputs.

use wavelift::interpreter::{Interpolation, Invocation, Slot, Slots, Spot};
use wavelift::{Comparison, StageInterface};

use super::*;

/// Leaves the pixel's x and y in R16 and R17 as floats, and in R18 and R19 as integers.
const PLACE: &str = "IPA.PASS R16, a[0x70]; IPA.PASS R17, a[0x74]; F2I R18, R16; F2I R19, R17\n";

/// The second corner has a w of 2, so 1/w is 1 - x/32 on the screen.
fn in_perspective(draw: Draw) -> Draw {
    let scaled =
        "FADD R3, R3, R9; FMUL R0, R0, R3; FMUL R1, R1, R3; FMUL R2, R2, R3; MOV R5, R4; MOV R6, R10; MOV R7, R4";
    draw.stage(vertex_header(), &format!("{CORNERS}{scaled}; {STORES}"))
}

/// The value at x of the attribute that is 16 at the second corner.
fn foreshortened(x: f32) -> f32 {
    x / 2.0 / (1.0 - x / 32.0)
}

#[test]
fn each_word_of_a_vector_is_interpolated_in_its_own_way() {
    require!(Vulkan);
    let header =
        pixel_header().interpolates(0x84..0x88, PERSPECTIVE ^ LINEAR).interpolates(0x88..0x8c, PERSPECTIVE ^ FLAT);
    let source = "IPA R0, a[0x80], R20; IPA.PASS R1, a[0x84]; IPA.CONSTANT R2, a[0x88]; IPA.PASS R3, a[0x8c]; EXIT";
    for draw in Draw::variants() {
        let drawn = in_perspective(draw).stage(header, &format!("{FIND_W}{source}")).run();
        drawn.assert_shows(|x, _| [foreshortened(x), x, 0.0, x / 2.0]);
    }
}

#[test]
fn an_offset_moves_the_attributes_and_the_position() {
    require!(Vulkan);
    // A quarter of a pixel to the left, and an eighth down.
    let source = "MOV32I R8, 0x0200fc00; IPA.PASS.OFFSET R1, a[0x7c], RZ, R8; MUFU.RCP R9, R1
        IPA.OFFSET R0, a[0x80], R9, R8; IPA.PASS.OFFSET R2, a[0x84], RZ, R8; IPA.PASS.OFFSET R3, a[0x74], RZ, R8; EXIT";
    for draw in Draw::variants() {
        let drawn = in_perspective(draw).stage(pixel_header(), source).run();
        drawn.assert_shows(|x, y| [foreshortened(x - 0.25), 1.0 - (x - 0.25) / 32.0, (x - 0.25) / 2.0, y + 0.125]);
    }
}

#[test]
fn colours_follow_the_shade_model_and_the_face() {
    require!(Vulkan);
    let vertex =
        Sph::new(Role::Vertex).writes(0x280..0x284).writes(0x2a0..0x2a4).writes(0x2e8..0x2ec).writes(0x314..0x318);
    let stores = "AST.128 a[0x70], R0; FADD R8, R4, R7; AST a[0x280], R8; FADD R8, R5, R6; AST a[0x2a0], R8
        AST a[0x2e8], R4; AST a[0x314], R5; EXIT";
    let pixel = Sph::new(Role::Pixel)
        .interpolates(0x280..0x284, PERSPECTIVE)
        .interpolates(0x314..0x320, PERSPECTIVE)
        .set(474, 1);
    let loads = "IPA.SC R0, a[0x280], R20; IPA R1, a[0x2e8], R20; IPA R2, a[0x314], R20; IPA R3, a[0x31c], R20; EXIT";
    let draw = Draw::new().stage(vertex, &format!("{CORNERS}{stores}")).stage(pixel, &format!("{FIND_W}{loads}"));
    draw.run().assert_shows(|x, y| [x + 1.0, x, y, 1.0]);
    draw.clone().with(|it| it.pipeline.flat_shading = true).run().assert_shows(|x, y| [1.0, x, y, 1.0]);
    // The triangle runs clockwise.
    let draw = draw.with(|it| it.pipeline.two_sided = true);
    draw.run().assert_shows(|x, y| [y + 0.5, x, y, 1.0]);
    draw.with(|it| it.state.front_face = vk::FrontFace::CLOCKWISE).run().assert_shows(|x, y| [x + 1.0, x, y, 1.0]);
}

/// The derivatives of x * x * y, and a sum that only lanes 1 and 3 make.
const SLOPES: &str = "FMUL R8, R16, R16; FMUL R8, R8, R17
    SHFL.BFLY R0, R8, 1, 0x1c03; FSWZADD R0, R0, R8, 0x99; SHFL.BFLY R1, R8, 2, 0x1c03; FSWZADD R1, R1, R8, 0xa5
    FSWZADD R2, R16, R17, 0xcc; MOV32I R3, 1.0; EXIT";

fn slopes(x: f32, y: f32) -> [f32; 4] {
    let middle = (x / 2.0).floor() * 2.0 + 1.0;
    [2.0 * middle * y, x * x, if x > middle { x + y } else { y }, 1.0]
}

#[test]
fn a_swizzled_sum_with_a_neighbour_is_a_derivative() {
    require!(Vulkan);
    for (draw, is_local) in Draw::variants().into_iter().zip([true, true, false, false]) {
        let drawn = draw.stage(pixel_header(), &format!("{PLACE}{SLOPES}")).run();
        drawn.assert_shows(slopes);
        assert_eq!(drawn.last().report().packed.is_none(), is_local);
    }
}

/// Only odd columns of odd rows take the branch. There the quad's first lane doubles its x, and hands it on.
const JOINED: &str = "LOP.AND.I R8, R18, 1; LOP.AND.I R9, R19, 1; IADD R8, R8, R9; ISETP.EQ.I P0, R8, 2
    MOV R0, RZ; SSY joined; @!P0 SYNC; SAM; FADD R10, R16, R16; SHFL.IDX R11, R10, 0, 0x1c03; RAM; MOV R0, R11; SYNC
    joined: MOV R1, RZ; MOV R2, RZ; MOV R3, RZ; EXIT";

fn joined(x: f32, y: f32) -> [f32; 4] {
    [if x % 2.0 > 1.0 && y % 2.0 > 1.0 { 2.0 * (x - 1.0) } else { 0.0 }, 0.0, 0.0, 0.0]
}

#[test]
fn a_quad_that_has_parted_is_joined_again() {
    require!(Vulkan);
    Draw::variants()
        .into_iter()
        .for_each(|draw| draw.stage(pixel_header(), &format!("{PLACE}{JOINED}")).run().assert_shows(joined));
}

/// The target's first quad, whose last pixel is a helper.
fn quad() -> Invocations {
    let weight = |vertex| Slot::Weight(Interpolation { linear: false, spot: Spot::Centre }, vertex);
    Invocations::from_iter([[0.5, 0.5], [1.5, 0.5], [0.5, 1.5], [1.5_f32, 1.5]].map(|[x, y]| {
        let position = [x, y, 0.5, 1.0].into_iter().zip(0..);
        let position = position.flat_map(|(value, axis)| [(Slot::Position(axis), value), (Slot::Centre(axis), value)]);
        let inputs =
            position.chain([(weight(1), x / 16.0), (weight(2), y / 16.0)]).map(|(slot, it)| (slot, it.to_bits()));
        let mut lane = Invocation::new(inputs.chain([(Slot::Covered, (x + y < 3.0).into())]));
        lane.vertices = [0.0_f32, 16.0, 0.0].map(|it| Slots::from([(Slot::Parameter(0), it.to_bits())])).into();
        lane
    }))
}

#[test]
fn the_interpreter_runs_a_quad() {
    let moved =
        "MOV32I R8, 0x400; IPA.PASS.OFFSET R9, a[0x7c], RZ, R8; MUFU.RCP R9, R9; IPA.OFFSET R0, a[0x80], R9, R8; EXIT";
    let shifted: fn(f32, f32) -> [f32; 4] = |x, _| [x + 0.25, 0.0, 0.0, 0.0];
    for (source, expected) in [(SLOPES, slopes as _), (JOINED, joined as _), (moved, shifted)] {
        let mut lanes = quad();
        Draw::without_device().stage(pixel_header(), &format!("{PLACE}{source}")).interpret(1, &mut lanes);
        for lane in lanes.lanes {
            let [x, y] = [0, 1].map(|axis| f32::from_bits(lane.inputs[&Slot::Position(axis)]));
            assert_eq!(
                [0, 1, 2, 3].map(|channel| f32::from_bits(lane.outputs[&Slot::Colour(channel)])),
                expected(x, y)
            );
        }
    }
    let mut lanes = quad();
    let data = Draw::without_device().stage(pixel_header(), &format!("{PLACE}{KILLS}")).interpret(1, &mut lanes);
    assert_eq!(Vec::from_iter(lanes.lanes.iter().map(|lane| lane.is_discarded)), [true, false, true, false]);
    assert_eq!([data[0], data[1], data[8], data[9]], [1, 3, 1, 0]);
}

/// Adds 1 to the pixel's word, kills even columns, adds 2, and shows whether the left neighbour is killed.
const KILLS: &str = "MOV.C R8, c[0][0]; MOV R9, RZ; SHL.I R10, R19, 3; IADD R10, R10, R18; SHL.I R10, R10, 2; IADD R8, R8, R10
    MOV32I R11, 1; RED.E.ADD [R8], R11; LOP.AND.I R12, R18, 1; ISETP.EQ.I P0, R12, 0; @P0 KIL; MOV32I R11, 2; RED.E.ADD [R8], R11
    S2R R12, 19; SHFL.BFLY R13, R12, 1, 0x1c03; I2F R0, R13; I2F R1, R12; SHFL.BFLY R2, R16, 1, 0x1c03; MOV32I R3, 1.0; EXIT";

#[test]
fn a_killed_pixel_helps_its_quad_and_writes_nothing() {
    require!(Vulkan);
    for draw in Draw::variants() {
        let drawn = draw.stage(pixel_header(), &format!("{PLACE}{KILLS}")).run();
        drawn.assert_shows(|x, _| if x % 2.0 < 1.0 { [0.0; 4] } else { [-1.0, 0.0, x - 1.0, 1.0] });
        assert_eq!(drawn.data[..64], [1, 3].repeat(32));
    }
}

#[test]
fn a_loop_that_only_a_kill_leaves_ends() {
    require!(Vulkan);
    let source =
        "ISETP.LT.I P0, R18, 4; again: @P0 KIL; @P0 BRA again; MOV R0, R16; MOV R1, R17; MOV R2, RZ; MOV R3, RZ; EXIT";
    for draw in Draw::variants().into_iter().take(2) {
        let drawn = draw.stage(pixel_header(), &format!("{PLACE}{source}")).run();
        drawn.assert_shows(|x, y| if x < 4.0 { [0.0; 4] } else { [x, y, 0.0, 0.0] });
    }
}

#[test]
fn a_vote_takes_in_the_lanes_that_are_there() {
    require!(Vulkan);
    // The odd columns leave first. In any grouping of quads, the ballot then has lanes 0 and 2 of each.
    // A host may clip the triangle into two, and leave helpers out of a ballot, so the quads on the diagonal are excused.
    let source = "LOP.AND.I R8, R18, 1; ISETP.EQ.I P0, R8, 1; MOV32I R3, 1.0; @P0 EXIT
        VOTE.ANY R9, PT; S2R R10, 56; LOP.AND.I R0, R9, 0x2aaaa; I2F R0, R0
        ISETP.EQ P1, R9, R10; @!P1 MOV32I R1, 1.0
        SHR.I R11, R18, 1; SHR.I R12, R19, 1; ISETP.EQ P2, R11, R12; @P2 MOV32I R1, 1.0; EXIT";
    for draw in Draw::variants() {
        let drawn = draw.stage(pixel_header(), &format!("{PLACE}{source}")).run();
        drawn.assert_shows(|x, _| [0.0, (x % 2.0 < 1.0).into(), 0.0, 1.0]);
    }
}

/// R0 to R9 count in sixteenths.
fn counting() -> String {
    String::from_iter((0..10).map(|number| format!("MOV32I R{number}, {:.4}\n", (number + 1) as f32 / 16.0))) + "EXIT"
}

#[test]
fn a_masked_channel_keeps_its_register_and_a_masked_target_does_not() {
    require!(Vulkan);
    let header = Sph::new(Role::Pixel).set(576, 0xf ^ 0xa05).set(609, 1);
    let drawn = Draw::new().stage(header, &counting()).with(|it| it.targets = 3).run();
    for (target, sixteenths) in [[1, 0, 3, 16], [0; 4], [0, 6, 0, 8]].into_iter().enumerate() {
        drawn.assert_target_shows(target, |_, _| sixteenths.map(|count| count as f32 / 16.0));
    }
    assert_eq!(drawn.depths(), [10.0 / 16.0; 64]);
}

#[test]
fn a_single_colour_goes_to_every_target() {
    require!(Vulkan);
    let draw = Draw::new().stage(pixel_header().set(14, 1), &show(0x80));
    let drawn = draw.with(|it| (it.targets, it.pipeline.target_count) = (3, 3)).run();
    (0..3).for_each(|target| drawn.assert_target_shows(target, |x, y| [x, y, 0.5, 1.0]));
}

#[test]
fn the_alpha_test_keeps_what_passes() {
    require!(Vulkan);
    use Comparison::*;
    let source = format!("{PLACE}MOV32I R0, 1.0; MOV R1, R0; MOV R2, R0; MOV R3, R16; EXIT");
    // For an alpha below, at and above the reference.
    for (comparison, passes) in
        [Never, Less, Equal, LessOrEqual, Greater, NotEqual, GreaterOrEqual, Always].into_iter().zip(0..)
    {
        let draw = Draw::new().stage(pixel_header(), &source);
        let drawn = draw.with(|it| it.pipeline.options = it.pipeline.options.clone().alpha_test(comparison, 3.5)).run();
        drawn.assert_shows(|x, _| {
            if passes >> (x.total_cmp(&3.5) as i32 + 1) & 1 != 0 { [1.0, 1.0, 1.0, x] } else { [0.0; 4] }
        });
    }
}

#[test]
fn the_state_gives_the_direction_of_y_and_the_origin() {
    require!(Vulkan);
    let draw = Draw::new().stage(pixel_header(), "S2R R0, 18; S2R R1, 30; S2R R2, 31; IPA.PASS R3, a[0x74]; EXIT");
    draw.run().assert_shows(|_, y| [1.0, 1.0, 1.0, y]);
    let draw = draw.with(|it| {
        (it.pipeline.y_negate, it.pipeline.options) = (true, it.pipeline.options.clone().lower_left_origin(8.0))
    });
    draw.run().assert_shows(|_, y| [-1.0, 1.0, 1.0, 8.0 - y]);
}

#[test]
fn a_sample_s_offset_leads_to_where_the_host_shades_it() {
    require!(Vulkan);
    // Pixel 0 stores, for each sample, its x by the offset and by its own position.
    let source =
        "IADD R8, R18, R19; ISETP.EQ.I P0, R8, 0; @!P0 EXIT; PIXLD.MY_INDEX R10, [RZ]; PIXLD.SAMPLE_OFFSET R11, [R10]
        IPA.PASS.OFFSET R12, a[0x70], RZ, R11; IPA.PASS.OFFSET R13, a[0x74], RZ, R11; PIXLD R14, [RZ]
        MOV.C R8, c[0][0]; MOV R9, RZ; SHL.I R10, R10, 5; IADD R8, R8, R10
        STG.E [R8], R12; STG.E [R8+4], R13; STG.E [R8+8], R16; STG.E [R8+12], R17; STG.E [R8+16], R14; EXIT";
    let draw = Draw::new().stage(pixel_header(), &format!("{PLACE}{source}"));
    let drawn = draw.with(|it| (it.samples, it.pipeline.samples, it.pipeline.per_sample) = (4, 4, true)).run();
    for (words, place) in drawn.data.chunks(8).zip([[0.375, 0.125], [0.875, 0.375], [0.125, 0.625], [0.625, 0.875]]) {
        assert_eq!((reals(&words[..4]), words[4]), (place.repeat(2), 4));
    }
}

#[test]
fn the_calls_of_an_interlock_order_the_pixel_s_primitives() {
    require!(Vulkan);
    // Between the calls, the pixel's word is shifted and takes in the instance's number.
    let source = "CAL begin; MOV.C R8, c[0][0]; MOV R9, RZ; SHL.I R10, R19, 3; IADD R10, R10, R18; SHL.I R10, R10, 2; IADD R8, R8, R10
        LDG.E.CG R11, [R8]; SHL.I R11, R11, 4; IPA.CONSTANT R12, a[0x80]; IADD R11, R11, R12; STG.E [R8], R11; CAL end; EXIT
        address: S2R R24, 15; S2R R25, 28; SHL.I R25, R25, 8; LOP.AND.I R26, R24, 0xff; IADD R25, R25, R26; SHL.I R25, R25, 2
        MOV.C R22, c[0][0x650]; IADD R22, R22, R25; MOV.C R23, c[0][0x654]; SHR.I R24, R24, 16; RET
        begin: CAL address; wait: LDG.E.CG R25, [R22]; SHR.I R25, R25, 16; ISETP.EQ P0, R25, R24; @!P0 BRA wait; RET
        end: CAL address; MOV32I R25, 0x10000; RED.E.ADD [R22], R25; RET";
    let vertex = format!("{CORNERS}ALD R4, a[0x2f8]; {STORES}");
    let header = Sph::new(Role::Pixel).interpolates(0x80..0x84, FLAT).set(610, 1);
    let draw = Draw::new().stage(vertex_header(), &vertex).stage(header, &format!("{PLACE}{source}"));
    let draw =
        draw.with(|it| (it.bank[0x650 / 4], it.call.instances, it.call.first_instance) = (DATA as u32 + 256, 5, 7));
    draw.clone().with(|it| it.host.pixel_interlock = false).assert_fails(&["fragment shader interlock"]);
    if draw.host.pixel_interlock {
        let drawn = draw.run();
        assert_eq!((&drawn.data[..64], drawn.data[64]), (&[0x1234; 64][..], 0));
        assert!(matches!(&drawn.last().interface().stage, StageInterface::Pixel(pixel) if !pixel.discards));
    }
}
