//! Random C kernels: statements around random expressions. All that a lane computes is mixed into its output.

use super::expressions::{Scope, Type, U32, U64, any_type, integer_type};
use crate::random::Random;

pub struct Kernel {
    pub seed: u64,
    pub lanes: u32,
    /// Whether its floats are exact only on a host that fuses, or in strict mode.
    pub fuses: bool,
    /// Whether it has functions, whose stack a compiler may be unable to size.
    pub has_calls: bool,
    /// The kernel `k{seed}`, and the functions that it calls.
    pub source: String,
}

#[derive(Clone)]
struct Function {
    name: String,
    result: Type,
    parameters: [Type; 2],
    /// Whether it calls itself, as often as its last argument says.
    recurses: bool,
}

/// Where a statement stands.
#[derive(Clone)]
struct Place<'a> {
    scope: Scope<'a>,
    functions: &'a [Function],
    /// The result of the function that it is in, unless that is the kernel.
    result: Option<Type>,
    depth: u32,
    /// The labels after the loops around it.
    exits: Vec<String>,
}

const MAX_DEPTH: u32 = 3;

impl Kernel {
    pub fn new(seed: u64) -> Self {
        let random = &Random::new(seed);
        let (lanes, fuses, has_lds) = (random.pick(&[32, 40, 64, 64, 96]), random.one_in(4), random.one_in(3));
        let (element, variables) = (any_type(random), vec![(U32, "lane".into())]);
        let scope = Scope { random, variables, counters: vec![], element, has_lds: false, fuses, uniform: false };
        let (mut source, mut functions) = (String::new(), Vec::new());
        // One signature, so that a pointer can pick among them.
        let (result, parameters) = (any_type(random), [any_type(random), any_type(random)]);
        for index in 0..random.pick(&[0, 0, 1, 1, 2]) {
            let function =
                Function { name: format!("f{seed}_{index}"), result, parameters, recurses: random.one_in(6) };
            source += &function.text(scope.clone(), &functions);
            functions.push(function);
        }
        source += &format!("KERNEL(k{seed}, {lanes})\n{}}}\n", kernel_body(scope, &functions, has_lds));
        Self { seed, lanes, fuses, has_calls: !functions.is_empty(), source }
    }
}

impl Function {
    fn text(&self, mut scope: Scope<'_>, functions: &[Self]) -> String {
        let Self { name, result, parameters: [a, b], recurses } = self;
        scope.variables.extend([(*a, "a".into()), (*b, "b".into())]);
        let (linkage, element) = (scope.random.pick(&["CALLED", "CALLED", "static"]), scope.element);
        let place = Place { scope, functions, result: Some(*result), depth: 1, exits: vec![] };
        let again =
            if *recurses { format!("if (depth) {}", place.call(name, self, "depth - 1")) } else { String::new() };
        format!(
            "{linkage} {result} {name}(GLOBAL const u64 *in, GLOBAL u64 *out, u32 lane, {element} *array, {a} a, {b} b, \
             u32 depth) {{\nu32 hash = 1;\n{}{again}OWN(u32, 1) += hash;\nreturn {};\n}}\n",
            place.block(),
            place.scope.value(*result, 2)
        )
    }
}

fn kernel_body(mut scope: Scope<'_>, functions: &[Function], has_lds: bool) -> String {
    let (random, element) = (scope.random, scope.element);
    let input = |ty: Type, offset: &str| format!("INPUT({ty}, lane * {} + {offset})", 1 + 2 * random.below(8));
    let mut text = format!("u32 hash = 0;\n{element} array[8];\n");
    text += &format!("for (u32 i = 0; i < 8; i++) array[i] = {};\n", input(element, "i"));
    for index in 0..4 + random.below(4) {
        let ty = any_type(random);
        let source = if random.one_in(2) { ty } else { integer_type(random) };
        text += &format!("{ty} v{index} = {};\n", input(source, &random.below(64).to_string()));
        scope.variables.push((ty, format!("v{index}")));
    }
    if has_lds {
        text += &format!("PUBLISH({});\n", scope.value(integer_type(random), 1));
    }
    let place = Place { scope: Scope { has_lds, ..scope }, functions, result: None, depth: 0, exits: vec![] };
    for _ in 0..3 + random.below(4) {
        text += &if has_lds && random.one_in(3) { place.exchange() } else { place.statement() };
    }
    for (ty, name) in &place.scope.variables[1..] {
        text += &format!("hash = mix(hash, bits_{ty}({name}));\n");
    }
    text + &format!("OWN(u32, 0) ^= mix(hash, bits_{element}(array[hash % 8]));\n")
}

impl Place<'_> {
    fn inner(&self) -> Self {
        Self { depth: self.depth + 1, ..self.clone() }
    }

    fn block(&self) -> String {
        (0..=self.scope.random.below(if self.depth < 2 { 3 } else { 2 })).map(|_| self.statement()).collect()
    }

    /// Barriers, which the whole workgroup reaches: at once, under a uniform condition, or in a uniform loop.
    fn exchange(&self) -> String {
        let (random, uniform, mut inner) = (self.scope.random, self.scope.as_uniform(), self.inner());
        let head = match random.below(3) {
            0 => String::new(),
            1 => format!("if {} ", uniform.condition(1)),
            _ => {
                inner.scope.counters.push("turn".into());
                format!("for (u32 turn = 0; turn <= {} % 3; turn++) ", uniform.value(U32, 1))
            }
        };
        let write = if random.one_in(3) {
            format!("SEND({}, {})", inner.scope.value(U32, 1), inner.scope.value(U32, 1))
        } else {
            format!("PUBLISH({})", inner.scope.value(integer_type(random), 2))
        };
        let (ty, index) = (integer_type(random), inner.scope.value(U32, 1));
        format!("{head}{{\n{write};\nhash = mix(hash, SHARED({ty}, {index}));\n{}}}\n", inner.statement())
    }

    fn statement(&self) -> String {
        let (scope, random) = (&self.scope, self.scope.random);
        let (ty, variable) = random.pick(&scope.variables[1..]);
        let (nests, condition) = (self.depth < MAX_DEPTH, || scope.condition(random.below(3)));
        let assign = |value: String| format!("{variable} = {value};\nhash = mix(hash, bits_{ty}({variable}));\n");
        match random.below(20) {
            0 | 1 if nests => format!("if {} {{\n{}}}\n", condition(), self.inner().block()),
            2 if nests => {
                format!("if {} {{\n{}}} else {{\n{}}}\n", condition(), self.inner().block(), self.inner().block())
            }
            3 | 4 if nests && self.exits.len() < 2 => self.repetition(),
            5 if self.depth < 2 => self.switch(),
            6..=9 if !self.exits.is_empty() => {
                let jump = random.pick(&["break".into(), "continue".into(), format!("goto {}", self.exits[0])]);
                format!("if {} {jump};\n", condition())
            }
            10 if let Some(result) = self.result => format!("if {} return {};\n", condition(), scope.value(result, 1)),
            11 | 12 if !self.functions.is_empty() => {
                let [first, second] = [(); 2].map(|()| random.pick(self.functions));
                let callee = format!("({} ? &{} : &{})", condition(), first.name, second.name);
                let callee = if first.name == second.name { &first.name } else { &callee };
                self.call(callee, &first, &format!("{} % 4", scope.value(U32, 1)))
            }
            13 => format!("array[{} % 8] = {};\n", scope.value(U32, 1), scope.value(scope.element, 2)),
            14 => {
                let ty = integer_type(random);
                format!("OWN({ty}, {}) ^= {};\n", scope.value(U32, 1), scope.value(ty, 2))
            }
            15 if random.one_in(2) => {
                let (ty, operation) = (random.pick(&[U32, U64]), random.pick(&["add", "sub", "and", "or", "xor"]));
                let (index, value) = (scope.value(U32, 1), scope.value(ty, 1));
                format!("hash = mix(hash, __sync_fetch_and_{operation}(&OWN({ty}, {index}), {value}));\n")
            }
            _ => assign(scope.value(ty, 2 + random.below(2))),
        }
    }

    fn call(&self, callee: &str, Function { result, parameters, .. }: &Function, depth: &str) -> String {
        let [a, b] = parameters.map(|ty| self.scope.value(ty, 1));
        format!("hash = mix(hash, bits_{result}({callee}(in, out, lane, array, {a}, {b}, {depth})));\n")
    }

    /// A loop of at most five trips. Some have a second way in.
    fn repetition(&self) -> String {
        let (random, mut inner) = (self.scope.random, self.inner());
        let (counter, exit) = (format!("i{}", self.depth), format!("after{}", random.word()));
        let is_uniform = random.one_in(3);
        let trips = if is_uniform { self.scope.as_uniform().value(U32, 1) } else { self.scope.value(U32, 1) };
        inner.exits.push(exit.clone());
        inner.scope.counters.push(counter.clone());
        let (body, condition) = (inner.block(), self.scope.condition(1));
        let text = match random.below(6) {
            0 | 1 => format!("do {{\n{body}}} while (++{counter} <= limit && {condition});"),
            // ptxas does not rejoin a warp after such a loop, so no barrier may follow.
            2 if !self.scope.has_lds => format!(
                "if {condition} goto in_{exit};\nfor (; {counter} < limit; {counter}++) {{\n{}in_{exit}:\n{body}}}",
                Self { depth: MAX_DEPTH, ..inner }.statement()
            ),
            _ => format!("for (; {counter} < limit; {counter}++) {{\n{body}}}"),
        };
        format!("{{\nu32 {counter} = 0, limit = {trips} % 5;\n{text}\n}}\n{exit}:;\n")
    }

    /// Some cases fall through, and some are left to the default.
    fn switch(&self) -> String {
        let (random, inner) = (self.scope.random, Self { depth: MAX_DEPTH, ..self.clone() });
        let count = 3 + random.below(5);
        let arm =
            |label: String| format!("{label}:\n{}{}", inner.statement(), random.pick(&["break;\n", "break;\n", ""]));
        let arms: String = (0..count).filter(|_| !random.one_in(5)).map(|case| arm(format!("case {case}"))).collect();
        format!("switch ({} % {}) {{\n{arms}{}}}\n", self.scope.value(U32, 1), count + 1, arm("default".into()))
    }
}
