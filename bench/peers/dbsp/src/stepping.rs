//! Runs a circuit: one transaction for each step of the input.

use std::{
    fs::File,
    io::{Write, stdout},
    mem::ManuallyDrop,
    os::fd::AsFd,
    sync::{
        Mutex,
        mpsc::{channel, sync_channel},
    },
    thread::{self, Scope},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use dbsp::{RootCircuit, Runtime, circuit::CircuitConfig};
use serde::Serialize;

use crate::{
    Job,
    changes::{self, Lines, Tables},
    deltas::View,
};

#[derive(Serialize)]
pub struct Figures {
    /// Elapsed time from text to typed rows, summed over the threads that parse.
    parse_seconds: f64,
    #[serde(flatten)]
    latency: Option<Percentiles>,
}

#[derive(Serialize)]
struct Percentiles {
    p50_us: f64,
    p99_us: f64,
    p999_us: f64,
}

impl Percentiles {
    fn of(mut samples: Vec<Duration>) -> Result<Self> {
        ensure!(!samples.is_empty(), "no steps to time");
        samples.sort_unstable();
        let micros =
            |per_mille: usize| samples[samples.len() * per_mille / 1000].as_nanos() as f64 / 1e3;
        Ok(Self {
            p50_us: micros(500),
            p99_us: micros(990),
            p999_us: micros(999),
        })
    }
}

/// Maintains the view that `build` adds to a circuit.
/// The circuit is never dropped: the process is about to end, and freeing its state takes time.
pub fn run<T: Tables, V: View>(job: &Job, build: fn(&RootCircuit) -> (T, V)) -> Result<Figures> {
    let config =
        CircuitConfig::with_workers(job.workers.get()).with_allow_input_during_commit(false);
    let job = job.clone();
    if job.workers.get() > 1 {
        let (circuit, handles) = Runtime::init_circuit(config, move |root| Ok(build(root)))?;
        let mut circuit = ManuallyDrop::new(circuit);
        let mut transact = || Ok(circuit.transaction()?);
        let stepper = Stepper::new(job, handles)?;
        let steps_taken = stepper.run_overlapped(&mut transact)?;
        return stepper.finish(steps_taken, &mut transact);
    }
    // A lone worker does everything on its own thread, so no step waits for a thread to wake.
    let work = move || {
        let (circuit, handles) = RootCircuit::build(|root| Ok(build(root)))?;
        let circuit = ManuallyDrop::new(circuit);
        let mut transact = || Ok(circuit.transaction()?);
        let stepper = Stepper::new(job, handles)?;
        let steps_taken = stepper.run_in_turn(&mut transact)?;
        stepper.finish(steps_taken, &mut transact)
    };
    let (sender, outcome) = channel();
    let _runtime = ManuallyDrop::new(Runtime::run(config, move |_| drop(sender.send(work())))?);
    outcome.recv()?
}

type Transact<'a> = dyn FnMut() -> Result<()> + 'a;

struct Stepper<T, V> {
    job: Job,
    tables: T,
    view: V,
    /// Stdout without its line buffer: a step's deltas go out in one write.
    out: File,
    parse_time: Mutex<Duration>,
}

impl<T: Tables, V: View> Stepper<T, V> {
    fn new(job: Job, (tables, view): (T, V)) -> Result<Self> {
        Ok(Self {
            job,
            tables,
            view,
            out: stdout().as_fd().try_clone_to_owned()?.into(),
            parse_time: Mutex::default(),
        })
    }

    /// Parses, applies and writes each step before the next. Returns the number of steps.
    fn run_in_turn(&self, transact: &mut Transact) -> Result<usize> {
        let (mut step, mut text) = (0, Vec::new());
        for lines in changes::read(&self.job.changes, self.job.batch.get())? {
            step += 1;
            let changes = self.parse(step, lines?)?;
            self.encode(step, &self.apply(changes, transact)?, &mut text);
            (&self.out).write_all(&text)?;
            text.clear();
        }
        Ok(step)
    }

    /// The same, while other threads parse later steps and encode earlier ones.
    fn run_overlapped(&self, transact: &mut (impl FnMut() -> Result<()> + Send)) -> Result<usize> {
        let threads = self.job.workers.get();
        let lines = changes::read(&self.job.changes, self.job.batch.get())?;
        thread::scope(|scope| {
            let parse = |step, lines| self.parse(step, lines);
            let deltas = map_steps(scope, threads, lines, parse)
                .map(|changes| self.apply(changes?, transact));
            let encode = |step, deltas| {
                let mut text = Vec::new();
                self.encode(step, &deltas, &mut text);
                Ok(text)
            };
            map_steps(scope, threads, deltas, encode).try_fold(0, |steps, text| {
                (&self.out).write_all(&text?)?;
                Ok(steps + 1)
            })
        })
    }

    /// Times the changes of `--steps`, if any, and gathers the figures.
    fn finish(&self, steps_taken: usize, transact: &mut Transact) -> Result<Figures> {
        let mut latency = None;
        if let Some(path) = &self.job.steps {
            let steps = (steps_taken + 1..)
                .zip(changes::read(path, 1)?)
                .map(|(step, line)| Ok((step, self.parse(step, line?)?)))
                .collect::<Result<Vec<_>>>()?;
            let (mut samples, mut text) = (Vec::new(), Vec::new());
            for (step, change) in steps {
                let start = Instant::now();
                let deltas = self.apply(change, transact)?;
                samples.push(start.elapsed());
                self.encode(step, &deltas, &mut text);
            }
            (&self.out).write_all(&text)?;
            latency = Some(Percentiles::of(samples)?);
        }
        Ok(Figures {
            parse_seconds: self.parse_time.lock().unwrap().as_secs_f64(),
            latency,
        })
    }

    fn parse(&self, step: usize, lines: Lines) -> Result<T::Changes> {
        let start = Instant::now();
        let changes = self.tables.parse(&lines);
        *self.parse_time.lock().unwrap() += start.elapsed();
        changes.with_context(|| format!("bad input in step {step}"))
    }

    fn apply(&self, changes: T::Changes, transact: &mut Transact) -> Result<V::Deltas> {
        self.tables.feed(changes);
        transact()?;
        Ok(self.view.take())
    }

    fn encode(&self, step: usize, deltas: &V::Deltas, text: &mut Vec<u8>) {
        let head = format!(r#"{{"step":{step},"view":"{}","op":""#, self.job.view);
        self.view.encode(deltas, &head, text);
    }
}

/// Maps each step, with its number, on one of `threads` threads. Results keep their order, and
/// only a few steps are in flight. Dropping the results stops the threads.
fn map_steps<'scope, In: Send + 'scope, Out: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    threads: usize,
    steps: impl Iterator<Item = Result<In>> + Send + 'scope,
    map: impl Fn(usize, In) -> Result<Out> + Copy + Send + 'scope,
) -> impl Iterator<Item = Result<Out>> + Send + 'scope {
    let (inboxes, outboxes): (Vec<_>, Vec<_>) = (0..threads)
        .map(|_| {
            let (inbox, work) = sync_channel::<(usize, Result<In>)>(0);
            let (done, outbox) = sync_channel(1);
            scope.spawn(move || {
                work.iter().try_for_each(|(step, input)| {
                    done.send(input.and_then(|input| map(step, input))).ok()
                })
            });
            (inbox, outbox)
        })
        .unzip();
    scope.spawn(move || {
        let mut turns = (1..).zip(steps).zip(inboxes.iter().cycle());
        turns.try_for_each(|(step, inbox)| inbox.send(step).ok())
    });
    (0..).map_while(move |turn| outboxes[turn % threads].recv().ok())
}
