//! Reads the times of one region in turn.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;
use rayon::prelude::*;

use super::domain::Domain;
use super::field_file::FieldFile;
use super::file::FoamFile;
use super::mesh_files::{self, MeshFile, MeshNames, has_same_cells};
use super::time::Time;
use crate::disk::Root;
use crate::error::{Error, ErrorKind, Result};
use crate::layouts::templates::{CaseReader, Recorder, series_name};

pub struct SavedTime {
    pub number: i64,
    pub time: f64,
    pub mesh: MeshNames,
    /// The files of each, for all ranks in turn.
    pub objects: BTreeMap<String, Vec<String>>,
}

pub struct Region {
    pub root: Root,
    pub name: String,
    /// What the names of its series start with.
    pub folder: String,
    pub companions: Vec<String>,
    pub times: Vec<SavedTime>,
}

impl Region {
    fn times_in(&self, numbers: &BTreeSet<i64>) -> Vec<&SavedTime> {
        let times = self.times.iter();
        times
            .filter(|time| numbers.contains(&time.number))
            .collect()
    }

    /// It starts where it first was, so that every part of a run has its inner faces in one place.
    fn read_mesh(&self, names: &MeshNames) -> Result<(Domain, Vec<MeshFile>)> {
        let mut meshes = self.times.iter().map(|time| &time.mesh);
        let first = meshes
            .find(|own| has_same_cells(own, names))
            .unwrap_or(names);
        let (mut domain, mut files) = mesh_files::read_mesh(&self.root, first)?;
        if first != names {
            files.retain(|own| names.iter().flatten().any(|name| *name == own.file.name));
            files.extend(mesh_files::read_motion(&self.root, names, &mut domain)?);
        }
        Ok((domain, files))
    }

    fn open_object(&self, names: &[String]) -> Result<Vec<FieldFile>> {
        names
            .par_iter()
            .map(|name| FieldFile::parse(FoamFile::open(&self.root, name)?))
            .collect()
    }

    /// An object that cannot be read, such as the last of a run that was killed, spoils no other.
    fn add_objects(
        &self,
        saved: &SavedTime,
        time: &mut Time,
        recorder: &mut Recorder,
    ) -> Result<()> {
        let opened: Vec<_> = saved
            .objects
            .par_iter()
            .map(|(_, names)| self.open_object(names))
            .collect();
        for ((object, names), files) in saved.objects.iter().zip(opened) {
            let in_file = |cause: Error| cause.in_file(&self.root.path_of(&names[0]));
            let cuts = match &files {
                Ok(files) => time.add(object, files, recorder)?.map_err(in_file),
                Err(cause) => Err(cause.clone()),
            };
            match cuts {
                Ok(cuts) => {
                    for (file, cuts) in files?.iter().zip(cuts) {
                        file.file.record(cuts, Some(saved.number), recorder)?;
                    }
                }
                Err(cause) if cause.kind() == ErrorKind::Input => recorder.give_up_on(names, cause),
                Err(cause) => return Err(cause),
            }
        }
        Ok(())
    }
}

impl CaseReader for Region {
    fn name(&self) -> &str {
        &self.name
    }

    fn series(&self) -> String {
        series_name(&self.folder, "internalMesh")
    }

    fn numbers(&self) -> Vec<i64> {
        self.times.iter().map(|time| time.number).collect()
    }

    fn times(&self) -> BTreeMap<i64, f64> {
        self.times
            .iter()
            .map(|own| (own.number, own.time))
            .collect()
    }

    fn is_divisible(&self) -> bool {
        true
    }

    fn is_unstarted(&self) -> bool {
        matches!(&self.times[..], [only] if only.time == 0.0)
    }

    fn companions(&self) -> Vec<String> {
        self.companions.clone()
    }

    fn results(&self, numbers: &BTreeSet<i64>) -> BTreeSet<String> {
        let names = self
            .times_in(numbers)
            .into_iter()
            .flat_map(|time| time.mesh.iter().chain(time.objects.values()));
        names.flatten().cloned().collect()
    }

    fn field_names(&self) -> BTreeSet<String> {
        self.times
            .iter()
            .flat_map(|time| time.objects.keys())
            .cloned()
            .collect()
    }

    fn read(&self, recorder: &mut Recorder) -> Result<()> {
        let mut users: HashMap<&str, usize> = self
            .times
            .iter()
            .flat_map(|time| time.mesh.iter().flatten())
            .map(String::as_str)
            .counts();
        let mut current: Option<(&MeshNames, Domain)> = None;
        for saved in self.times_in(&recorder.task.numbers) {
            let (domain, files) = match current.take() {
                Some((names, domain)) if *names == saved.mesh => (domain, Vec::new()),
                Some((names, mut domain)) if has_same_cells(names, &saved.mesh) => {
                    let files = mesh_files::read_motion(&self.root, &saved.mesh, &mut domain)?;
                    (domain, files)
                }
                _ => self.read_mesh(&saved.mesh)?,
            };
            let mut time = Time::new(&domain, &self.folder, saved.number, saved.time);
            self.add_objects(saved, &mut time, recorder)?;
            let owner_of = |name: &str| {
                // Times that are yet to be written may need it too.
                let is_constant = name.split('/').any(|folder| folder == "constant");
                let users = users.remove(name)?;
                Some((users == 1 && !is_constant).then_some(saved.number))
            };
            mesh_files::record(files, &domain, &mut time, recorder, owner_of)?;
            time.push(recorder)?;
            current = Some((&saved.mesh, domain));
        }
        Ok(())
    }
}
