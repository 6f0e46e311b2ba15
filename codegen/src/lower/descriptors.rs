//! Lowers the code under `descriptors:`, and gives bodies each descriptor's fields.
//!
//! `image` and `sampler` take their words at decode time, so they become plain Rust for the host. `placement` and `size`
//! take them at run time, so that a plan or a shader can compute them. All may call the functions that instructions call.

use std::rc::Rc;

use super::code::Body;
use super::value::{Group, StructType};
use super::{Atom, Lowerer, Ty, Val};
use crate::descriptor::{Decoder, Decoders};
use crate::diagnostic::Result;
use crate::model::Descriptor;
use crate::text::Statements;

/// Stands for the `[u32; 3]` that `size` gives, among the names of the other keys' results.
const SIZE: &str = "ImageSize";

fn is_of_level(result: &str) -> bool {
    matches!(result, "ImagePlacement" | SIZE)
}

impl Lowerer<'_> {
    /// What a descriptor's name stands for: a struct with a `DescriptorField` for each of its fields.
    pub(super) fn descriptor_fields(&mut self, descriptor: &Descriptor) -> Result<Val> {
        let ty = self.built_in_type("DescriptorField")?;
        let values = descriptor.fields.iter().map(|(_, bits)| {
            let (low, width) = (bits.start % 32, bits.end - bits.start);
            let mut members = [bits.start / 32, low, width, u32::MAX >> (32 - width) << low].into_iter();
            ty.assemble(&mut |_| Atom::Const(members.next().expect("the prelude declares four").into()))
        });
        let fields = descriptor.fields.iter().map(|(name, _)| (name.to_string(), ty.clone())).collect();
        let whole = StructType { name: descriptor.name.to_string(), fields };
        Ok(Val::Group(Group::Struct(Rc::new(whole)), values.collect()))
    }

    /// An extension has none, since it uses those of the spec that it extends.
    pub(super) fn decoders(&mut self) -> Result<Decoders> {
        let (model, mut decoders) = (self.model, Decoders::default());
        let own = model.descriptors.iter().filter(|descriptor| self.report.is_own(descriptor.name.span));
        crate::parse::each(own.collect::<Vec<_>>(), |descriptor| {
            let [image, sampler, placement, size] = [
                (&descriptor.image, "ImageDescription", &mut decoders.image),
                (&descriptor.sampler, "SamplerDescription", &mut decoders.sampler),
                (&descriptor.placement, "ImagePlacement", &mut decoders.placement),
                (&descriptor.size, SIZE, &mut decoders.size),
            ]
            .map(|(code, result, decoder)| {
                let Some(code) = code else { return Ok(()) };
                *decoder = Some(self.decoder(descriptor, code, result, is_of_level(result))?);
                Ok(())
            });
            image.and(sampler).and(placement).and(size)
        })?;
        Ok(decoders)
    }

    /// Checks that each placement and size only computes: given its words at decode time, it has no use for the machine.
    pub(super) fn check_placements(&mut self) {
        for descriptor in &self.model.descriptors {
            for (code, result) in [(&descriptor.placement, "ImagePlacement"), (&descriptor.size, SIZE)] {
                if let Some(code) = code.as_ref().filter(|code| self.report.is_own(code.origin.span)) {
                    _ = self.decoder(descriptor, code, result, false);
                }
            }
        }
    }

    fn decoder(
        &mut self,
        descriptor: &Descriptor,
        code: &Statements,
        result: &str,
        at_run_time: bool,
    ) -> Result<Decoder> {
        let ty = if result == SIZE { Ty::Array(Ty::U32.into(), 3) } else { self.built_in_type(result)? };
        let mut caller = Body::default();
        let mut parameters = vec![("words", Ty::Array(Ty::U32.into(), descriptor.words as usize))];
        parameters.extend(is_of_level(result).then_some(("level", Ty::U32)));
        let arguments =
            Vec::from_iter(parameters.iter().map(|(_, ty)| ty.assemble(&mut |_| caller.fresh(at_run_time))));
        let instance = self.function(result, &descriptor.name.value, &arguments, |this, arguments| {
            let bindings = Vec::from_iter(parameters.iter().map(|(name, _)| name.to_string()).zip(arguments));
            this.within(code, &bindings, |this, statements| {
                let value = this.typed_block(statements, &ty)?;
                if at_run_time {
                    return Ok(value.map(&mut |ty, atom| this.body.materialize(ty.held_in(), atom)));
                } else if this.body.uses.machine || this.body.uses.printer {
                    let help = "it can use integer arithmetic and settings, and no register, state, memory or float";
                    return Err(this.error(&statements.first(), "this depends on more than the descriptor", help));
                }
                Ok(value)
            })
        })?;
        Ok(Decoder {
            function: instance.name.clone(),
            words: descriptor.words as usize,
            takes: instance.takes.clone(),
            result: instance.result.clone(),
        })
    }
}
