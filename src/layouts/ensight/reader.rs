//! Reads the steps of one case in turn.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;

use super::case_file::{CaseFile, Occurrence, Variable};
use super::faces::NamedFaces;
use super::geometry::{Geometry, Part, dialect_of};
use super::scanner::{Dialect, List};
use super::sections::{Section, Sections};
use super::variable;
use crate::disk::{Input, Root};
use crate::error::{Context, ErrorKind, Result};
use crate::layouts::reading::Origin;
use crate::layouts::templates::{CaseReader, Content, Cut, Recorder, Slot, series_name};
use crate::series::{FieldKey, Places, Step};

/// What is saved at one time. It goes by indices into the case file.
pub struct Moment {
    pub number: i64,
    pub time: Option<f64>,
    pub geometry: usize,
    /// Each with its occurrence.
    pub variables: Vec<(usize, usize)>,
}

pub struct Case {
    pub root: Root,
    /// What the names of its series start with.
    pub folder: String,
    /// Its case file, and any others that say the same.
    pub indexes: Vec<String>,
    /// With the files' names from the root.
    pub file: CaseFile,
    pub moments: Vec<Moment>,
    /// The geometry files that another case keeps.
    pub foreign: BTreeSet<String>,
}

type Cuts = Vec<(Range<usize>, Cut)>;

/// What the parts have at one moment.
struct Gathering<'g, 'r> {
    /// One for each part.
    steps: Vec<Step>,
    /// The fewest that any list will be printed with.
    digits: Option<usize>,
    recorder: &'g mut Recorder<'r>,
}

impl Gathering<'_, '_> {
    /// Puts a slot in the place of a `list` if that gives its values, and a mesh's bytes too.
    fn cut(
        &mut self,
        part: usize,
        content: Content,
        places: Places,
        list: &List,
        bytes: &[u8],
    ) -> Result<(Range<usize>, Cut)> {
        let step = &self.steps[part];
        let Some(spelling) = list.spelling.clone() else {
            return Ok((list.bytes.clone(), Cut::Literal { width: 1 }));
        };
        let slot = Slot {
            series: self.recorder.series(&step.series),
            content,
            places,
            spelling,
        };
        let is_faithful = !list.values.is_empty()
            && slot.gives(step, &list.values)
            && (slot.content.key().is_some()
                || slot
                    .spelling
                    .spells(&list.values, &bytes[list.bytes.clone()]));
        if !is_faithful {
            return Ok((
                list.bytes.clone(),
                Cut::Literal {
                    width: slot.spelling.width(),
                },
            ));
        }
        self.digits = self.digits.into_iter().chain(slot.spelling.digits()).min();
        Ok((
            list.bytes.clone(),
            Cut::Part(self.recorder.values(&slot, step.number)?),
        ))
    }

    fn geometry_cuts(&mut self, geometry: &Geometry, bytes: &[u8]) -> Result<Cuts> {
        let mut cuts = Cuts::new();
        for (index, part) in geometry.parts.iter().enumerate() {
            for (axis, list) in part.coordinates.iter().enumerate() {
                let places = Places::column(axis, 3, 0..list.values.len());
                cuts.push(self.cut(index, Content::Points, places, list, bytes)?);
            }
            let name = if part.mesh.topology().is_unstructured() {
                "Cells/connectivity"
            } else {
                "Polys/connectivity"
            };
            for (start, list) in &part.connectivity {
                let places = Places::range(*start..start + list.values.len());
                cuts.push(self.cut(index, Content::list(name, 1), places, list, bytes)?);
            }
        }
        Ok(cuts)
    }

    fn variable_cuts(
        &mut self,
        variable: &Variable,
        parts: Vec<variable::PartValues>,
        section: &Section,
    ) -> Result<Cuts> {
        let mut cuts = Cuts::new();
        for values in parts {
            let Some(array) = values.array else {
                if values.lists.iter().any(|(_, list)| !list.values.is_empty()) {
                    let series = &self.steps[values.part].series;
                    self.recorder.warn(format!(
                        "{series}: {} is undefined in places, so it is stored byte for byte there",
                        variable.name
                    ));
                }
                continue;
            };
            let arrays = &mut self.steps[values.part].arrays;
            let mut key = FieldKey::new(&variable.name, variable.place, &array);
            while arrays.iter().any(|(own, _)| *own == key) {
                key.copy += 1;
            }
            arrays.push((key.clone(), Arc::new(array)));
            for (places, list) in values.lists {
                cuts.push(self.cut(
                    values.part,
                    Content::Field(key.clone()),
                    places,
                    &list,
                    &section.bytes,
                )?);
            }
        }
        Ok(cuts)
    }

    fn push(self) -> Result<()> {
        let origin = Origin {
            digits: self.digits,
            ..self.recorder.origin()
        };
        let mut steps = self.steps;
        steps.sort_by_key(|step| step.mesh.topology().is_unstructured());
        let last = steps.len().saturating_sub(1);
        let with_origin = |(index, step)| {
            (
                Origin {
                    is_patch: index < last,
                    ..origin
                },
                step,
            )
        };
        self.recorder
            .push(steps.into_iter().enumerate().map(with_origin).collect())
    }
}

/// A reading of a case that is under way.
struct Reading<'a> {
    case: &'a Case,
    sections: Sections<'a>,
    dialect: Dialect,
    /// Where only the points change, the parts that have the cells.
    with_cells: Vec<Part>,
}

impl Reading<'_> {
    fn geometry(&mut self, index: usize) -> Result<(Geometry, Section)> {
        let Occurrence { file, section, .. } = &self.case.file.geometry[index];
        let section = self.sections.read(file, *section, self.dialect.is_binary)?;
        let geometry = Geometry::parse(&section.bytes, self.dialect, &self.with_cells);
        Ok((geometry.in_file(&self.case.root.path_of(file))?, section))
    }

    /// A file of one step that cannot be read spoils no other.
    fn add_variable(
        &mut self,
        moment: &Moment,
        (variable, occurrence): (&Variable, &Occurrence),
        geometry: &Geometry,
        gathering: &mut Gathering,
    ) -> Result<()> {
        let section =
            self.sections
                .read(&occurrence.file, occurrence.section, self.dialect.is_binary)?;
        let parts = variable::parse(&section.bytes, variable, geometry);
        match parts.in_file(&self.case.root.path_of(&section.name)) {
            Ok(parts) => {
                let cuts = gathering.variable_cuts(variable, parts, &section)?;
                let parts = gathering.recorder.cut(&section.bytes, cuts)?;
                self.sections
                    .record(&section, parts, Some(moment.number), gathering.recorder);
            }
            Err(cause) if cause.kind() == ErrorKind::Input && occurrence.section.is_none() => {
                gathering.recorder.give_up_on(&[section.name], cause);
            }
            Err(cause) => return Err(cause),
        }
        Ok(())
    }
}

impl Case {
    fn variables_at(&self, moment: &Moment) -> impl Iterator<Item = (&Variable, &Occurrence)> {
        moment.variables.iter().map(|&(variable, index)| {
            let variable = &self.file.variables[variable];
            (variable, &variable.occurrences[index])
        })
    }

    fn steps_of(&self, geometry: &Geometry, moment: &Moment) -> Vec<Step> {
        let mut taken = BTreeSet::new();
        let step = |part: &Part| {
            let mut series = series_name(&self.folder, &part.name);
            while !taken.insert(series.clone()) {
                series = format!("{series}#{}", part.number);
            }
            Step::new(moment.number, moment.time, part.mesh.clone()).in_series(&series)
        };
        geometry.parts.iter().map(step).collect()
    }

    fn start(&self) -> Result<Reading<'_>> {
        let path = self.root.path_of(&self.file.geometry[0].file);
        let opening = Input::open(&path).and_then(|input| input.read(0..256));
        let dialect = opening
            .and_then(|bytes| dialect_of(&bytes))
            .in_file(&path)?;
        let mut reading = Reading {
            case: self,
            sections: Sections::new(&self.root),
            dialect,
            with_cells: Vec::new(),
        };
        if let Some(index) = self
            .file
            .cells_at
            .filter(|&index| index < self.file.geometry.len())
        {
            reading.with_cells = reading.geometry(index)?.0.parts;
        }
        Ok(reading)
    }
}

impl CaseReader for Case {
    fn name(&self) -> &str {
        &self.indexes[0]
    }

    fn series(&self) -> String {
        self.folder.clone()
    }

    fn numbers(&self) -> Vec<i64> {
        self.moments.iter().map(|moment| moment.number).collect()
    }

    fn times(&self) -> BTreeMap<i64, f64> {
        let timed = |own: &Moment| Some((own.number, own.time?));
        self.moments.iter().filter_map(timed).collect()
    }

    fn companions(&self) -> Vec<String> {
        self.indexes.clone()
    }

    fn results(&self, numbers: &BTreeSet<i64>) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for moment in self
            .moments
            .iter()
            .filter(|own| numbers.contains(&own.number))
        {
            names.insert(self.file.geometry[moment.geometry].file.clone());
            names.extend(self.variables_at(moment).map(|(_, own)| own.file.clone()));
        }
        &names - &self.foreign
    }

    fn field_names(&self) -> BTreeSet<String> {
        self.file
            .variables
            .iter()
            .map(|own| own.name.clone())
            .collect()
    }

    /// A file is read at all of its steps, so that each part of a run makes the same template of it.
    fn read(&self, recorder: &mut Recorder) -> Result<()> {
        let needed = self.results(&recorder.task.numbers);
        let mut reading = self.start()?;
        let mut named_faces = NamedFaces::default();
        for moments in self.moments.chunk_by(|a, b| a.geometry == b.geometry) {
            let geometry_file = &self.file.geometry[moments[0].geometry].file;
            let is_needed = |(_, own): &(&Variable, &Occurrence)| needed.contains(&own.file);
            let is_wanted = |moment: &Moment, recorder: &Recorder| {
                recorder.task.numbers.contains(&moment.number)
            };
            let has_work = |moment: &Moment| {
                is_wanted(moment, recorder) || self.variables_at(moment).any(|own| is_needed(&own))
            };
            if !needed.contains(geometry_file) && !moments.iter().any(has_work) {
                continue;
            }
            let (geometry, section) = reading.geometry(moments[0].geometry)?;
            let mut section = needed.contains(geometry_file).then_some(section);
            for moment in moments {
                let mut gathering = Gathering {
                    steps: self.steps_of(&geometry, moment),
                    digits: None,
                    recorder,
                };
                if let Some((volume, faces)) = named_faces.of(&geometry.parts) {
                    gathering.steps[volume].faces = faces;
                }
                if let Some(section) = section.take() {
                    let cuts = gathering.geometry_cuts(&geometry, &section.bytes)?;
                    let parts = gathering.recorder.cut(&section.bytes, cuts)?;
                    // Steps that are yet to be written may need a geometry that has no time.
                    let has_time = self.file.geometry[moment.geometry].time.is_some();
                    let only = moments.iter().exactly_one().ok();
                    let number = only.filter(|_| has_time).map(|only| only.number);
                    reading
                        .sections
                        .record(&section, parts, number, gathering.recorder);
                }
                for variable in self.variables_at(moment).filter(is_needed) {
                    reading.add_variable(moment, variable, &geometry, &mut gathering)?;
                }
                if is_wanted(moment, gathering.recorder) {
                    gathering.push()?;
                }
            }
        }
        reading.sections.finish(recorder)
    }
}
