//! A program as a tree of assembly text, and the smaller trees that shrinking tries.
//!
//! Any node may be dropped, and any nest replaced by one of its bodies: the rest stays finite and free of races.

/// State that the prologue sets up only if some node uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Lds,
    /// Cells of LDS that all lanes update atomically.
    Tally,
    Scratch,
    Pointer,
    Descriptor,
    Masks,
}

/// `text[0]`, `bodies[0]`, `text[1]` and so on.
#[derive(Clone, Debug)]
pub struct Node {
    text: Vec<String>,
    bodies: Vec<Vec<Node>>,
    needs: Vec<Need>,
}

impl Node {
    pub fn code(text: impl Into<String>) -> Self {
        Self::nest(text, Vec::new())
    }

    /// Each `BODY` in `text` stands for the next of `bodies`.
    pub fn nest(text: impl Into<String>, bodies: Vec<Vec<Node>>) -> Self {
        let text: Vec<_> = text.into().split("BODY").map(String::from).collect();
        assert_eq!(text.len(), bodies.len() + 1);
        Self { text, bodies, needs: Vec::new() }
    }

    pub fn needing(mut self, needs: &[Need]) -> Self {
        self.needs.extend(needs);
        self
    }

    /// Appends the text, in which `;` ends a line, and gathers the needs.
    pub fn render(&self, out: &mut String, needs: &mut Vec<Need>) {
        needs.extend(&self.needs);
        for (index, text) in self.text.iter().enumerate() {
            out.push_str(text);
            out.push(';');
            self.bodies.get(index).into_iter().flatten().for_each(|node| node.render(out, needs));
        }
    }

    /// Every tree that lacks one node, or has a body in the place of its nest. Outer nodes come first.
    pub fn simplifications(&self) -> Vec<Node> {
        let mut simpler = Vec::new();
        let mut inner = Vec::new();
        for (which, body) in self.bodies.iter().enumerate() {
            for (index, node) in body.iter().enumerate() {
                let replaced = |nodes: Vec<Node>| {
                    let mut copy = self.clone();
                    copy.bodies[which].splice(index..=index, nodes);
                    copy
                };
                simpler.push(replaced(Vec::new()));
                simpler.extend(node.bodies.iter().filter(|body| !body.is_empty()).cloned().map(replaced));
                inner.extend(node.simplifications().into_iter().map(|node| replaced(vec![node])));
            }
        }
        simpler.extend(inner);
        simpler
    }
}
