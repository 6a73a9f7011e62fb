//! Finds the cases among the inputs: their regions, their ranks and their times.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::dictionary::Dictionary;
use super::file::FoamFile;
use super::fluid::{self, PROPERTY_FILES};
use super::mesh_files::MeshNames;
use super::poly_mesh::MESH_FILES;
use super::reader::{Region, SavedTime};
use crate::disk::{Inventory, Root, extension};
use crate::error::error;
use crate::layouts::reading::{Claim, Statement};
use crate::layouts::templates::Cases;
use crate::layouts::vtk::has_vtk_name;

/// The extensions of the other layouts' files, which no field has.
const CLAIMED_ELSEWHERE: [&str; 8] = [
    "xdmf", "xmf", "h5", "hdf", "hdf5", "vtkhdf", "case", "encas",
];

/// The names of the files directly in each folder.
struct Listing {
    root: Root,
    folders: BTreeMap<String, BTreeSet<String>>,
}

/// A region of a case, as a whole or on its ranks.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Home {
    case: String,
    /// Empty for the whole. Otherwise such as `processors`.
    ranks: String,
    /// Empty for the default one.
    region: String,
}

pub fn joined(parts: &[&str]) -> String {
    parts.iter().filter(|part| !part.is_empty()).join("/")
}

fn split(name: &str) -> (&str, &str) {
    name.rsplit_once('/').unwrap_or(("", name))
}

/// For `processor3`, `processors8` or `processors8_4-7`: the set that it is of, and its first rank.
fn ranks_of(folder: &str) -> Option<(String, usize)> {
    let rest = folder.strip_prefix("processor")?;
    let Some(count) = rest.strip_prefix('s') else {
        return Some(("processor".into(), rest.parse().ok()?));
    };
    let (count, range) = count.split_once('_').unwrap_or((count, "0"));
    let first = range.split('-').next()?.parse().ok()?;
    count
        .bytes()
        .all(|byte| byte.is_ascii_digit())
        .then(|| (format!("processors{count}"), first))
}

fn time_of(folder: &str) -> Option<f64> {
    folder.parse().ok().filter(|time: &f64| time.is_finite())
}

impl Listing {
    fn new(inventory: &Inventory) -> Self {
        let root = Root::of(inventory);
        let mut folders = BTreeMap::<_, BTreeSet<_>>::new();
        for name in inventory.files().map(|path| root.name_of(path)) {
            let (folder, own) = split(&name);
            folders
                .entry(folder.to_owned())
                .or_default()
                .insert(own.to_owned());
        }
        Self { root, folders }
    }

    /// The name of a file, which may be gzipped.
    fn find(&self, folder: &str, object: &str) -> Option<String> {
        let files = self.folders.get(folder)?;
        let own = files
            .get(object)
            .or_else(|| files.get(&format!("{object}.gz")))?;
        Some(joined(&[folder, own]))
    }

    /// The folders directly in one.
    fn below(&self, folder: &str) -> BTreeSet<&str> {
        let prefix = if folder.is_empty() {
            String::new()
        } else {
            format!("{folder}/")
        };
        let within = self
            .folders
            .range(prefix.clone()..)
            .map_while(|(name, _)| name.strip_prefix(&prefix));
        within.filter_map(|rest| rest.split('/').next()).collect()
    }

    /// Each with the folders that hold its `constant` and its times, by their first ranks.
    fn homes(&self) -> BTreeMap<Home, BTreeMap<usize, String>> {
        let mut homes = BTreeMap::<_, BTreeMap<_, _>>::new();
        for folder in self
            .folders
            .keys()
            .filter(|folder| self.find(folder, "faces").is_some())
        {
            let (store, region) = match split(folder) {
                (above, "polyMesh") => match split(above) {
                    (store, "constant") => (store, ""),
                    (higher, region) if split(higher).1 == "constant" => (split(higher).0, region),
                    _ => continue,
                },
                _ => continue,
            };
            let (case, (ranks, first)) = match ranks_of(split(store).1) {
                Some(ranks) => (split(store).0, ranks),
                None => (store, (String::new(), 0)),
            };
            let home = Home {
                case: case.into(),
                ranks,
                region: region.into(),
            };
            homes
                .entry(home)
                .or_default()
                .insert(first, store.to_owned());
        }
        homes
    }

    /// The solver's count of its steps.
    fn index_at(&self, store: &str, time: &str) -> Option<i64> {
        let file = FoamFile::open(
            &self.root,
            &self.find(&joined(&[store, time, "uniform"]), "time")?,
        )
        .ok()?;
        Dictionary::parse(&mut file.scanners().next()?, None, 0)
            .ok()?
            .number("index")
    }

    /// The files of each object at a time, for those of the `stores` that have it.
    fn objects(
        &self,
        stores: &[String],
        time: &str,
        region: &str,
    ) -> BTreeMap<String, Vec<String>> {
        let mut objects = BTreeMap::<_, Vec<_>>::new();
        for folder in stores.iter().map(|store| joined(&[store, time, region])) {
            let files = self.folders.get(&folder).into_iter().flatten();
            let is_of_others = |own: &str| {
                has_vtk_name(own.as_ref())
                    || CLAIMED_ELSEWHERE.contains(&extension(own.as_ref()).as_str())
            };
            let own = files.filter(|own| !own.starts_with('.') && !is_of_others(own));
            for object in own
                .map(|own| own.strip_suffix(".gz").unwrap_or(own))
                .unique()
            {
                objects
                    .entry(object.to_owned())
                    .or_default()
                    .extend(self.find(&folder, object));
            }
        }
        objects
    }

    /// Replaces each of the `names` for which all of the `stores` have a file at `instance`.
    fn update_mesh(&self, names: &mut MeshNames, stores: &[String], instance: &str, region: &str) {
        for (names, object) in names.iter_mut().zip(MESH_FILES) {
            let find =
                |store: &String| self.find(&joined(&[store, instance, region, "polyMesh"]), object);
            if let Some(found) = stores.iter().map(find).collect() {
                *names = found;
            }
        }
    }

    /// The first time is written by hand, and is left as it is.
    fn times(&self, stores: &[String], Home { case, region, .. }: &Home) -> Vec<SavedTime> {
        let folders = stores.iter().flat_map(|store| self.below(store)).unique();
        let timed = folders.filter_map(|folder| Some((time_of(folder)?, folder)));
        let mut mesh = MeshNames::default();
        self.update_mesh(&mut mesh, stores, "constant", region);
        let mut times = Vec::new();
        let mut indices = Vec::new();
        for (time, folder) in timed.sorted_by(|a, b| a.0.total_cmp(&b.0)) {
            let earlier = mesh.clone();
            self.update_mesh(&mut mesh, stores, folder, region);
            let objects = self.objects(stores, folder, region);
            if time != 0.0 && (!objects.is_empty() || mesh != earlier) {
                // `decomposePar` only links to the whole case's.
                indices.push(
                    self.index_at(&stores[0], folder)
                        .or_else(|| self.index_at(case, folder)),
                );
                times.push(SavedTime {
                    number: times.len() as i64 + 1,
                    time,
                    mesh: mesh.clone(),
                    objects,
                });
            }
        }
        let indices: Option<Vec<_>> = indices.into_iter().collect();
        let indices = indices.filter(|indices| indices.is_sorted_by(|a, b| a < b));
        for (time, index) in times.iter_mut().zip(indices.unwrap_or_default()) {
            time.number = index;
        }
        if times.is_empty() {
            times.push(SavedTime {
                number: 0,
                time: 0.0,
                mesh,
                objects: BTreeMap::new(),
            });
        }
        times
    }
}

pub fn find(inventory: &mut Inventory, cases: &mut Cases) {
    let listing = Listing::new(inventory);
    let homes = listing.homes();
    for (home, stores) in &homes {
        let stores = stores.values().cloned().collect_vec();
        let times = listing.times(&stores, home);
        if let Some((_, missing)) = times[0]
            .mesh
            .iter()
            .zip(MESH_FILES)
            .find(|(names, _)| names.is_empty())
        {
            let folder =
                listing
                    .root
                    .path_of(&joined(&[&stores[0], "constant", &home.region, "polyMesh"]));
            cases.warnings.push(format!(
                "{}: the mesh has no {missing}; its case is stored byte for byte",
                folder.display()
            ));
            continue;
        }
        // The whole mesh of a decomposed case would be a second track, with nothing on it.
        let is_on_ranks = |other: &Home| {
            (&other.case, &other.region) == (&home.case, &home.region) && !other.ranks.is_empty()
        };
        if home.ranks.is_empty()
            && times.iter().all(|time| time.objects.is_empty())
            && homes.keys().any(is_on_ranks)
        {
            continue;
        }
        let markers = listing
            .folders
            .get(&home.case)
            .into_iter()
            .flatten()
            .filter(|own| own.ends_with(".foam"));
        let of_case = ["constant", "system", "0"]
            .into_iter()
            .chain(markers.map(String::as_str));
        let of_ranks = stores
            .iter()
            .cartesian_product(["constant", "0"])
            .map(|(store, own)| joined(&[store, own]));
        let ranks = if home.ranks == "processor" {
            "decomposed"
        } else {
            &home.ranks
        };
        let constant = joined(&[&home.case, "constant", &home.region]);
        let properties = PROPERTY_FILES.iter();
        let properties = properties.filter_map(|own| listing.find(&constant, own));
        cases.statements.push(Statement {
            folder: home.case.clone(),
            description: fluid::description(&listing.root, &properties.collect_vec()),
        });
        cases.add(Region {
            root: listing.root.clone(),
            name: joined(&[&stores[0], "constant", &home.region, "polyMesh"]),
            folder: joined(&[&home.case, ranks, &home.region]),
            companions: of_case
                .map(|own| joined(&[&home.case, own]))
                .chain(of_ranks)
                .unique()
                .collect(),
            times,
        });
    }
    for path in inventory
        .named
        .iter()
        .filter(|path| homes.is_empty() && extension(path) == "foam")
    {
        let cause = error!(
            Input,
            "it only marks an OpenFOAM case; name the folder that it is in"
        );
        cases.claims.insert(
            listing.root.name_of(path),
            Claim::Unsupported(cause.in_file(path)),
        );
    }
}
