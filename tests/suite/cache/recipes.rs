//! Recipes, the rebuild at boot, and what a mismatch says.

use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::ops::{ControlFlow, Range};
use std::path::Path;
use std::sync::Mutex;

use tempfile::tempdir;
use wavelift::job::{Drawing, Job};
use wavelift::rdna2::Launch;
use wavelift::{
    AddressSpace, Cache, Change, Dispatch, Extensions, FormatError, Guest, GuestMemory, HostProfile, NamedHost,
    Options, Origin, Progress, Recipe, Region, Shader,
};

use crate::debugging::dumps::{EXAMPLES, starters};
use crate::harness::{Wave, assert_mentions, to_bytes};

/// Recipes of format 1, which every release must open. They were recorded from the starter jobs of those names.
const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/cache/recipes-1");

fn identity(guest: &dyn Guest) -> u64 {
    let mut state = DefaultHasher::new();
    guest.identify(&mut state);
    state.finish()
}

/// Records a job's dispatch or its last draw, and checks the recipe against the job on each host.
fn record(path: &Path, hosts: &[HostProfile]) -> Recipe {
    let (job, drawing, host) = (Job::load(path).ok(), Drawing::load(path).ok(), HostProfile::default());
    let options = Options::default().loop_budget(Some(1000));
    let (stages, recipe) = match (&job, &drawing) {
        (Some(job), _) => {
            (vec![(job.guest(), job.dispatch())], Recipe::of_shader(job.guest(), &job.dispatch(), &host, &options))
        }
        (_, job) => {
            let stages = job.as_ref().map(|job| job.stages(job.draws()).unwrap()).unwrap();
            (stages.clone(), Recipe::of_draw(&stages, &host, &options))
        }
    };
    let recipe = recipe.unwrap();
    assert_eq!(Recipe::from_bytes(&recipe.to_bytes()).as_ref(), Ok(&recipe));
    for (stored, (guest, _)) in recipe.stages().zip(&stages) {
        assert_eq!(identity(&*stored.launch(&Extensions::default()).unwrap()), identity(*guest), "{}", path.display());
    }
    for host in hosts {
        let direct = match &job {
            Some(job) => vec![job.translate(host, &options).unwrap()],
            None => drawing.as_ref().unwrap().translate(host, &options).unwrap().pop().unwrap(),
        };
        let modules = recipe.translate(&Cache::off(), host, &Extensions::default()).unwrap();
        assert!(modules.iter().map(|module| &module.shader).eq(&direct), "{}", path.display());
    }
    recipe
}

#[test]
fn a_recipe_gives_the_modules_of_its_dispatch_on_any_host() {
    let hosts = [HostProfile::default(), "turnip".parse::<NamedHost>().unwrap().profile()];
    for name in ["collatz", "frame", "frame/maxwell"] {
        let recipe = record(&Path::new(EXAMPLES).join(name).join("job.yaml"), &hosts);
        // The frames have megabytes of guest memory.
        assert!(recipe.to_bytes().len() < 16 << 10, "{name}: {}", recipe.to_bytes().len());
    }
}

#[test]
fn every_launch_state_is_recorded_and_stored_ones_still_open() {
    let (folder, extensions) = (tempdir().unwrap(), Extensions::default());
    let launches =
        |recipe: &Recipe| Vec::from_iter(recipe.stages().map(|it| identity(&*it.launch(&extensions).unwrap())));
    let mut compared = 0;
    for (name, path) in starters(folder.path()) {
        let recipe = record(&path, &[HostProfile::default()]);
        if let Ok(bytes) = fs::read(format!("{STORED}/{name}.recipe")) {
            let stored = Recipe::from_bytes(&bytes).unwrap();
            assert_eq!((launches(&stored), stored.options()), (launches(&recipe), recipe.options()), "{name}");
            stored.translate(&Cache::off(), &HostProfile::default(), &extensions).unwrap();
            compared += 1;
        }
    }
    assert!(compared >= 6);
}

/// A shader that loads a V# through s[0:1] and stores through it, with all that at a distance of `base`.
struct Loading {
    memory: AddressSpace,
    base: u64,
    arguments: [u32; 2],
    is_pending: bool,
}

impl GuestMemory for Loading {
    fn read(&self, address: u64, bytes: &mut [u8]) -> usize {
        self.memory.read(address, bytes)
    }

    fn region(&self, address: u64) -> Option<Region> {
        self.memory.region(address)
    }

    fn is_final(&self, _: Range<u64>) -> bool {
        !self.is_pending
    }
}

impl Loading {
    fn new(base: u64, stride: u32) -> Self {
        // s_load_dwordx4 s[4:7], s[0:1], 0; buffer_store_dword v0, v0, s[4:7], 0 idxen; s_endpgm
        let code = vec![0xf408_0100, 0xfa00_0000, 0xe070_2000, 0x8001_0000, 0xbf81_0000];
        let (mut memory, descriptor) = (AddressSpace::new(), vec![base as u32 + 0x2000, stride << 16, 64, 0x1101_6fac]);
        for (offset, words) in [(0, code), (0x1000, descriptor), (0x2000, vec![0; 1 << 14])] {
            memory.map(base + offset, to_bytes(words)).unwrap();
        }
        Self { memory, base, arguments: [base as u32 + 0x1000, 0], is_pending: false }
    }

    fn launch() -> Launch {
        Launch::builder(Wave::Wave64, [64, 1, 1]).user_data(2).build().unwrap()
    }

    fn dispatch(&self) -> Dispatch<'_> {
        Dispatch::new(self.base, &self.arguments, self)
    }

    fn translate(&self, cache: &Cache, host: &HostProfile) -> Shader {
        cache.translate(&Self::launch(), &self.dispatch(), host, &Options::default()).unwrap()
    }

    fn recipe(&self) -> Recipe {
        Recipe::of_shader(&Self::launch(), &self.dispatch(), &HostProfile::default(), &Options::default()).unwrap()
    }
}

#[test]
fn a_worker_needs_no_guest_memory() {
    for is_pending in [false, true] {
        let (guest, host) = (Loading { is_pending, ..Loading::new(0x1_0000, 4) }, HostProfile::default());
        let (recipe, direct) = (guest.recipe(), guest.translate(&Cache::off(), &host));
        drop(guest);
        let worker = std::thread::spawn(move || recipe.translate(&Cache::off(), &host, &Extensions::default()));
        assert_eq!(worker.join().unwrap().unwrap()[0].shader, direct);
    }
    let mut bytes = Loading::new(0x1_0000, 4).recipe().to_bytes();
    assert_eq!(Recipe::from_bytes(&bytes[..bytes.len() - 1]), Err(FormatError::Checksum));
    bytes[8] = 9;
    assert_eq!(Recipe::from_bytes(&bytes), Err(FormatError::Version(9)));
}

#[test]
fn a_rebuild_for_another_gpu_serves_every_dispatch() {
    let (folder, strides) = (tempdir().unwrap(), [4, 8, 12, 16, 20, 24]);
    let open = || Cache::new(folder.path(), Cache::DEFAULT_MAX_BYTES);
    let play = |cache: &Cache, host: &HostProfile, base: u64| {
        for guest in strides.map(|stride| (Loading::new(base, stride), stride)) {
            cache.keep(&guest.0.recipe().with_state(&[guest.1 as u8]), [&guest.0.translate(cache, host)]);
        }
    };
    [0x1_0000, 0x9_0000].into_iter().for_each(|base| play(&open(), &HostProfile::default(), base));
    assert_eq!(open().recipes().count(), strides.len());

    let (cache, host, states) = (open(), "radv".parse::<NamedHost>().unwrap().profile(), Mutex::new(Vec::new()));
    let mut seen = Vec::new();
    let progress = |progress: &Progress| {
        seen.push((progress.done, progress.total));
        ControlFlow::Continue(())
    };
    let last = cache.rebuild(
        &host,
        &Extensions::default(),
        3,
        |recipe, modules| {
            states.lock().unwrap().extend([u32::from(recipe.state()[0]) * modules.len() as u32]);
            if recipe.state() == [8] { Err("the driver refuses it".into()) } else { Ok(()) }
        },
        progress,
    );
    states.lock().unwrap().sort_unstable();
    assert_eq!((states.into_inner().unwrap(), seen), (strides.into(), (0..=6).map(|done| (done, 6)).collect()));
    assert!(last.failures.len() == 1 && last.failures[0].ends_with("the driver refuses it"));

    let cache = open();
    play(&cache, &host, 0x50_0000);
    assert_eq!((cache.stats().hits, cache.stats().misses, cache.recipes().count()), (6, 0, 6));

    fs::write(fs::read_dir(folder.path().join("recipes")).unwrap().next().unwrap().unwrap().path(), "cut").unwrap();
    let rebuild = |most: usize| {
        let progress = |it: &Progress| if it.done < most { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        let last = cache.rebuild(&host, &Extensions::default(), 0, |_, _| Ok(()), progress);
        (last.total, last.done, last.failures.len())
    };
    assert_eq!([rebuild(9), rebuild(2)], [(6, 6, 1), (5, 2, 0)]);
}

#[test]
fn a_mismatch_says_what_changed() {
    let [known, wider] = [4, 8].map(|stride| Loading::new(0x1_0000, stride));
    let pending = Loading { is_pending: true, ..Loading::new(0x1_0000, 4) };
    let mismatch = |first: &Loading, then: &Loading| {
        first.translate(&Cache::off(), &HostProfile::default()).plan().evaluate(&then.dispatch()).unwrap_err()
    };
    let origins = [Some(Origin::Word(0x1_1004)), None, None];
    assert_eq!(mismatch(&known, &wider).change, Change::Value { expected: 4 << 16, found: 8 << 16, origins });
    assert_mentions(mismatch(&known, &wider), &["from the word at 0x11004 was 0x40000, and is now 0x80000"]);
    assert!(matches!(mismatch(&known, &pending).change, Change::Unreadable(0x1_1000..0x1_1010)));
    assert_eq!(mismatch(&pending, &known).change, Change::Readable(0x1_1000));
}
