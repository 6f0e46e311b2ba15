//! Standard output, and failures as JSON gives them.

use std::error::Error;
use std::io::{self, BufWriter, StdoutLock, Write};

use serde::Serialize;
use wavelift::{Cause, Site, job};

/// Standard output. A reader that leaves early, as `head` does, is no failure.
pub struct Output {
    writer: BufWriter<StdoutLock<'static>>,
    is_empty: bool,
    is_closed: bool,
}

impl Output {
    pub fn new() -> Self {
        Self { writer: BufWriter::new(io::stdout().lock()), is_empty: true, is_closed: false }
    }

    pub fn is_empty(&self) -> bool {
        self.is_empty
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    pub fn json(&mut self, document: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut *self, document)?;
        writeln!(self)
    }

    fn unless_closed<T>(&mut self, result: io::Result<T>, closed: T) -> io::Result<T> {
        self.is_closed |= result.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe);
        if self.is_closed { Ok(closed) } else { result }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.is_empty = false;
        let result = self.writer.write(bytes);
        self.unless_closed(result, bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let result = self.writer.flush();
        self.unless_closed(result, ())
    }
}

/// Why a command, or one job, failed.
#[derive(Serialize)]
pub struct Failure {
    /// The same for all failures of one kind.
    pub cause: String,
    pub message: String,
    pub site: Option<Site>,
}

impl Failure {
    pub fn new(error: &(dyn Error + 'static)) -> Self {
        let own = error.downcast_ref();
        let (cause, site) = match (own, own.and_then(job::Error::shader)) {
            (_, Some(error)) => (kind(error.cause()), error.site().cloned()),
            (Some(job::Error::Unreadable(_) | job::Error::Invalid { .. }), _) => {
                ("the job cannot be loaded".into(), None)
            }
            _ => (error.to_string(), None),
        };
        Self { cause, message: error.to_string(), site }
    }
}

/// The cause's text, without the numbers that belong to one shader.
fn kind(cause: &Cause) -> String {
    let is_number = |word: &str| word.starts_with("0x") || word.parse::<u64>().is_ok();
    match cause {
        Cause::Refused(reason) => (*reason).into(),
        Cause::InvalidInstruction { .. } => "a word is not a valid instruction".into(),
        Cause::Limit { .. } => cause.to_string(),
        _ => {
            let general = |word: &str| {
                let bare = word.trim_matches(|character: char| character.is_ascii_punctuation());
                if is_number(bare) { word.replace(bare, "N") } else { word.into() }
            };
            Vec::from_iter(cause.to_string().split(' ').map(general)).join(" ")
        }
    }
}
