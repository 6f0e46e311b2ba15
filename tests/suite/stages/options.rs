//! The fixed-function options, which AMD's stages share with every guest's.

use wavelift::{Comparison, StageOptions};

use super::*;

#[test]
fn the_options_apply_to_exports() {
    require!(Llvm, Vulkan);
    let (vertex, pixel) = (StageOptions::default().flip_y(true).symmetric_depth(true), StageOptions::default());
    // Alpha is the pixel's x.
    let source = SHOW.replace("v2, v3, v4, v5 done", "v2, v3, v4, v2 done");
    for draw in Draw::variants() {
        let draw = draw.vertex(&format!("{CORNERS}{EXPORTS}"), |it| it.stage_options(vertex.clone()));
        let mut draw = draw.pixel(&source, |it| it.stage_options(pixel.clone().alpha_test(Comparison::Greater, 4.0)));
        (draw.depth, draw.state.depth_test, draw.state.depth_write) =
            (Some(vk::Format::D32_SFLOAT), Some(vk::CompareOp::ALWAYS), true);
        let drawn = draw.run();
        drawn.assert_shows(|x, y| if x < 4.0 { [0.0; 4] } else { [x, 8.0 - y, 0.5, x] });
        assert_eq!(to_words(&drawn.depth.unwrap().read().unwrap())[3..5], bits([1.0, 0.75]));
    }
}
