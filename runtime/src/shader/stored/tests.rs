use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::*;
use crate::guest::{AddressSpace, Dispatch, GuestMemory, Region};
use crate::host::HeapLayout;
use crate::model::image::{Conversion, ImagePolicy, ImageUse, TexelType};
use crate::model::stage::{PixelInterface, StageInterface, VertexAttribute, VertexInterface};
use crate::model::{Binding, HeapKey};
use crate::shader::{AccessPath, AccessReport, Obstacle, SharedPath, Spill};
use crate::{Op, evaluate};

const ENTRY: u64 = 0x7_0000_1004;
const ARGUMENTS: [u32; 2] = [0, 0x2000];

/// Every field is spelled out, so a new one stops this compiling. Give it a value other than its default.
fn sample() -> Shader {
    Shader {
        spirv: vec![0x0723_0203, 0x0001_0500, 0, u32::MAX],
        plan: Plan::sample(),
        code: vec![(-4, 24)],
        interface: Interface {
            bindings: vec![
                Binding { set: 2, binding: 9, kind: BindingKind::Resource(1) },
                Binding { set: 1, binding: 3, kind: BindingKind::SharedSlices },
                Binding { set: 2, binding: 10, kind: BindingKind::StorageImage(1) },
                Binding { set: 2, binding: 11, kind: BindingKind::Sampler(1) },
            ],
            extents: vec![crate::shader::Extent { bytes: Some(64), record_bytes: 12 }; 2],
            subgroup_size: Some(16),
            spill: Some(Spill { slice_bytes: 0x1_0010, pooled: true }),
            first_group_words: Some(3),
            paged_writes: true,
            locks_atomics: true,
            step: None,
            push_constants: 16..20,
            heap: Some(HeapLayout::default().with_acceleration_structures().with_stride(96)),
            stage: StageInterface::Vertex(VertexInterface {
                attributes: vec![VertexAttribute {
                    location: 2,
                    resource: 1,
                    offset: 8,
                    stride: 24,
                    words: 3,
                    per_instance: true,
                }],
                parameters: 5,
                clip_distances: 2,
                cull_distances: 1,
                point_size: true,
                layer: true,
                viewport: true,
                ..VertexInterface::default()
            }),
        },
        report: Report {
            obstacles: Vec::new(),
            instructions: 12,
            packed: Some(Obstacle::Lockstep([-4, 8])),
            resumable: true,
            irreducible: true,
            host_denormals: false,
            unreported_faults: false,
            shared: Some(SharedPath { bytes: 0x1_0004, spilled: true, typed: true }),
            private_bytes: 32,
            accesses: vec![AccessReport {
                offset: -8,
                writes: true,
                path: AccessPath::Traced,
                resources: vec![1],
                attribute: false,
                fetch_obstacle: None,
            }],
            ir: Some("return".into()),
            pass_times: Vec::new(),
        },
    }
}

fn pixel_sample() -> Shader {
    let mut shader = sample();
    shader.interface.stage = StageInterface::Pixel(PixelInterface {
        parameters: 5,
        targets: [Some(TexelType::Float); 8],
        channels: [7; 8],
        readings: [Some(crate::model::stage::Reading::Flat); 32],
        dual_source: true,
        depth: true,
        stencil: true,
        sample_mask: true,
        discards: true,
        early_tests: true,
        per_sample: true,
        barycentrics: true,
        supplies: Default::default(),
    });
    shader
}

/// Memory in which the sample's plan holds.
fn memory() -> AddressSpace {
    let mut memory = AddressSpace::new();
    memory.map(ENTRY - 4, vec![0; 0x200]).unwrap();
    memory.map(0x2000, 64u32.to_le_bytes().into()).unwrap();
    memory
}

struct InShader {
    filters: bool,
}

impl ImagePolicy for InShader {
    fn conversion(&self, _: Option<&[u32; 8]>, _: ImageUse) -> Conversion {
        Conversion::BOTH.with_filter(self.filters)
    }

    fn picks_only_unwritten(&self) -> bool {
        true
    }
}

/// It lacks the sampler that the sample's plan lists as not served.
struct Lacking(AddressSpace);

impl GuestMemory for Lacking {
    fn read(&self, address: u64, bytes: &mut [u8]) -> usize {
        self.0.read(address, bytes)
    }

    fn region(&self, address: u64) -> Option<Region> {
        self.0.region(address)
    }

    fn serves(&self, key: HeapKey) -> Result<(), String> {
        if matches!(key, HeapKey::Sampler([0x100, ..], _)) { Err("stale".into()) } else { Ok(()) }
    }
}

/// Visits each value inside `value`, with its JSON pointer.
fn walk(value: &Value, pointer: &str, visit: &mut impl FnMut(&str, &Value)) {
    visit(pointer, value);
    match value {
        Value::Array(items) => (0..).zip(items).for_each(|(n, item)| walk(item, &format!("{pointer}/{n}"), visit)),
        Value::Object(fields) => fields.iter().for_each(|(name, item)| walk(item, &format!("{pointer}/{name}"), visit)),
        _ => {}
    }
}

#[test]
fn every_field_survives_with_a_value_other_than_its_default() {
    [sample(), pixel_sample()].into_iter().for_each(assert_survives);
}

fn assert_survives(shader: Shader) {
    let defaults = [json!(null), json!(false), json!(0), json!(""), json!([])];
    assert_eq!(Shader::from_bytes(&shader.to_bytes()).as_ref(), Ok(&shader));

    let (tree, mut is_set) = (serde_json::to_value(&shader).unwrap(), BTreeMap::<String, bool>::new());
    walk(&tree, "", &mut |pointer, value| {
        let field: Vec<_> = pointer.split('/').filter(|part| part.parse::<usize>().is_err()).collect();
        if pointer.rsplit('/').next() == field.last().copied() {
            *is_set.entry(field.join(".")).or_default() |= !defaults.contains(value);
        }
    });
    assert!(is_set.contains_key(".interface.spill.slice_bytes"));
    is_set.retain(|_, is_set| !*is_set);
    assert!(is_set.is_empty(), "the sample leaves these at their defaults: {is_set:?}");
    assert_eq!(serde_json::from_value::<Shader>(tree).unwrap(), shader);
}

/// The file stands for what users have stored, so it is never written again.
#[test]
fn a_shader_of_the_first_format_opens() {
    let (shader, memory) = (Shader::from_bytes(include_bytes!("format-1.bin")).unwrap(), memory());
    assert_eq!(shader.spirv(), [0x0723_0203, 0x0001_0500, 0, u32::MAX]);
    assert_eq!(shader.interface().spill, Some(Spill { slice_bytes: 0x1_0010, pooled: true }));
    assert_eq!(shader.interface().heap.unwrap().explicit_stride, Some(96));
    assert_eq!(shader.interface().bindings[0], Binding { set: 2, binding: 9, kind: BindingKind::Resource(1) });
    assert_eq!(shader.code_ranges(ENTRY).next(), Some(ENTRY - 4..ENTRY + 20));
    assert_eq!(shader.report().packed, Some(Obstacle::Lockstep([-4, 8])));

    let dispatch = Dispatch::new(ENTRY, &ARGUMENTS, &memory).with_images(&InShader { filters: false });
    let bindings = shader.plan().evaluate(&dispatch).unwrap();
    let ranges: Vec<_> = bindings.resources.iter().map(|resource| resource.range.clone()).collect();
    assert_eq!(ranges, [ENTRY + 0x100..ENTRY + 0x140, ENTRY..ENTRY + 0x100]);
    assert_eq!((&bindings.push_constants[..], &bindings.parameters[..]), (&[64][..], &[7, 4, 0, 0][..]));
    assert_eq!(bindings.samplers[0].descriptor, [64, 0x100, 0x2000, 4]);
}

#[test]
fn the_names_that_the_first_format_s_file_lacks_are_known_too() {
    fn assert_known<T: DeserializeOwned>(plain: &str, others: Value) {
        for value in plain.split_whitespace().map(Value::from).chain(others.as_array().unwrap().clone()) {
            assert!(decode::<T>(&encode(&value)).is_ok(), "{value}");
        }
    }
    assert_known::<BindingKind>(
        "parameters faults page_table written_pages persistent group_counts descriptor_table misses sampled_image_array
        storage_image_array scene_array sampler_array",
        json!([{"constants": 0}, {"sampled_image": 0}]),
    );
    assert_known::<Obstacle>(
        "requested shape cross_lane mask_as_number absent_lanes skipped_effect skipped_value barrier too_complex quad",
        json!([]),
    );
    assert_known::<AccessPath>("proved untraced", json!([]));
    assert_known::<ImageUse>("load", json!([]));
    let attribute = json!({"location": 0, "resource": 0, "offset": 0, "stride": 4, "words": 1, "per_instance": false});
    assert_known::<StageInterface>(
        "compute",
        json!([
            {"vertex": {
                "attributes": [attribute], "parameters": 1, "clip_distances": 1, "cull_distances": 1,
                "point_size": true, "layer": true, "viewport": true,
            }},
            {"pixel": {
                "parameters": 1, "targets": ["float", "uint", "sint", null, null, null, null, null],
                "dual_source": true, "depth": true, "stencil": true, "sample_mask": true, "discards": true,
                "early_tests": true, "per_sample": true, "barycentrics": true,
            }},
        ]),
    );
}

#[test]
fn an_impossible_amount_of_code_is_refused() {
    let bytes = Shader { code: vec![(0, u32::MAX)], ..sample() }.to_bytes();
    assert!(matches!(Shader::from_bytes(&bytes), Err(FormatError::Malformed(why)) if why.contains("guest code")));
}

#[test]
fn a_stored_sampler_has_four_or_eight_words() {
    let mut tree = serde_json::to_value(sample()).unwrap();
    for count in 0..10 {
        *tree.pointer_mut("/plan/images/samplers/0/words").unwrap() = json!(vec![1; count]);
        assert_eq!(Shader::from_bytes(&seal(SHADER, &encode(&tree))).is_ok(), count == 4 || count == 8, "{count}");
    }
}

#[test]
fn damage_is_told_from_a_later_format() {
    let bytes = sample().to_bytes();
    for index in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[index] ^= 2;
        let expected = match index {
            0..8 => FormatError::Foreign,
            8..12 => FormatError::Version(1 ^ 2 << (8 * (index - 8))),
            _ => FormatError::Checksum,
        };
        assert_eq!(Shader::from_bytes(&flipped), Err(expected));
        assert!(Shader::from_bytes(&bytes[..index]).is_err());
    }
}

#[test]
fn a_name_from_a_later_release_is_refused() {
    let tree = serde_json::to_value(sample()).unwrap();
    walk(&tree, "", &mut |pointer, _| {
        let mut later = tree.clone();
        match later.pointer_mut(pointer).unwrap() {
            Value::Object(fields) => drop(fields.insert("novelty".into(), json!(1))),
            Value::String(name) if pointer != "/report/ir" => *name = "novelty".into(),
            _ => return,
        }
        let opened = Shader::from_bytes(&seal(SHADER, &encode(&later)));
        assert!(matches!(opened, Err(FormatError::Malformed(_))), "{pointer}");
    });
}

#[test]
fn no_number_in_a_stored_shader_makes_evaluation_panic() {
    let (tree, memory, mut refused) = (serde_json::to_value(sample()).unwrap(), Lacking(memory()), 0);
    let dispatch = Dispatch::new(ENTRY, &ARGUMENTS, &memory).with_images(&InShader { filters: true });
    assert!(sample().plan.evaluate(&dispatch).is_ok());
    walk(&tree, "", &mut |pointer, value| {
        let numbers = (0..20).chain([u16::MAX.into(), u32::MAX.into(), u64::MAX]).map(Value::from);
        let replacements = if value.is_array() { vec![json!([])] } else { numbers.collect() };
        for replacement in replacements.into_iter().filter(|_| value.is_array() || value.is_number()) {
            let mut changed = tree.clone();
            *changed.pointer_mut(pointer).unwrap() = replacement;
            match serde_json::from_value::<Shader>(changed) {
                Ok(shader) => {
                    let Ok(bindings) = shader.plan.evaluate(&dispatch) else { continue };
                    for binding in &shader.interface.bindings {
                        if let BindingKind::Resource(index) = binding.kind {
                            assert!((index as usize) < bindings.resources.len(), "{pointer}");
                        }
                    }
                }
                Err(_) => refused += 1,
            }
        }
    });
    assert!(refused > 0);
}

#[test]
fn an_operation_takes_operands_of_any_width() {
    let edges = [0, 1, u32::MAX.into(), 1 << 63, u64::MAX >> 1, u64::MAX];
    for (&op, ty) in Op::ALL.iter().flat_map(|op| [Type::Bool, Type::B32, Type::B64].map(|ty| (op, ty))) {
        for index in 0..edges.len().pow(3) {
            let operands = [0, 1, 2].map(|place| edges[index / edges.len().pow(place) % edges.len()]);
            assert!(evaluate(op, ty, operands).is_none_or(|bits| bits <= op.result_type(ty).ones()));
        }
    }
}
