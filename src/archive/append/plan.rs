//! Chooses the steps that a batch takes, and the names and numbers that they get.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::holdings::Holdings;
use super::unfinished::Activity;
use crate::layouts::{Resumption, SavedSeries, SavedStep, StoredSeries};
use crate::series::StepRange;

/// Files go by their names.
#[derive(Default)]
pub struct Plan {
    /// Those of the steps to read, unless the archive has them.
    pub chosen: BTreeSet<String>,
    /// Those of the steps that are left for next time.
    pub unfinished: BTreeSet<String>,
    /// Those that are late for a step that the archive has.
    pub strays: Vec<String>,
    /// Those of static parts, and of the latest step of each series.
    pub lasting: BTreeSet<String>,
    /// Those that an earlier batch could store only byte for byte.
    pub settled: HashSet<String>,
    /// Those of the last step to read of each series, by its name in the archive.
    pub last_files: HashMap<String, Vec<String>>,
    pub steps: usize,
}

/// The steps that the archive has of one series.
#[derive(Default)]
struct Past {
    /// By number.
    times: BTreeMap<i64, Option<f64>>,
    instants: HashSet<u64>,
    last_files: usize,
    has_times_from_index: bool,
}

impl Past {
    fn of(series: &StoredSeries, holdings: &Holdings) -> Self {
        let tracks = series.tracks.iter().map(|&own| &holdings.tracks[own]);
        let steps = tracks.flat_map(|track| &track.steps);
        let times = BTreeMap::from_iter(steps.map(|step| (step.number, step.time)));
        Self {
            instants: times
                .values()
                .flatten()
                .map(|time| time.to_bits())
                .collect(),
            times,
            last_files: series.last_files,
            has_times_from_index: series
                .tracks
                .iter()
                .any(|&own| holdings.has_times_from_index(own)),
        }
    }

    fn is_untimed(&self) -> bool {
        !self.times.is_empty() && self.instants.is_empty()
    }

    /// A later number may have an earlier step's time, after a restart.
    fn has(&self, series: &SavedSeries, step: &SavedStep) -> bool {
        let is_later = self.times.range(step.number..).next().is_none();
        match step.time.filter(|_| !self.is_untimed()) {
            Some(time) => !is_later && self.instants.contains(&time.to_bits()),
            None => !series.is_counted && self.times.contains_key(&step.number),
        }
    }

    /// Where files give only times, steps are numbered by counting those that are there. Once the
    /// earlier ones are deleted, the `first` new one must be made to count on from the archive.
    fn shift_for(&self, first: &SavedStep) -> i64 {
        let Some((&last, &last_time)) = self.times.last_key_value() else {
            return 0;
        };
        let is_later = last_time.is_some() && first.time > last_time;
        let is_miscounted =
            self.times.contains_key(&first.number) || (is_later && first.number < last);
        if is_miscounted {
            last + 1 - first.number
        } else {
            0
        }
    }
}

fn count_numbers(name: &str) -> usize {
    let runs = name.split(|own: char| !own.is_ascii_digit());
    runs.filter(|run| !run.is_empty()).count()
}

pub struct Planner<'a> {
    pub holdings: &'a Holdings<'a>,
    pub activity: &'a Activity<'a>,
    pub range: StepRange,
    pub plan: Plan,
}

impl<'a> Planner<'a> {
    /// One for each of a layout's `saved` series.
    pub fn resumptions(&mut self, saved: &[SavedSeries]) -> Vec<Resumption> {
        let mut taken = HashSet::from_iter(saved.iter().map(|own| &*own.name));
        let mut resumptions = Vec::new();
        for series in saved {
            let stored = self.counterpart(series, &taken);
            taken.extend(stored.map(|own| &*own.name));
            let past = stored
                .map(|own| Past::of(own, self.holdings))
                .unwrap_or_default();
            let steps = self.steps_to_read(series, &past);
            let name = stored.map_or(&series.name, |own| &own.name).clone();
            if let Some(last) = steps.last() {
                let files = self.lacking(last);
                self.plan.last_files.insert(name.clone(), files);
            }
            resumptions.push(Resumption {
                name,
                numbers: steps.iter().map(|step| step.number).collect(),
                shift: steps.first().map_or(0, |first| past.shift_for(first)),
                is_untimed: past.is_untimed(),
            });
        }
        resumptions
    }

    /// Its namesake, or else a series of like files whose name no other has `taken`.
    fn counterpart(&self, series: &SavedSeries, taken: &HashSet<&str>) -> Option<&'a StoredSeries> {
        let all = || self.holdings.series.iter();
        let is_alike =
            |own: &&StoredSeries| own.pattern == series.pattern && !taken.contains(&*own.name);
        all()
            .find(|own| own.name == series.name)
            .or_else(|| all().find(is_alike))
    }

    fn note_settled(&mut self, step: &SavedStep) {
        for name in &step.files {
            let path = self.activity.inputs.root.path_of(name);
            if !self.plan.settled.contains(name) && self.holdings.has_attachment(name, &path) {
                self.plan.settled.insert(name.clone());
            }
        }
    }

    /// The files of a `step` that the archive lacks.
    fn lacking(&self, step: &SavedStep) -> Vec<String> {
        let mut files = step.files.clone();
        files.retain(|name| !self.holdings.has_result(name) && !self.plan.settled.contains(name));
        files
    }

    /// Whether the `last` step of a series is unlike the one `before` or the archive's last, or has
    /// nothing to be compared with.
    fn is_odd(
        series: &SavedSeries,
        last: &SavedStep,
        before: Option<&SavedStep>,
        past: &Past,
    ) -> bool {
        match before {
            Some(before) => last.files.len() != before.files.len(),
            None if !past.times.is_empty() => last.files.len() < past.last_files,
            // With two numbers in its name, it may be one piece of a step, or have a time there.
            None => {
                let numbers = last.files.iter().map(|name| count_numbers(name)).max();
                numbers > Some(usize::from(!series.has_open_ends))
            }
        }
    }

    /// Whether the solver seems to be at work on a `step`.
    fn is_unfinished(
        &self,
        series: &SavedSeries,
        step: &SavedStep,
        before: Option<&SavedStep>,
        past: &Past,
    ) -> bool {
        let is_last = series
            .steps
            .last()
            .is_some_and(|own| own.number == step.number);
        let is_doubtful =
            is_last && (series.ends_abruptly || Self::is_odd(series, step, before, past));
        // Its index is written after it.
        let is_time_usual = before.map_or(past.has_times_from_index, |own| own.time.is_some());
        let lacks_time = step.time.is_none() && is_time_usual;
        let files = self.lacking(step);
        let is_fresh = files.iter().any(|name| self.activity.is_fresh(name));
        let is_in_hand = files
            .iter()
            .any(|name| self.activity.is_being_written(name));
        is_in_hand || (is_fresh && (is_doubtful || lacks_time))
    }

    fn steps_to_read<'s>(&mut self, series: &'s SavedSeries, past: &Past) -> Vec<&'s SavedStep> {
        let mut chosen = Vec::new();
        let mut before = None;
        let mut latest = None;
        for step in &series.steps {
            self.note_settled(step);
            let files = self.lacking(step);
            let is_in_range = series.is_static || self.range.contains(step.number);
            let is_wanted = is_in_range && !files.is_empty();
            if is_wanted && self.is_unfinished(series, step, before, past) {
                self.plan.unfinished.extend(files);
                continue;
            }
            before = Some(step);
            if is_in_range || files.is_empty() {
                latest = Some(step);
            }
            if is_wanted && past.has(series, step) {
                self.plan.strays.extend(files);
            } else if is_wanted {
                self.plan.chosen.extend(files);
                self.plan.steps += 1;
                chosen.push(step);
            }
        }
        // The next batch is understood by it, and a solver may restart from it.
        let files = latest.into_iter().flat_map(|own| own.files.clone());
        self.plan.lasting.extend(files);
        chosen
    }
}
