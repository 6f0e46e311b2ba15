//! Setting a profile's fields by name.

use tempfile::tempdir;
use wavelift::job::Job;
use wavelift::{Denormals, HostProfile, WaveLowering};

use crate::cli::{EXAMPLE, exits};
use crate::harness::{assert_mentions, wavelift};

/// The path and the value of every field, as the derived `Debug` has them.
fn fields(host: &HostProfile) -> Vec<(String, String)> {
    let (text, mut open, mut found) = (format!("{host:#?}"), Vec::new(), Vec::new());
    for line in text.lines().map(str::trim) {
        match (line.split_once(": "), line.strip_suffix(',')) {
            (named, None) => open.push(named.map_or(String::new(), |(name, _)| format!("{name}."))),
            (None, Some(_)) => _ = open.pop(),
            (Some((name, value)), Some(_)) => found.push((open.concat() + name, value.trim_end_matches(',').into())),
        }
    }
    found
}

fn with_heap() -> HostProfile {
    let mut host = HostProfile::default();
    host.set("descriptor_heap.image", "64").unwrap();
    host
}

#[test]
fn each_field_is_set_alone() {
    let before = fields(&with_heap());
    assert!(
        ["float64", "doubles.fuses", "descriptor_heap.sampler"].iter().all(|&it| before.iter().any(|own| own.0 == it))
    );
    for (index, (field, old)) in before.iter().enumerate() {
        let new = match old.as_str() {
            "true" => "false",
            "false" => "true",
            "Flushed" | "Kept" => "Unknown",
            _ => "7",
        };
        let (mut host, mut expected) = (with_heap(), before.clone());
        host.set(field, &new.to_lowercase()).unwrap();
        expected[index].1 = new.into();
        assert_eq!(fields(&host), expected);
    }
    let mut host = with_heap();
    host.set("descriptor-heap", "none").unwrap();
    assert_eq!(host, HostProfile::default());
    host.set("singles.denormals", "flushed-in-arithmetic").unwrap();
    assert_eq!(host.singles.denormals, Denormals::FlushedInArithmetic);
}

#[test]
fn a_limit_that_no_device_has_gives_a_module_or_an_error() {
    let job = Job::load(EXAMPLE).unwrap();
    for (field, _) in fields(&with_heap()).into_iter().filter(|(_, value)| value.parse::<u32>().is_ok()) {
        for value in ["0", "1", "255", "4294967295"] {
            let mut host = with_heap();
            assert_eq!(host.set(&field, value).is_err(), field == "spirv_minor" && value.len() > 3);
            for waves in [WaveLowering::Auto, WaveLowering::Packed] {
                if let Err(error) = job.translate(&host, &job.options().waves(waves)) {
                    assert_mentions(error, &["host"]);
                }
            }
        }
    }
}

#[test]
fn the_command_takes_fields_and_names_a_wrong_one() {
    let folder = tempdir().unwrap();
    let translate = |status, flags: &[&str]| {
        exits(status, &folder, wavelift().args(["translate", EXAMPLE, "-o", "m.spv"]).args(flags))
    };
    translate(0, &["--host", "spirv_minor=4,float64=false", "--spirv-version", "1.6"]);
    assert_eq!(std::fs::read(folder.path().join("m.spv")).unwrap()[4..8], [0, 4, 1, 0]);
    for (setting, mentions) in [
        ("flaot64=true", &["`flaot64`", "float64, "][..]),
        ("float64=2", &["true or false"]),
        ("float64.x=true", &["no fields"]),
        ("singles=kept", &["denormals, "]),
        ("singles.denormals=some", &["kept_in_compute"]),
        ("float64", &["a field and its value"]),
    ] {
        assert_mentions(translate(2, &["--host", setting]), mentions);
    }
}
