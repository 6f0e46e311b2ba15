//! The instructions that the build's YAML adds or overrides. Every launch of their instruction set has them.

use wavelift::Extensions;

include!(concat!(env!("OUT_DIR"), "/extensions.rs"));

/// Gives a launch's builder those of `GCN`, `MAXWELL` or `RDNA2`.
macro_rules! extended {
    ($isa:ident, $builder:expr) => {
        $crate::extensions::$isa.iter().fold($builder, |builder, &extension| builder.extension(extension))
    };
}

pub(crate) use extended;

/// All of them, for recipes and jobs.
pub fn offered() -> Extensions {
    let offered = GCN.iter().copied().fold(Extensions::default(), Extensions::gcn);
    let offered = MAXWELL.iter().copied().fold(offered, Extensions::maxwell);
    RDNA2.iter().copied().fold(offered, Extensions::rdna2)
}
