//! What came of each pipeline on each guest, as a table or as JSON.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Skip;
use crate::Result;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    Failed,
    Skipped,
}

#[derive(Default, Serialize)]
pub struct Measures {
    /// How the waves of each module run.
    pub waves: Vec<&'static str>,
    /// How many vertex attributes the host fetches.
    pub attributes: usize,
    /// How many values the source changed in each output.
    pub written: BTreeMap<String, usize>,
    /// Whether they agree only within the freedom that Vulkan leaves a level of detail.
    pub has_slack: bool,
    /// A second guest that was compared too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub also: Option<String>,
    #[serde(flatten)]
    pub times: Option<Times>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Times {
    pub source_us: f64,
    pub translated_us: f64,
    pub speed: f64,
    pub source_compile_ms: f64,
    pub translated_compile_ms: f64,
    pub compile_ratio: f64,
}

#[derive(Serialize)]
pub struct Row {
    pub pipeline: String,
    pub guest: String,
    pub result: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(flatten)]
    pub measures: Measures,
}

/// The geometric means and the worst cases of one guest.
#[derive(Serialize)]
pub struct Summary {
    pub speed: f64,
    worst_speed: f64,
    compile_ratio: f64,
    worst_compile_ratio: f64,
}

#[derive(Default, Serialize)]
pub struct Report {
    pub device: Option<String>,
    pub results: Vec<Row>,
    pub summaries: BTreeMap<String, Summary>,
    passed: usize,
    pub failed: usize,
    skipped: usize,
}

pub const HEADER: &str = "| pipeline | guest | result | waves | source, µs | speed | source's compile, ms | compile time |\n\
                          | --- | --- | --- | --- | ---: | ---: | ---: | ---: |";

impl Row {
    pub fn new(pipeline: &str, guest: String, outcome: Result<Measures>) -> Self {
        let (result, reason) = match &outcome {
            Ok(_) => (Verdict::Passed, None),
            Err(error) => {
                (if error.is::<Skip>() { Verdict::Skipped } else { Verdict::Failed }, Some(error.to_string()))
            }
        };
        Self { pipeline: pipeline.into(), guest, result, reason, measures: outcome.unwrap_or_default() }
    }

    pub fn print(&self) {
        let Self { pipeline, guest, reason, measures, .. } = self;
        let reason = reason.as_deref().unwrap_or_default().trim().replace('\n', "; ");
        let also = measures.also.as_ref().map(|second| format!(", as did {second}")).unwrap_or_default();
        let slack = if measures.has_slack { ", within half a level" } else { "" };
        let result = match self.result {
            Verdict::Passed => format!("passed{also}{slack} | {}", measures.waves.join(", ")),
            Verdict::Failed => format!("FAILED: {reason}"),
            Verdict::Skipped => format!("skipped: {reason}"),
        };
        let times = measures.times.map(|Times { source_us, speed, source_compile_ms, compile_ratio, .. }| {
            format!(" {source_us:.0} | {speed:.2} | {source_compile_ms:.1} | {compile_ratio:.2} |")
        });
        println!("| {pipeline} | {guest} | {result} |{}", times.unwrap_or_default());
    }
}

pub fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}

impl Report {
    /// Works out the counts and the summaries.
    pub fn finish(&mut self) {
        let count = |verdict| self.results.iter().filter(|row| row.result == verdict).count();
        [self.passed, self.failed, self.skipped] = [Verdict::Passed, Verdict::Failed, Verdict::Skipped].map(count);
        let mut by_guest = BTreeMap::<_, Vec<_>>::new();
        for (row, times) in self.results.iter().filter_map(|row| Some((row, row.measures.times?))) {
            by_guest.entry(row.guest.clone()).or_default().push(times);
        }
        self.summaries.extend(by_guest.into_iter().map(|(guest, times)| {
            let (speeds, ratios) = (times.iter().map(|it| it.speed), times.iter().map(|it| it.compile_ratio));
            let summary = Summary {
                speed: geometric_mean(speeds.clone()),
                worst_speed: speeds.fold(f64::INFINITY, f64::min),
                compile_ratio: geometric_mean(ratios.clone()),
                worst_compile_ratio: ratios.fold(0.0, f64::max),
            };
            (guest, summary)
        }));
    }

    pub fn print_summaries(&self) {
        for (guest, Summary { speed, worst_speed, compile_ratio, worst_compile_ratio }) in &self.summaries {
            println!("| geometric mean | {guest} | | | | {speed:.2} | | {compile_ratio:.2} |");
            println!("| worst | {guest} | | | | {worst_speed:.2} | | {worst_compile_ratio:.2} |");
        }
    }

    pub fn tally(&self) -> String {
        format!("{} passed, {} failed, {} skipped", self.passed, self.failed, self.skipped)
    }

    /// The speed on each of two guests of the pipelines that were timed on both, and then their means.
    pub fn speeds(&self, guests: [&str; 2]) -> Vec<(&str, [f64; 2])> {
        let speed = |pipeline: &str, guest: &str| {
            Some(self.results.iter().find(|row| row.pipeline == pipeline && row.guest == guest)?.measures.times?.speed)
        };
        let names = self.results.iter().filter(|row| row.guest == guests[0]).map(|row| &*row.pipeline);
        let mut rows =
            Vec::from_iter(names.filter_map(|name| Some((name, [speed(name, guests[0])?, speed(name, guests[1])?]))));
        rows.push(("geometric mean", [0, 1].map(|guest| geometric_mean(rows.iter().map(|row| row.1[guest])))));
        rows
    }
}
