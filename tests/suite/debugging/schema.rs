//! The JSON schema of job files, and the keys that a file lacks.

use std::fs;

use serde_json::Value;
use tempfile::tempdir;
use wavelift::job::{self, Drawing, Error, Job};

use super::dumps::{EXAMPLES, starters};
use crate::harness::{assert_mentions, to_bytes};

/// Validates by draft 7, for the keywords that the schema has.
fn fits(schema: &Value, value: &Value) -> bool {
    let Value::Object(keywords) = schema else { return *schema == true };
    let list = |rule: &Value| rule.as_array().cloned().unwrap_or_else(|| vec![rule.clone()]);
    let (entries, items) = (|| value.as_object().into_iter().flatten(), || value.as_array().into_iter().flatten());
    let is_type = |name: &Value| match name.as_str().unwrap() {
        "null" => value.is_null(),
        "boolean" => value.is_boolean(),
        "integer" => value.is_u64() || value.is_i64(),
        "number" => value.is_number(),
        "string" => value.is_string(),
        "array" => value.is_array(),
        _ => value.is_object(),
    };
    keywords.iter().all(|(keyword, rule)| match keyword.as_str() {
        "type" => list(rule).iter().any(is_type),
        "enum" | "const" => list(rule).contains(value),
        "minimum" => value.as_f64().is_none_or(|number| Some(number) >= rule.as_f64()),
        "maximum" => value.as_f64().is_none_or(|number| Some(number) <= rule.as_f64()),
        "minItems" => Some(items().count() as u64) >= rule.as_u64(),
        "maxItems" => Some(items().count() as u64) <= rule.as_u64(),
        "items" if rule.is_array() => list(rule).iter().zip(items()).all(|(rule, item)| fits(rule, item)),
        "items" => items().all(|item| fits(rule, item)),
        "required" => list(rule).iter().all(|key| value.get(key.as_str().unwrap()).is_some()),
        "properties" => entries().all(|(key, value)| rule.get(key).is_none_or(|rule| fits(rule, value))),
        "additionalProperties" => entries().all(|(key, it)| schema["properties"].get(key).is_some() || fits(rule, it)),
        "anyOf" => list(rule).iter().any(|rule| fits(rule, value)),
        "allOf" => list(rule).iter().all(|rule| fits(rule, value)),
        "if" => schema.get(if fits(rule, value) { "then" } else { "else" }).is_none_or(|rule| fits(rule, value)),
        "then" | "else" | "title" | "$schema" => true,
        other => panic!("the keyword {other} is not checked"),
    })
}

fn is_valid(schema: &Value, text: &str) -> bool {
    fits(schema, &serde_json::to_value(serde_yaml::from_str::<serde_yaml::Value>(text).unwrap()).unwrap())
}

fn load(text: &str) -> Result<(), Error> {
    let folder = tempdir().unwrap();
    let path = folder.path().join("job.yaml");
    fs::write(&path, text).unwrap();
    fs::write(folder.path().join("c"), to_bytes([0xbf81_0000])).unwrap();
    match Job::load(&path) {
        Err(Error::Draws(_)) => Drawing::load(&path).map(drop),
        other => other.map(drop),
    }
}

#[test]
fn the_schema_takes_what_the_loader_takes() {
    let (schema, folder) = (serde_json::from_str(&job::schema()).unwrap(), tempdir().unwrap());
    let examples = ["collatz", "frame", "frame/maxwell"].map(|name| format!("{EXAMPLES}/{name}/job.yaml").into());
    for path in starters(folder.path()).into_iter().map(|starter| starter.1).chain(examples) {
        assert!(is_valid(&schema, &fs::read_to_string(&path).unwrap()), "{}", path.display());
    }
    let dispatch =
        "{isa: rdna2, code: c, workgroup: [1, 1, 1], groups: {indirect: 0}, memory: {a: {address: 0, size: 12}}}";
    let draws = "{isa: rdna2, targets: {t: {format: r8_unorm, size: [1, 1]}}, draws: [{vertex: {code: c}, count: 3, \
                 colours: [~, t], blends: [{}, {colour: [one, add, zero]}], options: {alpha_test: [less, 0.5]}}]}";
    for (job, changes) in [
        (dispatch, &[("code: c,", ""), ("groups: {indirect: 0},", ""), ("indirect", "direct"), ("1, 1]", "1]")][..]),
        (
            dispatch,
            &[("address: 0", "address: -1"), (", size: 12", ""), ("c,", "c, float: exact,"), ("c,", "c, lsd: 1,")],
        ),
        (
            draws,
            &[
                ("r8_", "r7_"),
                ("count: 3,", ""),
                ("add", "one"),
                ("0.5", "half"),
                ("{code: c}", "{code: c, banks: {}}"),
            ],
        ),
        (draws, &[("rdna2", "rdna9"), ("count", "mesh: {code: c}, count"), ("{code: c}", "{code: c, ngg: 1}")]),
    ] {
        assert!(is_valid(&schema, job) && load(job).is_ok(), "{job}: {:?}", load(job));
        for text in changes.iter().map(|(old, new)| job.replace(old, new)) {
            assert!(!is_valid(&schema, &text) && load(&text).is_err(), "{text}");
        }
    }
}

#[test]
fn all_missing_keys_are_named_at_once() {
    let refusal = load("isa: rdna2\nmemory: {a: {size: 4}, b: {address: 8}}").unwrap_err();
    let keys = "`code`; `workgroup`; `groups` or `threads`; `memory.a.address`; `memory.b.file` or `memory.b.size`";
    assert_mentions(refusal, &["5 keys are missing", keys]);
    let refusal =
        load("isa: rdna2\ntargets: {t: {}}\ndraws: [{vertex: {code: c}, count: 1}, {pixel: {}}]").unwrap_err();
    let keys =
        ["`targets.t.format`; `targets.t.size`", "`draws[1].vertex` or", "`draws[1].count`; `draws[1].pixel.code`"];
    assert_mentions(refusal, &keys);
}
