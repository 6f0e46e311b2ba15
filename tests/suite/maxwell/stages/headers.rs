//! Headers and states that no hardware has.

use wavelift::maxwell::{Header, ProgramA, StreamOut, tessellation_mode};
use wavelift::{Domain, Spacing, Tessellation};

use super::*;

#[test]
fn a_bad_header_is_refused_by_its_field() {
    let [vertex, control, geometry] = [Role::Vertex, Role::Control, Role::Geometry].map(Sph::new);
    for (header, cause) in [
        (vertex.set(10, 1), "its stage is 0"),
        (vertex.set(10, 7), "its stage is 6"),
        (vertex.set(0, 3), "layout 2"),
        (vertex.set(32, 0xff_ffff), "local memory"),
        (control, "1 to 32 output vertices, not 0"),
        (control.patch(33, 6), "not 33"),
        (control.patch(3, 129), "words for its patch"),
        (geometry, "output is 1, 6 or 7"),
        (geometry.set(120, 1).set(128, 1025), "vertices to emit"),
        (geometry.set(120, 1).set(88, 33), "invocations"),
    ] {
        assert_mentions(header.parse().unwrap_err(), &["program header", cause]);
    }
    assert_mentions(Header::parse(&[0; 79]).unwrap_err(), &["79 bytes"]);
}

#[test]
fn a_bad_pipeline_is_refused_by_its_cause() {
    let [vertex, pixel] = [Role::Vertex, Role::Pixel].map(|role| Sph::new(role).parse().unwrap());
    let control = Sph::new(Role::Control).patch(1, 6).parse().unwrap();
    let refusal = |headers: &[Header], change: &dyn Fn(&mut PipelineState)| {
        let mut state = PipelineState::default();
        change(&mut state);
        StageLaunch::pipeline(headers, &state).unwrap_err()
    };
    assert_mentions(refusal(&[], &|_| {}), &["these are []"]);
    assert_mentions(refusal(&[vertex, pixel, control], &|_| {}), &["[vertex, pixel, control]"]);
    assert_mentions(refusal(&[vertex, control], &|_| {}), &["needs an evaluation shader"]);
    assert_mentions(refusal(&[vertex], &|it| it.samples = 3), &["not 3"]);
    let first = |header, distance| move |it: &mut PipelineState| it.program_a = Some(ProgramA { header, distance });
    assert_mentions(refusal(&[vertex], &first(pixel, 32)), &["program A is a pixel shader"]);
    assert_mentions(refusal(&[vertex], &first(vertex, 8)), &["32 bytes apart"]);
    let capture = |stream, stride| {
        move |it: &mut PipelineState| it.feedback[1] = Some(StreamOut { stream, stride, attributes: vec![28, 29] })
    };
    assert_mentions(refusal(&[vertex], &capture(1, 8)), &["buffer 1", "no stream 1"]);
    assert_mentions(refusal(&[vertex], &capture(0, 4)), &["buffer 1", "stride"]);
    let full = Sph::new(Role::Vertex).writes(0x80..0x290).parse().unwrap();
    let greedy = Sph::new(Role::Pixel).interpolates(0x80..0x290, FLAT).parse().unwrap();
    assert_mentions(refusal(&[full, greedy], &|_| {}), &["more than 32 vectors"]);
}

#[test]
fn the_tessellation_register_gives_a_mode() {
    let mode = |domain, spacing, clockwise, points| Tessellation { domain, spacing, clockwise, points };
    assert_eq!(tessellation_mode(0x201).unwrap(), mode(Domain::Triangles, Spacing::Equal, true, false));
    assert_eq!(tessellation_mode(0x312).unwrap(), mode(Domain::Quads, Spacing::Odd, false, false));
    assert_eq!(tessellation_mode(0x020).unwrap(), mode(Domain::Isolines, Spacing::Even, false, true));
    for bad in [3, 0x30, 0x400] {
        assert_mentions(tessellation_mode(bad).unwrap_err(), &["no tessellation mode"]);
    }
}

#[test]
fn any_maps_give_valid_modules_or_a_refusal() {
    require!(SpirvTools);
    let indexed =
        "AL2P R1, R0, 0x80; ALD.PHYS R2, a[R1], R0; AST.PHYS a[R1], R2; ALD.O R3, a[0x84], R0; AST a[0x70], R3\n";
    let sources = [
        format!("ALD R0, a[0x2fc]; {indexed} EXIT"),
        format!("S2R R0, 17; {indexed} AST.P a[R2], R3; ALD.O.P R3, a[0x1c]; AST a[0x74], R3; EXIT"),
        format!("ALD.P R0, a[0x20]; {indexed} EXIT"),
        format!("ALD R0, a[0x60]; {indexed} OUT.EMIT R0, RZ, 0; EXIT"),
        "IPA.CONSTANT R0, a[0x3fc]; IPA.IDX R0, a[R0], R0; EXIT".into(),
    ];
    let roles = [Role::Vertex, Role::Control, Role::Evaluation, Role::Geometry, Role::Pixel];
    let (mut random, mut translated) = (fastrand::Rng::with_seed(17), 0);
    for _ in 0..8 {
        let mut draw = Draw::without_device();
        for (role, source) in roles.into_iter().zip(&sources) {
            let mut header = Sph::new(role).patch(random.u32(1..=32), random.u32(..=128));
            header = header.set(120, 7).set(128, 8).set(24, random.u32(..2));
            header.0[4] &= 0xfff;
            (5..20).for_each(|word| header.0[word] = random.u32(..) & random.u32(..) & random.u32(..));
            draw = draw.stage(header, source);
        }
        let Ok((launches, arguments, memory)) = draw.load() else { continue };
        for (index, launch) in launches.iter().enumerate() {
            match wavelift::translate(
                launch,
                &Dispatch::new(entry(index), &arguments, &memory),
                &draw.host,
                &draw.options,
            ) {
                Ok(shader) => {
                    validate(&shader, &draw.host);
                    translated += 1;
                }
                Err(error) => assert!(!matches!(error.cause(), wavelift::Cause::Internal(_)), "{error}"),
            }
        }
    }
    assert!(translated >= 20, "only {translated} stages were translated");
}
