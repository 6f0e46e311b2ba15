//! Builds the decoder's decision tree.
//!
//! A node indexes its children by the longest run of bits that all of its forms fix and no ancestor has used, so each
//! form lies in exactly one leaf. A leaf lists its forms with the most fixed bits first. Forms that fix no
//! bits, such as a word that is known by its place in the code, stay out of the tree and are tried before it.

use std::cmp::Reverse;
use std::ops::Range;

use crate::expand::{Form, Instruction};

const WIDEST_STEP: u32 = 8;

#[derive(Clone, Copy)]
pub(crate) struct Candidate<'a> {
    pub instruction: &'a Instruction<'a>,
    pub form: &'a Form,
    /// The indices of the instruction, and of the form in it.
    pub index: (usize, usize),
}

impl Instruction<'_> {
    /// The form in the encoding that the entry names: `form`, or the one that brought it.
    fn written<'f>(&'f self, form: &'f Form) -> &'f Form {
        self.forms.iter().find(|first| first.span == form.span).unwrap_or(form)
    }

    pub fn is_brought(&self, form: &Form) -> bool {
        !std::ptr::eq(self.written(form), form)
    }

    /// A form's opcode and encoding, as the entry wrote them.
    pub fn spell(&self, form: &Form) -> String {
        let one = |form: &Form| format!("{:#x} in {}", form.opcode, form.layout.name.value);
        if self.is_brought(form) {
            format!("{}, which brings {}", one(self.written(form)), one(form))
        } else {
            one(form)
        }
    }
}

#[derive(Clone)]
pub(crate) enum Node {
    Switch { shift: u32, width: u32, first_child: usize },
    Leaf(Range<usize>),
}

pub(crate) struct Tree<'a> {
    /// The root comes first.
    pub nodes: Vec<Node>,
    pub candidates: Vec<Candidate<'a>>,
    /// How many candidates, from the first, fix no bits.
    pub placed: usize,
}

impl<'a> Tree<'a> {
    pub fn new(instructions: &'a [Instruction<'a>]) -> Self {
        let all = instructions.iter().enumerate().flat_map(|(outer, instruction)| {
            let forms = instruction.forms.iter().enumerate();
            forms.map(move |(inner, form)| Candidate { instruction, form, index: (outer, inner) })
        });
        let (placed, others): (Vec<_>, _) = all.partition(|candidate| candidate.form.pattern.mask == 0);
        let mut tree = Self { nodes: vec![Node::Leaf(0..0)], placed: placed.len(), candidates: placed };
        tree.fill(0, others, 0);
        tree
    }

    fn fill(&mut self, node: usize, mut candidates: Vec<Candidate<'a>>, used: u64) {
        let common = candidates.iter().fold(!used, |common, candidate| common & candidate.form.pattern.mask);
        let differing =
            |candidate: &Candidate| (candidate.form.pattern.bits ^ candidates[0].form.pattern.bits) & common;
        let useful = candidates.iter().fold(0, |bits, candidate| bits | differing(candidate));
        if useful == 0 {
            candidates.sort_by_key(|candidate| Reverse(candidate.form.pattern.mask.count_ones()));
            let first = self.candidates.len();
            self.candidates.extend(candidates);
            self.nodes[node] = Node::Leaf(first..self.candidates.len());
            return;
        }
        let run = |shift: u32| (useful >> shift).trailing_ones().min(WIDEST_STEP);
        let shift = (0..64).max_by_key(|&shift| run(shift)).unwrap_or(0);
        let (width, first_child) = (run(shift), self.nodes.len());
        let mask = (1 << width) - 1;
        let mut children = vec![Vec::new(); 1 << width];
        for candidate in candidates {
            children[(candidate.form.pattern.bits >> shift & mask) as usize].push(candidate);
        }
        self.nodes[node] = Node::Switch { shift, width, first_child };
        self.nodes.resize(first_child + children.len(), Node::Leaf(0..0));
        for (index, child) in children.into_iter().enumerate() {
            self.fill(first_child + index, child, used | mask << shift);
        }
    }

    pub fn leaves(&self) -> impl Iterator<Item = &[Candidate<'a>]> {
        self.nodes.iter().filter_map(|node| match node {
            Node::Leaf(range) => Some(&self.candidates[range.clone()]),
            Node::Switch { .. } => None,
        })
    }
}
