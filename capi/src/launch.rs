//! One type for the launch states of every guest and stage.

use wavelift::{AsGuest, Guest, gcn, maxwell, rdna2};

/// All that is fixed about a shader besides its code.
#[derive(Clone, PartialEq)]
pub struct WaveliftLaunch(pub Launch);

macro_rules! launches {
    ($($kind:ident($launch:ty),)*) => {
        #[derive(Clone, PartialEq)]
        pub enum Launch {
            $($kind(Box<$launch>),)*
        }

        impl AsGuest for WaveliftLaunch {
            fn as_guest(&self) -> &dyn Guest {
                match &self.0 {
                    $(Launch::$kind(launch) => &**launch,)*
                }
            }
        }

        $(impl From<$launch> for WaveliftLaunch {
            fn from(launch: $launch) -> Self {
                Self(Launch::$kind(Box::new(launch)))
            }
        })*
    };
}

launches! {
    Gcn(gcn::Launch),
    GcnVertex(gcn::VertexLaunch),
    GcnPixel(gcn::PixelLaunch),
    Maxwell(maxwell::Launch),
    MaxwellStage(maxwell::StageLaunch),
    Rdna2(rdna2::Launch),
    Rdna2Hull(rdna2::HullLaunch),
    Rdna2Vertex(rdna2::VertexLaunch),
    Rdna2Pixel(rdna2::PixelLaunch),
}
