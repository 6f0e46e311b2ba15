//! Compiles any pipeline for a guest, runs its translation beside its source, compares them and times them.
//!
//! A folder becomes a [`Pipeline`] by reflection and its description. A [guest](guest::Guest) compiles that, and lays
//! out what its driver would. A [`Track`] then runs both programs on the same resources.

mod chart;
mod compare;
mod description;
mod folders;
mod format;
mod guest;
mod keep;
mod picture;
mod pipeline;
mod reflection;
mod report;
mod resources;
mod rewrite;
pub mod round_trip;
mod samples;
mod stock;
mod track;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, PoisonError};
use std::{error, fmt, fs};

use clap::Args;
use wavelift::vulkan::Device;
use wavelift::vulkan::ash::ext;
use wavelift::{AddressSpace, Dispatch, Options, Outlet, Schedule, Shader, StageInterface, rdna2};

use self::guest::GuestName;
use self::pipeline::Pipeline;
use self::report::{Measures, Report, Row, Times};
use self::track::{Agreement, Compilations, Track};
use crate::timing::bytes;
use crate::{Result, Stage};

#[derive(Args)]
pub struct Race {
    /// Each is a pipeline, or holds pipelines; with --prepared, the default is all that were prepared
    #[arg(value_name = "FOLDER", required_unless_present = "prepared")]
    folders: Vec<PathBuf>,
    /// The guests to compile for
    #[arg(long = "guest", value_name = "GUEST", value_delimiter = ',', default_value = "rdna2-w32,rdna2-w64")]
    guests: Vec<GuestName>,
    /// Compares at the small size, and does not time
    #[arg(long)]
    check: bool,
    /// Times at the small size, as a software device needs
    #[arg(long)]
    small: bool,
    /// Prints one JSON document in place of the table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    stage: Stage,
    /// Timed runs of each program
    #[arg(long, value_name = "N", default_value_t = 21, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// Runs only the pipelines with these names
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
    /// Fails a pipeline on any message from the Vulkan validation layer
    #[arg(long)]
    validate: bool,
    /// Sets any fields of the host's profile, as in robust_images=false
    #[arg(long, value_name = "FIELD=VALUE", value_delimiter = ',')]
    host: Vec<String>,
    /// Lets the host fetch vertices, as far as it can
    #[arg(long)]
    fetch_attributes: bool,
    /// How the primitives of a guest's groups reach the rasteriser; any but `auto` has every draw run as groups
    #[arg(long, value_enum, default_value = "auto")]
    outlet: OutletName,
    /// The most primitives in each of those groups
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = clap::value_parser!(u32).range(1..=256))]
    group_primitives: u32,
    /// The most scratch that such a draw may take
    #[arg(long, value_name = "BYTES", default_value_t = Schedule::DEFAULT_BUDGET)]
    scratch_budget: u64,
    /// Also draws the speeds on two guests, as SVG
    #[arg(long, value_name = "FILE", conflicts_with_all = ["check", "prepare"])]
    chart: Option<PathBuf>,
    /// Writes each translated module with its IR, and each dispatch as a job file, under this folder
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    /// Writes each draw's targets as a PNG in this folder: the source's above, and the translation's below
    #[arg(long, value_name = "FOLDER", conflicts_with = "prepare")]
    pictures: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum OutletName {
    Auto,
    Mesh,
    Buffers,
}

/// Why a guest's compiler or the device cannot take a pipeline. Any other error fails it.
#[derive(Debug)]
struct Skip(String);

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl error::Error for Skip {}

fn skip(reason: impl Into<String>) -> Box<dyn error::Error> {
    Box::new(Skip(reason.into()))
}

/// The same error or skip, with its place.
fn within(place: &str, error: Box<dyn error::Error>) -> Box<dyn error::Error> {
    let text = format!("{place}: {error}");
    if error.is::<Skip>() { skip(text) } else { text.into() }
}

fn waves(shader: &Shader) -> &'static str {
    match shader.report() {
        report if report.resumable => "resumable",
        report if report.packed.is_some() => "packed",
        _ => "lane-local",
    }
}

/// The device, and what lasts from one pipeline to the next.
struct Host {
    device: Device,
    compilations: Compilations,
    /// From the validation layer.
    messages: Arc<Mutex<Vec<String>>>,
}

impl Host {
    fn open(validate: bool, fields: &[String]) -> Result<Self> {
        let (messages, builder) = (Arc::<Mutex<Vec<String>>>::default(), Device::builder());
        // GLSL that also suits OpenGL uses these.
        let builder = builder.extension(ext::shader_subgroup_ballot::NAME).extension(ext::shader_subgroup_vote::NAME);
        let heard = messages.clone();
        let listen = move |message: &str| heard.lock().unwrap_or_else(PoisonError::into_inner).push(message.into());
        let device = if validate { builder.validation(listen) } else { builder }.open()?;
        let mut profile = device.profile().clone();
        for setting in fields {
            let (field, value) = setting.split_once('=').ok_or("--host takes FIELD=VALUE")?;
            profile.set(field, value)?;
        }
        let device = device.with_profile(profile)?;
        // The driver loads its compiler on first use, which neither side should pay for.
        let (launch, mut code) =
            (rdna2::Launch::builder(rdna2::Wave::Wave32, [32, 1, 1]).build()?, AddressSpace::new());
        code.map(0, bytes(&[0xbf81_0000]))?;
        let empty = wavelift::translate(&launch, &Dispatch::new(0, &[], &code), device.profile(), &Options::default())?;
        wavelift::vulkan::Pipeline::new(&device, &empty)?;
        Ok(Self { device, compilations: Compilations::default(), messages })
    }

    fn first_message(&self) -> Option<String> {
        // That is allowed, and nouveau declares a colour for a pixel shader that has none.
        let matters = |message: &String| !message.contains("this write is unused");
        self.messages.lock().unwrap_or_else(PoisonError::into_inner).drain(..).find(matters)
    }
}

impl Race {
    pub fn run(&self) -> Result<ExitCode> {
        let (Stage { prepare, prepared }, scratch) = (&self.stage, tempfile::tempdir()?);
        let root = prepare.as_deref().or(prepared.as_deref()).unwrap_or(scratch.path());
        let mut sources = folders::find(if self.folders.is_empty() { prepared.as_slice() } else { &self.folders })?;
        if let Some(name) = self.only.iter().find(|&name| sources.iter().all(|source| source.name != *name)) {
            return Err(format!("no pipeline is named {name}").into());
        } else if self.chart.is_some() && self.guests.len() != 2 {
            return Err("a chart shows two guests".into());
        }
        sources.retain(|source| self.only.is_empty() || self.only.contains(&source.name));

        let mut host = prepare.is_none().then(|| Host::open(self.validate, &self.host)).transpose()?;
        let mut report = Report::default();
        report.device = host.as_ref().map(|host| host.device.to_string());
        if !self.json {
            println!("{}\n\n{}", report.device.as_deref().unwrap_or("compiled, and not run"), report::HEADER);
        }
        for source in &sources {
            if prepared.is_none() {
                source.prepare(root, &self.guests)?;
            }
            for &guest in &self.guests {
                let pipeline = source.load(root, guest, !self.check && !self.small);
                let pipeline =
                    pipeline.map(|pipeline| Pipeline { fetches_attributes: self.fetch_attributes, ..pipeline });
                let outcome = pipeline.and_then(|pipeline| self.race(host.as_mut(), &source.name, &pipeline, guest));
                let outcome = match host.as_ref().and_then(Host::first_message) {
                    Some(message) if outcome.is_ok() => Err(format!("the validation layer says: {message}").into()),
                    _ => outcome,
                };
                let row = Row::new(&source.name, guest.name(), outcome);
                if !self.json {
                    row.print();
                }
                report.results.push(row);
            }
        }
        report.finish();
        if let (Some(file), Some(device)) = (&self.chart, &report.device) {
            let guests = [0, 1].map(|index| self.guests[index].name());
            let guests = guests.each_ref().map(String::as_str);
            fs::write(file, chart::draw(device, guests, &report.speeds(guests)))?;
        }
        if self.json {
            println!("{}", serde_json::to_string_pretty(&report)?);
            eprintln!("{}", report.tally());
        } else {
            report.print_summaries();
            println!("\n{}", report.tally());
        }
        Ok(if report.failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// Without a host, it only writes what is to be kept.
    fn race(&self, host: Option<&mut Host>, name: &str, pipeline: &Pipeline, guest: GuestName) -> Result<Measures> {
        let label = format!("{name}-{}", guest.name());
        let (second, guest) = (guest.second(pipeline), guest.guest()?);
        let kept = self.keep.as_ref().map(|root| root.join(&label));
        let picture = self.pictures.as_ref().map(|root| root.join(format!("{label}.png")));
        kept.iter().try_for_each(|folder| keep::job(pipeline, guest, folder))?;
        let Some(Host { device, compilations, .. }) = host else { return Ok(Measures::default()) };

        let device = &device.clone().with_scratch_budget(self.scratch_budget);
        let outlet = [Outlet::Auto, Outlet::Mesh, Outlet::Buffers][self.outlet as usize];
        let options = Options::default().outlet(outlet).group_primitives(self.group_primitives);
        let mut track = Track::new(device, pipeline, guest)?;
        let source = track.source(0, compilations)?;
        let translation = track.translation(&options.clone().keep_ir(kept.is_some()), compilations)?;
        let shaders = translation.shaders.iter().map(|(_, shader)| shader);
        if let Some(folder) = &kept {
            shaders.clone().try_for_each(|shader| keep::module(shader, folder, "").map(drop))?;
        }
        let Agreement { written, mut has_slack } = track.compare(&source, &translation, picture.as_deref())?;
        if let Some(second) = second {
            let mut compare = || {
                let mut track = Track::new(device, pipeline, second.guest()?)?;
                let picture = self.pictures.as_ref().map(|root| root.join(format!("{name}-{}.png", second.name())));
                let translation = track.translation(&options, compilations)?;
                track.compare(&track.source(0, compilations)?, &translation, picture.as_deref())
            };
            has_slack |= compare().map_err(|error| within(&second.name(), error))?.has_slack;
        }

        let times = (!self.check).then(|| track.times(&[&source, &translation], self.rounds)).transpose()?;
        let times = times.map(|times| {
            let [source_compile_ms, translated_compile_ms] =
                [&source, &translation].map(|it| 1e3 * it.compile_time.as_secs_f64());
            Times {
                source_us: times[0],
                translated_us: times[1],
                speed: times[0] / times[1],
                source_compile_ms,
                translated_compile_ms,
                compile_ratio: translated_compile_ms / source_compile_ms,
            }
        });
        let attributes = shaders.clone().map(|shader| match &shader.interface().stage {
            StageInterface::Vertex(vertex) => vertex.attributes.len(),
            _ => 0,
        });
        let (attributes, waves, also) = (attributes.sum(), shaders.map(waves).collect(), second.map(GuestName::name));
        Ok(Measures { attributes, waves, written, has_slack, also, times })
    }
}
