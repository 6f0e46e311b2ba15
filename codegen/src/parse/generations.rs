//! Generations: several instruction sets that are built from the same files.
//!
//! The shared files list the `generations`, and each spec names its own. Code sees that choice as the constant
//! `generation`. An instruction or an encoding may replace some of its keys for one generation.

use syn::parse::Parse;

use super::{Parser, Record, each};
use crate::diagnostic::{Result, suggest};
use crate::model::Global;
use crate::text::Text;
use crate::yaml::Node;

#[derive(Default)]
pub(super) struct Generations {
    pub all: Vec<Text>,
    pub chosen: Option<Text>,
}

impl Parser<'_> {
    /// Defines the constants, once every file's `generations` and `generation` are known.
    pub(super) fn define_generations(&mut self) -> Result<()> {
        let all = self.generations.all.clone();
        let Some(chosen) = self.generations.chosen.clone() else {
            let Some(first) = all.first() else { return Ok(()) };
            let help = format!("add `generation: {}`, or another of these, to one of its files", first.value);
            return Err(self.report.error(first.span, "the spec does not say which generation it is", help));
        };
        each(&all, |name| {
            self.identifier(name)?;
            // A pattern in lower case would bind a name and match anything.
            if name.starts_with(char::is_lowercase) {
                return Err(self.report.error(name.span, "a generation starts with a capital letter", "rename it"));
            }
            self.generation_constant(name, name)
        })?;
        self.check_generation(&chosen)?;
        let at_chosen = |value: &str| Text { value: value.into(), span: chosen.span };
        self.generation_constant(&at_chosen("generation"), &chosen)?;
        let variants: Vec<_> = all.iter().map(|name| &**name).collect();
        let item = at_chosen(&format!("enum Generation {{ {} }}", variants.join(", ")));
        self.global(&at_chosen("Generation"), Global::Enum(item.parse_with(Parse::parse, self.report)?))
    }

    fn generation_constant(&mut self, name: &Text, generation: &str) -> Result<()> {
        let item = format!("const {}: Generation = Generation::{generation};", name.value);
        let item = Text { value: item.into(), span: name.span }.parse_with(Parse::parse, self.report)?;
        self.global(name, Global::Const(item))
    }

    fn check_generation(&self, name: &Text) -> Result<()> {
        let all = &self.generations.all;
        if all.iter().any(|known| known.value == name.value) {
            return Ok(());
        }
        let help = match all.is_empty() {
            true => "list every generation under `generations`, at the top of a file".into(),
            false => suggest(name, all.iter().map(|known| &**known)),
        };
        Err(self.report.error(name.span, format!("unknown generation `{}`", name.value), help))
    }

    /// Reads a record as this spec's generation has it, or gives `None` if that lacks it. The other generations' keys
    /// are read too, so that their mistakes show in every build.
    pub(super) fn in_generation<T>(
        &self,
        node: &Node,
        keys: &[&str],
        more_keys: &[&str],
        read: impl Fn(&Record) -> Result<T>,
    ) -> Result<Option<T>> {
        let shared = self.record(node, keys)?;
        let Some(generations) = shared.get("generations") else { return read(&shared).map(Some) };
        let replaceable: Vec<_> = keys.iter().chain(more_keys).copied().filter(|key| *key != "generations").collect();
        let variants = each(self.map(generations)?, |(generation, node)| {
            self.check_generation(generation)?;
            if let Node::Null(_) = node {
                return Ok((generation, None));
            }
            let mut own = self.record(node, &replaceable)?.0;
            if let Some((key, _)) = own.iter().find(|(key, _)| &***key == "does") {
                let help = "write the difference in the shared body, as `if generation == NAME { .. }`";
                return Err(self.report.error(key.span, "a generation cannot replace `does`", help));
            }
            let replaced: Vec<&str> =
                own.iter().map(|(key, _)| if &***key == "refused" { "does" } else { key }).collect();
            own.extend(shared.0.iter().filter(|(key, _)| !replaced.contains(&&***key)));
            own.retain(|(key, node)| !(replaced.contains(&&***key) && matches!(node, Node::Null(_))));
            Ok((generation, Some(read(&Record(own))?)))
        })?;
        let chosen = self.generations.chosen.as_deref();
        match variants.into_iter().find(|(generation, _)| Some(&***generation) == chosen) {
            Some((_, variant)) => Ok(variant),
            None => read(&shared).map(Some),
        }
    }
}
