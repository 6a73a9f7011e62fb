//! Reads lanes that share files or a mesh, as one case.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;

use super::claims::Claims;
use super::dataset::{Container, Storage};
use super::lane::{Lane, Moment};
use super::loader::{Link, Loader};
use crate::disk::Root;
use crate::error::{Context, ErrorKind, Result};
use crate::layouts::reading::Origin;
use crate::layouts::templates::{CaseReader, Content, NewFile, Recorder, Slot, series_name};
use crate::series::{Array, FieldKey, Mesh, Step};

/// A field that stays exact is worth a warning from this size on.
const NOTABLE_VALUES: usize = 256;

/// Lanes with the same steps and, it seems, the same mesh. They make one series wherever that is so.
pub struct Party {
    pub series: String,
    /// The first has all the steps.
    pub lanes: Vec<Lane>,
}

pub struct Bundle {
    root: Root,
    name: String,
    parties: Vec<Party>,
    /// By name, with the steps that need each.
    containers: BTreeMap<String, (Arc<Container>, BTreeSet<i64>)>,
}

/// What a party has at one step.
struct Gathering<'g, 'r> {
    series: &'g str,
    steps: Vec<Step>,
    is_wanted: bool,
    claims: &'g mut Claims,
    recorder: &'g mut Recorder<'r>,
}

impl Gathering<'_, '_> {
    /// The index of the step on `mesh`. A new one's series ends in `label`, unless it is the first.
    fn step_on(&mut self, mesh: Arc<Mesh>, label: &str, moment: &Moment) -> usize {
        let is_on = |step: &Step| Arc::ptr_eq(&step.mesh, &mesh) || step.mesh == mesh;
        self.steps.iter().position(is_on).unwrap_or_else(|| {
            let mut series = self.series.to_owned();
            while self.steps.iter().any(|step| step.series == series) {
                series = format!("{series}#{}", series_name("", label));
            }
            self.steps
                .push(Step::new(moment.number, moment.time, mesh).in_series(&series));
            self.steps.len() - 1
        })
    }

    fn claim(&mut self, step: usize, link: Link) -> Result<()> {
        let step = &self.steps[step];
        let Some(dataset) = link.item.dataset() else {
            return Ok(());
        };
        let is_mesh = link.content.key().is_none();
        if let Storage::Other(reason) = &dataset.storage {
            if !is_mesh && dataset.scalar.is_float() && link.item.count() >= NOTABLE_VALUES {
                let path = dataset.container.path.display();
                self.recorder.warn(format!(
                    "{path}: datasets with {reason} are stored byte for byte"
                ));
            }
            return Ok(());
        }
        let slot = Slot {
            series: self.recorder.series(&step.series),
            content: link.content,
            places: link.places,
            spelling: dataset.spelling(),
        };
        let is_faithful = link.values.is_none_or(|values| slot.gives(step, &values));
        let part = is_faithful.then(|| self.recorder.values(&slot, step.number));
        self.claims.add(&link.item, part.transpose()?, is_mesh);
        Ok(())
    }

    fn add(&mut self, lane: &Lane, moment: &Moment, loader: &mut Loader) -> Result<()> {
        moment
            .datasets()
            .for_each(|dataset| self.claims.note(dataset));
        let (mesh, links) = loader.mesh(moment)?;
        let own_step = self.step_on(mesh, &lane.label, moment);
        for link in links {
            self.claim(own_step, link)?;
        }
        for field in loader.fields(moment, self.is_wanted) {
            let mut field = match field {
                Err(cause) if cause.kind() == ErrorKind::Input => {
                    self.recorder.warn(format!(
                        "{}: {cause}; it is stored byte for byte",
                        moment.origin.display()
                    ));
                    continue;
                }
                field => field?,
            };
            let step = field
                .mesh
                .take()
                .map_or(own_step, |mesh| self.step_on(mesh, &field.key.name, moment));
            let arrays = &mut self.steps[step].arrays;
            let is_namesake = |(own, _): &&(FieldKey, _)| {
                FieldKey {
                    copy: 0,
                    ..own.clone()
                } == field.key
            };
            field.key.copy = arrays.iter().filter(is_namesake).count() as u32;
            // A step that is not wanted only has to know its keys.
            let array = field
                .array
                .unwrap_or_else(|| Array::zeros(field.key.scalar, field.key.components, 0));
            arrays.push((field.key.clone(), Arc::new(array)));
            for link in field.links {
                self.claim(
                    step,
                    Link {
                        content: Content::Field(field.key.clone()),
                        ..link
                    },
                )?;
            }
        }
        Ok(())
    }
}

impl Party {
    fn read(&self, claims: &mut Claims, recorder: &mut Recorder) -> Result<()> {
        let mut loaders = Vec::from_iter(self.lanes.iter().map(|_| Loader::default()));
        let mut rests =
            Vec::from_iter(self.lanes.iter().map(|lane| lane.moments.iter().peekable()));
        let leader = &self.lanes[0].moments;
        let origin = Origin {
            last: leader.last().map(|moment| moment.number),
            ..Origin::default()
        };
        for number in leader.iter().map(|moment| moment.number) {
            let is_wanted = recorder.task.numbers.contains(&number);
            let mut gathering = Gathering {
                series: &self.series,
                steps: Vec::new(),
                is_wanted,
                claims,
                recorder,
            };
            for (lane, rest, loader) in itertools::izip!(&self.lanes, &mut rests, &mut loaders) {
                if let Some(moment) = rest.next_if(|moment| moment.number == number) {
                    gathering
                        .add(lane, moment, loader)
                        .in_file(&moment.origin)?;
                }
            }
            let steps = gathering.steps;
            if is_wanted {
                recorder.push(steps.into_iter().map(|step| (origin, step)).collect())?;
            }
        }
        Ok(())
    }
}

impl Bundle {
    pub fn new(root: &Root, parties: Vec<Party>) -> Self {
        let mut containers = BTreeMap::<_, (_, BTreeSet<_>)>::new();
        for moment in parties
            .iter()
            .flat_map(|party| &party.lanes)
            .flat_map(|lane| &lane.moments)
        {
            for container in moment
                .datasets()
                .map(|dataset| &dataset.container)
                .unique_by(|own| &own.path)
            {
                let entry = containers.entry(root.name_of(&container.path));
                let (_, numbers) = entry.or_insert_with(|| (container.clone(), BTreeSet::new()));
                numbers.insert(moment.number);
            }
        }
        Self {
            root: root.clone(),
            name: root.name_of(&parties[0].lanes[0].moments[0].origin),
            parties,
            containers,
        }
    }

    fn lanes(&self) -> impl Iterator<Item = &Lane> {
        self.parties.iter().flat_map(|party| &party.lanes)
    }
}

impl CaseReader for Bundle {
    fn name(&self) -> &str {
        &self.name
    }

    fn series(&self) -> String {
        self.parties[0].series.clone()
    }

    fn numbers(&self) -> Vec<i64> {
        let moments = self.lanes().flat_map(|lane| &lane.moments);
        moments
            .map(|moment| moment.number)
            .sorted()
            .dedup()
            .collect()
    }

    fn times(&self) -> BTreeMap<i64, f64> {
        let moments = self.lanes().flat_map(|lane| &lane.moments);
        let timed = moments.filter_map(|own| Some((own.number, own.time?)));
        timed.collect()
    }

    fn companions(&self) -> Vec<String> {
        let moments = self
            .lanes()
            .filter(|lane| lane.has_index)
            .flat_map(|lane| &lane.moments);
        let indexes = moments.map(|moment| &moment.origin).unique();
        indexes.map(|path| self.root.name_of(path)).collect()
    }

    fn results(&self, wanted: &BTreeSet<i64>) -> BTreeSet<String> {
        let is_needed = |numbers: &BTreeSet<i64>| !numbers.is_disjoint(wanted);
        let needed = self
            .containers
            .iter()
            .filter(|(_, (_, numbers))| is_needed(numbers));
        needed.map(|(name, _)| name.clone()).collect()
    }

    fn field_names(&self) -> BTreeSet<String> {
        self.lanes().flat_map(Lane::field_names).collect()
    }

    /// Every step is gone through, so that each part of a run makes the same templates.
    fn read(&self, recorder: &mut Recorder) -> Result<()> {
        let mut claims = Claims::default();
        for party in &self.parties {
            party.read(&mut claims, recorder)?;
        }
        for name in self.results(&recorder.task.numbers) {
            let (container, numbers) = &self.containers[&name];
            let (parts, datasets) = claims.template(container, recorder)?;
            let number = numbers.iter().copied().exactly_one().ok();
            recorder.add_file(NewFile {
                datasets,
                ..NewFile::plain(&name, number, parts, &container.stamp)
            });
        }
        Ok(())
    }
}
