//! Decodes runs in rounds, each after the runs that its guide reads.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use rayon::prelude::*;

use super::sources::{Decoded, Sources};
use super::stored::Address;
use super::windows::{Decoder, Job, Keep};
use crate::archive::runs::map_runs;
use crate::error::Result;
use crate::format::RunId;
use crate::kept::{self, Kept, Tiling};

/// A run with this many blocks, and one for each thread, is best left all the cores.
const MANY_BLOCKS: usize = 8;
/// No more start in one round, so that memory does not grow with their number.
const RUNS_PER_THREAD: usize = 4;

/// All that is wanted of one run.
struct Task {
    /// The caller's job for it, if there is one.
    job: Option<usize>,
    addresses: BTreeSet<Address>,
    /// None if all are wanted.
    nodes: Option<Vec<u32>>,
    /// The tasks that it still waits for, and those that still need it.
    sources: BTreeSet<RunId>,
    readers: BTreeSet<RunId>,
}

impl Task {
    fn new() -> Self {
        Self {
            job: None,
            addresses: BTreeSet::new(),
            nodes: Some(Vec::new()),
            sources: BTreeSet::new(),
            readers: BTreeSet::new(),
        }
    }

    fn want_nodes(&mut self, nodes: Option<&[u32]>) {
        match (&mut self.nodes, nodes) {
            (Some(own), Some(nodes)) => own.extend(nodes),
            _ => self.nodes = None,
        }
    }
}

/// A task as it is carried out.
struct Turn<'a> {
    job: Job<'a>,
    /// None for all.
    blocks: Option<Vec<usize>>,
}

struct Schedule<'a> {
    decoder: Decoder<'a>,
    jobs: &'a [Job<'a>],
    tasks: HashMap<RunId, Task>,
    /// The arrays that guides are still to read.
    shelf: Decoded,
    /// The memory that each run on it takes, beyond what its job holds anyway.
    shelved_bytes: HashMap<RunId, usize>,
}

impl<'a> Schedule<'a> {
    fn new(decoder: Decoder<'a>, jobs: &'a [Job], shelf: Decoded) -> Self {
        let mut schedule = Self {
            decoder,
            jobs,
            tasks: HashMap::new(),
            shelf,
            shelved_bytes: HashMap::new(),
        };
        for (index, job) in jobs.iter().enumerate() {
            let mut task = Task::new();
            task.job = Some(index);
            task.addresses.extend(job.addresses());
            task.want_nodes(job.keep.nodes());
            schedule.tasks.insert(job.run, task);
        }
        // The deepest first, so that each knows all that is wanted of it by its turn.
        let with_depth = |run: RunId| Some((*decoder.stored.depths.get(&run)?, run));
        let mut guided = BTreeSet::from_iter(jobs.iter().filter_map(|job| with_depth(job.run)));
        while let Some((_, run)) = guided.pop_last() {
            schedule.add_sources_of(run);
            let sources = schedule.tasks[&run].sources.iter();
            guided.extend(sources.filter_map(|&source| with_depth(source)));
        }
        schedule
    }

    /// The blocks that have the task's nodes, or None for all. Decoding will report any failure.
    fn blocks_of(&self, id: RunId) -> Option<Vec<usize>> {
        let nodes = self.tasks[&id].nodes.as_ref()?;
        let bounded = self.decoder.stored.manifest.run(id).bounded()?;
        let segment = self.decoder.segment(id, bounded).ok()?;
        let tiling = Tiling::new(segment.blocks.clone());
        let exists = |&node: &u32| (node as usize) < segment.nodes();
        let nodes = Vec::from_iter(nodes.iter().copied().filter(exists));
        Some(tiling.transfers(&nodes).into_keys().collect())
    }

    /// For each input of the run's formula, the nodes that the task's blocks read, or None for all.
    fn support_of(&self, id: RunId) -> Option<Vec<Vec<u32>>> {
        let manifest = &self.decoder.stored.manifest;
        let run = manifest.run(id);
        let has_blocks = |&source: &RunId| manifest.run(source).blocks() > 1;
        if !run.sources().iter().any(has_blocks) {
            return None;
        }
        let blocks = self.blocks_of(id)?;
        let segment = self.decoder.segment(id, run.bounded()?).ok()?;
        let nodes = blocks.iter().flat_map(|&block| &segment.blocks[block]);
        let rows = segment.formula()?.rows(&Vec::from_iter(nodes.copied()));
        Some(rows.iter().flat_map(|rows| rows.support.clone()).collect())
    }

    fn add_sources_of(&mut self, id: RunId) {
        let stored = self.decoder.stored;
        let run = stored.manifest.run(id);
        let Some(formula) = run.formula() else {
            return;
        };
        let windows = self.tasks[&id].addresses.iter().map(|at| at.window);
        let windows = BTreeSet::from_iter(windows);
        let sources = Sources::new(stored, formula, run.sources());
        let read = sources.read_by(&run.array_steps(), &run.windows, windows.iter().copied());
        let support = self.support_of(id);
        for (input, mut addresses) in read.into_iter().enumerate() {
            addresses.retain(|address| !self.shelf.contains_key(address));
            let addresses = Vec::from_iter(addresses);
            for addresses in addresses.chunk_by(|a, b| a.run == b.run) {
                let run = addresses[0].run;
                let source = self.tasks.entry(run).or_insert_with(Task::new);
                source.addresses.extend(addresses);
                source.want_nodes(support.as_ref().map(|support| &support[input][..]));
                source.readers.insert(id);
                self.task(id).sources.insert(run);
            }
        }
    }

    fn task(&mut self, id: RunId) -> &mut Task {
        self.tasks.entry(id).or_insert_with(Task::new)
    }

    fn job_of(&self, id: RunId) -> Option<&'a Job<'a>> {
        self.tasks[&id].job.map(|index| &self.jobs[index])
    }

    /// Callers have planned the whole windows of their own jobs.
    fn plan_progress(&self, id: RunId, blocks: Option<&Vec<usize>>) {
        let stored = self.decoder.stored;
        let all = stored.manifest.run(id).blocks();
        let windows = self.tasks[&id].addresses.iter().map(|at| at.window);
        let units = BTreeSet::from_iter(windows).len() * blocks.map_or(all, Vec::len);
        let job = self.job_of(id).filter(|job| job.keep.nodes().is_none());
        let planned = job.map_or(0, |job| job.wanted.len() * all);
        stored.progress.plan_units(stored, id, units - planned);
    }

    /// Where a source's arrays go, or None if they had better wait for room.
    fn shelve(&mut self, id: RunId, may_wait: bool) -> Option<Keep<'a>> {
        let stored = self.decoder.stored;
        let held_anyway = match self.job_of(id) {
            Some(job) if matches!(job.keep, Keep::OnDisk(_)) => return Some(job.keep),
            Some(job) if matches!(job.keep, Keep::InMemory) => job.addresses().count(),
            _ => 0,
        };
        let arrays = self.tasks[&id].addresses.len() - held_anyway;
        let bytes = arrays.saturating_mul(stored.field(id.field).step_bytes());
        let mut room = stored.budget.sources;
        if self.decoder.is_one_pass {
            room += stored.budget.values;
        }
        let fits = bytes <= room.saturating_sub(self.shelved_bytes.values().sum());
        match &self.decoder.store.scratch {
            _ if !fits && may_wait => None,
            Some(folder) if !fits => Some(Keep::OnDisk(folder)),
            _ => {
                self.shelved_bytes.insert(id, bytes.min(room));
                Some(Keep::InMemory)
            }
        }
    }

    fn turn(&mut self, id: RunId, may_wait: bool) -> Option<Turn<'a>> {
        let keep = match self.job_of(id) {
            Some(job) if self.tasks[&id].readers.is_empty() => job.keep,
            _ => self.shelve(id, may_wait)?,
        };
        let blocks = self.blocks_of(id);
        self.plan_progress(id, blocks.as_ref());
        let job = Job::new(id, self.tasks[&id].addresses.iter().copied(), keep);
        Some(Turn { job, blocks })
    }

    /// Side by side, unless one of them keeps every core busy. Then each would only add its
    /// segment and layouts to the memory in use.
    fn decode(&self, turns: &[Turn]) -> Vec<Decoded> {
        let manifest = &self.decoder.stored.manifest;
        let many = MANY_BLOCKS.max(rayon::current_num_threads());
        let is_large = |turn: &Turn| manifest.run(turn.job.run).blocks() >= many;
        let decode = |turn: &Turn| {
            let blocks = turn.blocks.as_deref();
            self.decoder.decode(&turn.job, blocks, &self.shelf)
        };
        if turns.iter().any(is_large) {
            turns.iter().map(decode).collect()
        } else {
            map_runs(turns, manifest.model, decode)
        }
    }

    /// Puts a run's arrays on the shelf, and takes off what only it needed. Returns the runs that
    /// are now ready.
    fn finish(&mut self, id: RunId, decoded: &Decoded) -> Vec<RunId> {
        for &source in self.decoder.stored.manifest.run(id).sources() {
            let Some(task) = self.tasks.get_mut(&source) else {
                continue;
            };
            if task.readers.remove(&id) && task.readers.is_empty() {
                for address in &task.addresses {
                    self.shelf.remove(address);
                }
                self.shelved_bytes.remove(&source);
            }
        }
        let mut readers = Vec::from_iter(self.tasks[&id].readers.iter().copied());
        if !readers.is_empty() {
            self.shelf.extend(decoded.clone());
        }
        readers.retain(|&reader| {
            let sources = &mut self.task(reader).sources;
            sources.remove(&id);
            sources.is_empty()
        });
        readers
    }

    fn run(mut self) -> Vec<Decoded> {
        let manifest = &self.decoder.stored.manifest;
        // Step by step, so that sources leave the shelf soon, and the fields of one coordinate
        // network come together.
        let in_order = |id: RunId| (manifest.run(id).steps[0], id);
        let free = self
            .tasks
            .iter()
            .filter(|(_, task)| task.sources.is_empty());
        let mut ready = BTreeSet::from_iter(free.map(|(&id, _)| in_order(id)));
        let mut answers = vec![Decoded::new(); self.jobs.len()];
        while !ready.is_empty() {
            let mut turns = Vec::new();
            while turns.len() < RUNS_PER_THREAD * rayon::current_num_threads()
                && let Some(&(_, id)) = ready.first()
                && let Some(turn) = self.turn(id, !turns.is_empty())
            {
                ready.pop_first();
                turns.push(turn);
            }
            for (turn, decoded) in turns.iter().zip(self.decode(&turns)) {
                let id = turn.job.run;
                let is_source = !self.tasks[&id].readers.is_empty();
                ready.extend(self.finish(id, &decoded).into_iter().map(in_order));
                match self.tasks[&id].job {
                    Some(job) if is_source => answers[job] = answer(&self.jobs[job], &decoded),
                    Some(job) => answers[job] = decoded,
                    None => {}
                }
            }
        }
        answers
    }
}

/// What a `job` wants of whole arrays that were decoded for others too.
fn answer(job: &Job, decoded: &Decoded) -> Decoded {
    let reduced = |kept: Kept| -> Result<Kept> {
        let nodes = match job.keep {
            Keep::InMemory | Keep::OnDisk(_) => return Ok(kept),
            Keep::Nothing => return Ok(Kept::Held(Arc::new(kept.like().gather(&[])))),
            Keep::AtNodes(nodes) => nodes,
        };
        let tuples = kept::gather([&kept], nodes)?.swap_remove(0);
        Ok(Kept::Held(Arc::new(tuples)))
    };
    let addresses = Vec::from_iter(job.addresses()).into_par_iter();
    let answer = |address: Address| (address, decoded[&address].clone().and_then(reduced));
    addresses.map(answer).collect::<BTreeMap<_, _>>()
}

impl Decoder<'_> {
    /// Decodes and checks what each of the `jobs` wants. No two are for one run.
    pub fn decode_all(self, jobs: &[Job]) -> Vec<Decoded> {
        self.decode_beside(jobs, Decoded::new())
    }

    /// The same, where guides can read some whole arrays that are at hand.
    pub fn decode_beside(self, jobs: &[Job], at_hand: Decoded) -> Vec<Decoded> {
        Schedule::new(self, jobs, at_hand).run()
    }
}
