//! An emulator that compiles new shaders on a worker thread, and builds all that it has met again at boot.
//!
//!     cargo run --example boot CACHE_FOLDER
//!
//! Run it twice. The second run finds each shader ready, even after an upgrade of wavelift or on another GPU.

use std::error::Error;
use std::ops::ControlFlow;
use std::sync::mpsc;
use std::{env, thread};

use wavelift::rdna2::{Launch, Wave};
use wavelift::vulkan::{Device, PipelineCache};
use wavelift::{AddressSpace, Cache, Dispatch, Extensions, Options, Progress, Recipe};

type Result<T = ()> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

fn main() -> Result {
    let cache = env::args_os().nth(1).map_or_else(Cache::off, |folder| Cache::new(folder, Cache::DEFAULT_MAX_BYTES));
    let device = Device::builder().open()?;
    let (host, pipelines, extensions) = (device.profile(), PipelineCache::new(&device, &cache)?, Extensions::default());

    // At boot. For a draw, `recipe.state()` would give the rest of its pipeline.
    let show = |progress: &Progress| {
        println!("building shaders: {} of {}", progress.done, progress.total);
        ControlFlow::Continue(())
    };
    let built =
        cache.rebuild(host, &extensions, 0, |_, modules| Ok(pipelines.compile(&modules[0].shader).map(drop)?), show);
    built.failures.iter().for_each(|failure| eprintln!("{failure}"));
    let before = cache.stats().misses;

    // In the game. The worker sees only recipes, so the guest may overwrite its memory at once.
    let (sender, recipes) = mpsc::channel::<Recipe>();
    thread::scope(|scope| {
        let worker = scope.spawn(|| {
            recipes.into_iter().try_for_each(|recipe| {
                let shader = recipe.translate(&cache, host, &extensions)?.remove(0).shader;
                cache.keep(&recipe, [&shader]);
                Result::Ok(pipelines.compile(&shader).map(drop)?)
            })
        });
        let launch = Launch::builder(Wave::Wave64, [64, 1, 1]).user_data(2).build()?;
        for value in 1..=3 {
            let memory = guest_memory(value)?;
            let dispatch = Dispatch::new(0x1000, &[0x2000, 0], &memory);
            sender.send(Recipe::of_shader(&launch, &dispatch, host, &Options::default())?)?;
        }
        drop(sender);
        worker.join().expect("the worker does not panic")
    })?;
    println!("{} of the game's 3 shaders were new", cache.stats().misses - before);
    Ok(pipelines.save()?)
}

fn guest_memory(value: u32) -> Result<AddressSpace> {
    // v_lshlrev_b32 v0, 2, v0; v_mov_b32 v1, value; global_store_dword v0, v1, s[0:1]; s_endpgm
    let code = [0x3400_0082, 0x7e02_02ff, value, 0xdc70_8000, 0x0000_0100, 0xbf81_0000];
    let mut memory = AddressSpace::new();
    memory.map(0x1000, code.into_iter().flat_map(u32::to_le_bytes).collect())?;
    memory.map(0x2000, vec![0; 256])?;
    Ok(memory)
}
