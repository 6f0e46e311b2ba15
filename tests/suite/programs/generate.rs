//! Makes the program of a seed, and writes it out as assembly.

use std::cell::Cell;

use super::launch::Launch;
use super::tree::{Need, Node};
use crate::random::Random;

/// How much a program may tell about the grouping of its lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flavour {
    /// Nothing, so it should be lane-local.
    Local,
    /// The same but for one node, which the lane-local proof must notice.
    NearMiss,
    /// Anything.
    Wild,
}

/// Who agrees that control is here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Agreement {
    Workgroup,
    Wave,
    /// EXEC may have been narrowed.
    Lane,
}

/// Where a node goes.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub agreement: Agreement,
    /// The level of nesting, which picks the registers for counters and masks.
    pub level: u32,
    /// The level at which nothing nests further.
    pub deepest: u32,
    /// The first function that may be called.
    pub callable: usize,
    /// The SGPR where the nearest masked region saved the EXEC around it, if it did so whole.
    pub outer_exec: Option<u32>,
}

pub const FUNCTIONS: usize = 3;

pub struct Generator {
    pub random: Random,
    pub launch: Launch,
    pub flavour: Flavour,
    /// Which of the optional kinds of node this program has, so that each is often seen without the others.
    pub features: Features,
    /// Whether the stage has LDS. Lanes exchange through it even in a program whose features leave it out.
    pub has_lds: bool,
    nodes_left: Cell<u32>,
    labels: Cell<u32>,
    /// The value of `nodes_left` from which a near miss gets its one telling node.
    telling_from: Cell<Option<u32>>,
}

pub struct Features {
    pub memory: bool,
    pub lds: bool,
    pub scratch: bool,
    pub pointers: bool,
    pub descriptors: bool,
    pub unaligned: bool,
    pub barriers: bool,
    pub calls: bool,
    pub jumps: bool,
    pub ends: bool,
    pub uniform_values: bool,
}

pub struct Program {
    pub seed: u64,
    pub flavour: Flavour,
    pub launch: Launch,
    /// Its bodies are the main code, the results, and then each function.
    pub tree: Node,
}

impl Generator {
    pub fn label(&self) -> String {
        format!("L{}", self.labels.replace(self.labels.get() + 1))
    }

    /// One of the data vectors.
    pub fn vector(&self) -> String {
        format!("v{}", 4 + self.random.below(8))
    }

    /// One of the data scalars.
    pub fn scalar(&self) -> String {
        format!("s{}", 20 + self.random.below(6))
    }

    /// One of the data masks.
    pub fn mask_variable(&self) -> String {
        self.launch.mask(self.random.pick(&[36, 38]))
    }

    /// Mixes a register into a data vector, so that a wrong value lasts.
    pub fn absorb(&self, register: &str) -> String {
        let target = self.vector();
        format!("v_{} {target}, {register}, {target}", self.random.pick(&["xor_b32", "add_nc_u32", "sub_nc_u32"]))
    }

    pub fn body(&self, place: Place) -> Vec<Node> {
        (0..1 + self.random.below(3)).map(|_| self.node(place)).collect()
    }

    fn node(&self, place: Place) -> Node {
        let left = self.nodes_left.get();
        self.nodes_left.set(left.saturating_sub(1));
        let due = self.telling_from.get().is_some_and(|from| left <= from);
        if due && (place.agreement == Agreement::Lane || left == 0 || self.random.one_in(4)) {
            self.telling_from.set(None);
            return self.telling(place);
        }
        match self.random.below(12) {
            0..=3 if left > 0 && place.level < place.deepest => self.control(place),
            4 if self.features.calls && place.callable < FUNCTIONS => self.call(place),
            5 if self.features.barriers && place.agreement == Agreement::Workgroup => self.workgroup_exchange(),
            5..=7 if self.features.memory => self.memory(),
            10 | 11 if self.features.uniform_values && left > 0 => self.uniform_value(place),
            9 if self.features.uniform_values => self.waterfall(),
            8..=10 if self.flavour == Flavour::Wild => self.telling(place),
            _ => self.arithmetic(place),
        }
    }
}

impl Program {
    pub fn new(seed: u64) -> Self {
        Self::generate(seed, None)
    }

    /// One for a single workgroup of this many lanes, as a graphics stage could run it.
    pub fn without_lds(seed: u64, lanes: u32) -> Self {
        Self::generate(seed, Some(lanes))
    }

    fn generate(seed: u64, only_lanes: Option<u32>) -> Self {
        let random = Random::new(seed);
        let flavour = random.pick(&[Flavour::Local, Flavour::NearMiss, Flavour::Wild]);
        let size = 4 + random.below(24);
        // Addresses that the translator cannot follow make it pack, whatever else the program does.
        let opaque = if flavour == Flavour::Wild { 2 } else { 8 };
        let features = Features {
            memory: random.one_in(2) || flavour == Flavour::Wild,
            lds: random.one_in(2) && only_lanes.is_none(),
            scratch: random.one_in(3),
            pointers: random.one_in(opaque),
            descriptors: random.one_in(opaque),
            unaligned: random.one_in(3),
            barriers: random.one_in(3),
            calls: random.one_in(3),
            jumps: random.one_in(3),
            ends: random.one_in(3),
            uniform_values: only_lanes.is_none() && random.one_in(3),
        };
        let generator = Generator {
            launch: Launch::new(&random, random.one_in(opaque), only_lanes),
            flavour,
            features,
            has_lds: only_lanes.is_none(),
            nodes_left: Cell::new(size),
            labels: Cell::new(0),
            telling_from: Cell::new((flavour == Flavour::NearMiss).then(|| 1 + random.below(size))),
            random,
        };

        let top = Place { agreement: Agreement::Workgroup, level: 0, deepest: 4, callable: 0, outer_exec: None };
        let mut main = Vec::new();
        while generator.nodes_left.get() > 0 || generator.telling_from.get().is_some() {
            main.push(generator.node(top));
        }
        let functions: Vec<_> = (0..FUNCTIONS)
            .map(|index| {
                generator.nodes_left.set(3);
                let level = top.deepest + index as u32;
                generator.body(Place {
                    agreement: Agreement::Lane,
                    level,
                    deepest: level + 1,
                    callable: index + 1,
                    ..top
                })
            })
            .collect();

        let mut needs = Vec::new();
        let mut text = "BODY BODY s_endpgm".to_owned();
        for index in 0..FUNCTIONS {
            text += &generator.function_frame(index);
        }
        let assemble = |results| Node::nest(&text, [vec![main.clone(), results], functions.clone()].concat());
        assemble(Vec::new()).render(&mut String::new(), &mut needs);
        let tree = assemble(generator.launch.results(&needs));
        Self { seed, flavour, launch: generator.launch, tree }
    }
}

/// The assembly of a tree, and what it needs.
pub fn assembly(launch: &Launch, tree: &Node) -> (String, Vec<Need>) {
    let (mut body, mut needs) = (String::new(), Vec::new());
    tree.render(&mut body, &mut needs);
    let text = launch.prologue(&needs) + &body;
    let [suffix, exec, vcc] = if launch.wave == 64 { ["_b64", "exec", "vcc"] } else { ["_b32", "exec_lo", "vcc_lo"] };
    let text = text.replace("_bW", suffix).replace("EXEC", exec).replace("VCC", vcc);
    let lines = text.split(';').map(str::trim).filter(|line| !line.is_empty());
    (lines.map(|line| format!("{}{line}\n", if line.ends_with(':') { "" } else { "    " })).collect(), needs)
}
