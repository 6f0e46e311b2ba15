//! The shape of a job file, as its types read it. It gives the JSON schema, and all the keys that a file lacks.
//!
//! serde has no description of a type. So a type is given a small document with a hole in it, and the error says what it
//! asked for there. Thus the shape cannot differ from what the loader takes.

use std::fmt;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde_json::{Value as Json, json};
use serde_yaml::Value as Yaml;

type Name = &'static str;

/// Keys of which a struct needs one, though its type lets each be missing.
const ALTERNATIVES: [(Name, &[Name]); 4] = [
    ("JobFile", &["groups", "threads"]),
    ("RegionEntry", &["file", "size"]),
    ("DrawEntry", &["vertex", "control", "recipe"]),
    ("DrawEntry", &["count"]),
];

#[derive(Clone, Debug)]
pub(super) enum Shape {
    Boolean,
    /// With its least and its greatest value.
    Integer(i64, u64),
    Number,
    Text,
    Names(&'static [Name]),
    Optional(Box<Shape>),
    List(Box<Shape>),
    Tuple(Vec<Shape>),
    /// Its keys are the user's.
    Map(Box<Shape>),
    /// Of each list that is required, one key must be given.
    Keys {
        keys: Vec<(Name, Shape)>,
        required: Vec<Vec<Name>>,
    },
    /// With none, nothing fits.
    Either(Vec<Shape>),
}

/// A document to try.
#[derive(Clone)]
enum Node {
    Hole,
    /// Reading ends with this one, whether it fits or not.
    Last(Box<Node>),
    Some(Box<Node>),
    False,
    Zero,
    Text(Name),
    /// A key of a map, as text or as a number.
    Key,
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

/// Why reading ended.
#[derive(Debug, thiserror::Error)]
#[error("{self:?}")]
enum Found {
    // What was asked of the hole.
    Plain(Shape),
    Text,
    Option,
    List,
    Tuple,
    Map,
    Struct(Name),
    Any,
    // What became of the last node.
    Fits,
    Variants(&'static [Name]),
    Fields(&'static [Name]),
    Missing(Name),
    Short,
    Other,
}

impl de::Error for Found {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self::Other
    }

    fn invalid_length(_: usize, _: &dyn de::Expected) -> Self {
        Self::Short
    }

    fn unknown_variant(_: &str, expected: &'static [Name]) -> Self {
        Self::Variants(expected)
    }

    fn unknown_field(_: &str, expected: &'static [Name]) -> Self {
        Self::Fields(expected)
    }

    fn missing_field(field: Name) -> Self {
        Self::Missing(field)
    }
}

impl Node {
    fn visit<'de, V: Visitor<'de>>(self, visitor: V, asked: Found) -> Result<V::Value, Found> {
        match self {
            Self::Hole => Err(asked),
            Self::Last(node) => node.visit(visitor, asked).and(Err(Found::Fits)),
            Self::Some(node) => visitor.visit_some(*node),
            Self::False => visitor.visit_bool(false),
            Self::Key if matches!(asked, Found::Text) => visitor.visit_str("key"),
            Self::Zero | Self::Key => visitor.visit_u64(0),
            Self::Text(text) => visitor.visit_str(text),
            Self::List(items) => visitor.visit_seq(SeqDeserializer::new(items.into_iter())),
            Self::Map(entries) => visitor.visit_map(MapDeserializer::new(entries.into_iter())),
        }
    }
}

impl<'de> IntoDeserializer<'de, Found> for Node {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! asks {
    ($($method:ident($($parameter:tt: $ty:ty),*) $asked:expr;)*) => {$(
        fn $method<V: Visitor<'de>>(self, $($parameter: $ty,)* visitor: V) -> Result<V::Value, Found> {
            self.visit(visitor, $asked)
        }
    )*};
}

impl<'de> Deserializer<'de> for Node {
    type Error = Found;

    asks! {
        deserialize_any() Found::Any;
        deserialize_bool() Found::Plain(Shape::Boolean);
        deserialize_u8() Found::Plain(Shape::Integer(0, u8::MAX.into()));
        deserialize_u16() Found::Plain(Shape::Integer(0, u16::MAX.into()));
        deserialize_u32() Found::Plain(Shape::Integer(0, u32::MAX.into()));
        deserialize_u64() Found::Plain(Shape::Integer(0, u64::MAX));
        deserialize_i32() Found::Plain(Shape::Integer(i32::MIN.into(), i32::MAX as u64));
        deserialize_i64() Found::Plain(Shape::Integer(i64::MIN, i64::MAX as u64));
        deserialize_f32() Found::Plain(Shape::Number);
        deserialize_f64() Found::Plain(Shape::Number);
        deserialize_str() Found::Text;
        deserialize_string() Found::Text;
        deserialize_option() Found::Option;
        deserialize_seq() Found::List;
        deserialize_tuple(_: usize) Found::Tuple;
        deserialize_map() Found::Map;
        deserialize_struct(name: Name, _: &'static [Name]) Found::Struct(name);
        deserialize_enum(_: Name, variants: &'static [Name]) Found::Plain(Shape::Names(variants));
    }

    serde::forward_to_deserialize_any! {
        i8 i16 char bytes byte_buf unit unit_struct newtype_struct tuple_struct identifier ignored_any
    }
}

/// A place in a document.
#[derive(Clone, Copy)]
struct Place<'a> {
    /// Reads the document with a node there.
    read: &'a dyn Fn(Node) -> Found,
    /// The structs that it lies in.
    outer: &'a [Name],
}

impl Place<'_> {
    fn attempt(self, node: Node) -> Found {
        (self.read)(Node::Last(node.into()))
    }

    fn inner(self, around: impl Fn(Node) -> Node) -> Shape {
        Place { read: &|node| (self.read)(around(node)), outer: self.outer }.shape()
    }

    fn shape(self) -> Shape {
        match (self.read)(Node::Hole) {
            Found::Plain(shape) => shape,
            Found::Option => Shape::Optional(self.inner(|node| Node::Some(node.into())).into()),
            Found::List => Shape::List(self.inner(|node| Node::List(vec![node])).into()),
            Found::Map => Shape::Map(self.inner(|node| Node::Map(vec![(Node::Key, node)])).into()),
            Found::Text => self.text().unwrap_or(Shape::Text),
            Found::Tuple => self.tuple().unwrap_or(Shape::Tuple(Vec::new())),
            Found::Struct(name) => self.keys(name).unwrap_or(Shape::Either(Vec::new())),
            _ => Shape::Either([self.text(), self.tuple(), self.keys("")].into_iter().flatten().collect()),
        }
    }

    fn text(self) -> Option<Shape> {
        match self.attempt(Node::Text("?")) {
            Found::Variants(names) => Some(Shape::Names(names)),
            Found::Fits => Some(Shape::Text),
            _ => None,
        }
    }

    fn tuple(self) -> Option<Shape> {
        let (mut items, mut samples) = (Vec::new(), Vec::new());
        while let Found::Short = self.attempt(Node::List(samples.clone())) {
            let item = self.inner(|node| Node::List([&samples[..], &[node]].concat()));
            samples.push(item.sample());
            items.push(item);
        }
        (!items.is_empty()).then_some(Shape::Tuple(items))
    }

    /// A struct may lie in one of its own kind, as GCN's copy shader does, but no deeper.
    fn keys(self, name: Name) -> Option<Shape> {
        let Found::Fields(names) = self.attempt(Node::Map(vec![(Node::Text("?"), Node::Hole)])) else { return None };
        if self.outer.iter().filter(|&&outer| outer == name).count() > 1 {
            return None;
        }
        let outer = [self.outer, &[name]].concat();
        let within = Place { read: self.read, outer: &outer };
        let key = |&key: &Name| (key, within.inner(|node| Node::Map(vec![(Node::Text(key), node)])));
        let (keys, mut required, mut given) = (Vec::from_iter(names.iter().map(key)), Vec::new(), Vec::new());
        while let Found::Missing(missing) = self.attempt(Node::Map(given.clone())) {
            given.push((Node::Text(missing), keys.iter().find(|key| key.0 == missing)?.1.sample()));
            required.push(vec![missing]);
        }
        required.extend(ALTERNATIVES.iter().filter(|rule| rule.0 == name).map(|rule| rule.1.to_vec()));
        Some(Shape::Keys { keys, required })
    }
}

impl Shape {
    pub fn of<T: DeserializeOwned>() -> Self {
        Place { read: &|node| T::deserialize(node).err().unwrap_or(Found::Fits), outer: &[] }.shape()
    }

    /// The least that fits.
    fn sample(&self) -> Node {
        match self {
            Self::Boolean => Node::False,
            Self::Integer(..) | Self::Number => Node::Zero,
            Self::Text => Node::Text(""),
            Self::Names(names) => Node::Text(names[0]),
            Self::Optional(inner) => Node::Some(inner.sample().into()),
            Self::List(_) => Node::List(Vec::new()),
            Self::Tuple(items) => Node::List(items.iter().map(Self::sample).collect()),
            Self::Map(_) => Node::Map(Vec::new()),
            Self::Keys { keys, required } => {
                let needed = keys.iter().filter(|key| required.iter().any(|names| names[0] == key.0));
                Node::Map(needed.map(|&(name, ref shape)| (Node::Text(name), shape.sample())).collect())
            }
            Self::Either(shapes) => shapes.first().map_or(Node::Hole, Self::sample),
        }
    }

    pub fn schema(&self) -> Json {
        match self {
            Self::Boolean => json!({ "type": "boolean" }),
            Self::Integer(least, most) => json!({ "type": "integer", "minimum": least, "maximum": most }),
            Self::Number => json!({ "type": "number" }),
            Self::Text => json!({ "type": "string" }),
            Self::Names(names) => json!({ "enum": names }),
            Self::Optional(inner) => json!({ "anyOf": [inner.schema(), { "type": "null" }] }),
            Self::List(item) => json!({ "type": "array", "items": item.schema() }),
            Self::Tuple(items) => {
                let (count, items) = (items.len(), Vec::from_iter(items.iter().map(Self::schema)));
                json!({ "type": "array", "items": items, "minItems": count, "maxItems": count })
            }
            Self::Map(value) => json!({ "type": ["object", "null"], "additionalProperties": value.schema() }),
            Self::Keys { keys, required } => {
                // An editor should offer neither a null, nor a key that the instruction set lacks.
                let properties = keys.iter().filter_map(|&(name, ref shape)| {
                    let shape = if let Self::Optional(inner) = shape { &**inner } else { shape };
                    (!matches!(shape, Self::Either(none) if none.is_empty())).then(|| (name.to_owned(), shape.schema()))
                });
                let properties = serde_json::Map::from_iter(properties);
                let mut schema = json!({ "type": "object", "properties": properties, "additionalProperties": false });
                let any = |names: &Vec<Name>| json!({ "anyOf": Vec::from_iter(names.iter().map(|name| json!({ "required": [name] }))) });
                let (single, several): (Vec<_>, Vec<_>) = required.iter().partition(|names| names.len() == 1);
                schema["required"] = single.iter().map(|names| names[0]).collect();
                if !several.is_empty() {
                    schema["allOf"] = several.into_iter().map(any).collect();
                }
                schema
            }
            Self::Either(shapes) => json!({ "anyOf": Vec::from_iter(shapes.iter().map(Self::schema)) }),
        }
    }

    /// Adds each key that `value` lacks, after `path`.
    fn find_missing(&self, value: &Yaml, path: &str, missing: &mut Vec<String>) {
        match (self, value) {
            (Self::Optional(inner), _) if !value.is_null() => inner.find_missing(value, path, missing),
            (Self::Either(shapes), _) => shapes.iter().for_each(|shape| shape.find_missing(value, path, missing)),
            (Self::List(item), Yaml::Sequence(items)) => {
                for (index, value) in items.iter().enumerate() {
                    item.find_missing(value, &format!("{}[{index}].", path.trim_end_matches('.')), missing);
                }
            }
            (Self::Map(item), Yaml::Mapping(entries)) => {
                for (key, value) in entries {
                    let key = key.as_str().map(String::from).or(key.as_u64().map(|number| number.to_string()));
                    item.find_missing(value, &format!("{path}{}.", key.unwrap_or_default()), missing);
                }
            }
            (Self::Keys { keys, required }, Yaml::Mapping(_) | Yaml::Null) => {
                for names in required.iter().filter(|names| names.iter().all(|&name| value.get(name).is_none())) {
                    missing.push(Vec::from_iter(names.iter().map(|name| format!("`{path}{name}`"))).join(" or "));
                }
                for (name, shape) in keys {
                    value
                        .get(*name)
                        .into_iter()
                        .for_each(|it| shape.find_missing(it, &format!("{path}{name}."), missing));
                }
            }
            _ => {}
        }
    }
}

/// If a file was refused for a missing key and lacks others too, names them all. `text` has passed the parser's limits.
pub(super) fn with_all_missing<T: DeserializeOwned>(text: &[u8], problem: String) -> String {
    const MOST_LISTED: usize = 32;

    let mut missing = Vec::new();
    if ["missing field `", "` is missing", "needs a `file` or a `size`"].iter().any(|words| problem.contains(words))
        && let Ok(value) = serde_yaml::from_slice(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text))
    {
        Shape::of::<T>().find_missing(&value, "", &mut missing);
    }
    match missing.len() {
        0 | 1 => problem,
        count @ ..=MOST_LISTED => format!("{count} keys are missing: {}", missing.join("; ")),
        count => format!("{count} keys are missing, the first of which are: {}", missing[..MOST_LISTED].join("; ")),
    }
}

/// The JSON schema of job files, in draft 7, for an editor to complete and check their keys.
pub fn schema() -> String {
    #[cfg(feature = "vulkan")]
    let draws = super::draws::shapes();
    #[cfg(not(feature = "vulkan"))]
    let draws: Vec<(Name, Shape)> = Vec::new();
    let of_isa = |(isa, shape): &(Name, Shape)| json!({ "if": { "required": ["isa"], "properties": { "isa": { "const": isa } } }, "then": shape.schema() });
    let isas = Vec::from_iter(draws.iter().map(|(isa, _)| isa));
    let named = json!({ "required": ["isa"], "properties": { "isa": { "enum": isas } } });
    let schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A wavelift job",
        "if": { "anyOf": [{ "required": ["draws"] }, { "required": ["targets"] }] },
        "then": { "allOf": Vec::from_iter(draws.iter().map(of_isa).chain([named])) },
        "else": Shape::of::<super::file::JobFile>().schema(),
    });
    format!("{schema:#}\n")
}
