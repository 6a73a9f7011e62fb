//! Functions and meshes as DOLFIN's `HDF5File` writes them, which is how VaMPy saves a run.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

use super::dofs::{DofPlan, Element};
use super::finding::Library;
use super::item::Item;
use super::lane::{CellsPlan, FieldPlan, Lane, MeshPlan, Moment, Piece, PointsPlan};
use super::open_file::OpenFile;
use crate::disk::extension;
use crate::error::{Context, Result, bail, ensure, error};
use crate::series::{CellKind, Place};

/// Groups are looked for this deep, and no more of them than this.
const DEPTH: usize = 3;
const MOST_GROUPS: usize = 256;

/// A mesh, and the number of each of its cells.
struct NumberedMesh {
    plan: MeshPlan,
    numbers: Option<Item>,
    cells: usize,
}

/// The groups that have a dataset of this name.
fn groups_with(file: &OpenFile, dataset: &str) -> Vec<String> {
    let mut all = Vec::new();
    let mut level = vec![String::new()];
    for _ in 0..DEPTH {
        let below = |group: &String| {
            Vec::from_iter(
                file.groups_in(&format!("{group}/"))
                    .iter()
                    .map(|name| format!("{group}/{name}")),
            )
        };
        level = level.iter().flat_map(below).take(MOST_GROUPS).collect();
        all.extend(level.iter().cloned());
    }
    all.retain(|group| file.datasets_in(group).iter().any(|name| name == dataset));
    all
}

fn mesh_at(file: &mut OpenFile, group: &str) -> Result<NumberedMesh> {
    let coordinates = file.dataset(&format!("{group}/coordinates"))?;
    let (topology, attributes) = file.described(&format!("{group}/topology"))?;
    let kind = match attributes.get("celltype").and_then(|name| name.as_str()) {
        Some("interval") => CellKind::Line,
        Some("triangle") => CellKind::Triangle,
        Some("quadrilateral") => CellKind::Quad,
        Some("tetrahedron") => CellKind::Tetrahedron,
        Some("hexahedron") => CellKind::Hexahedron,
        _ => bail!(Input, "{group} is not a mesh of DOLFIN's"),
    };
    let axes = coordinates.row_values();
    ensure!(
        (1..=3).contains(&axes),
        Input,
        "{group} has points with {axes} coordinates"
    );
    Ok(NumberedMesh {
        cells: topology.count() / kind.corners(),
        numbers: file
            .dataset(&format!("{group}/cell_indices"))
            .ok()
            .map(Item::whole),
        plan: MeshPlan {
            points: PointsPlan::Tuples(Item::whole(coordinates), axes),
            cells: CellsPlan::Uniform {
                vtk_type: kind as u8,
                size: kind.corners(),
                nodes: Item::whole(topology),
                base: 0,
            },
        },
    })
}

/// The file itself, and then the HDF5 files beside it that have `mesh` in their names.
fn mesh_files(path: &Path) -> Vec<PathBuf> {
    let beside = path.parent().and_then(|folder| folder.read_dir().ok());
    let beside = beside
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let is_mesh = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        extension(path) == "h5" && name.to_lowercase().contains("mesh")
    };
    [path.into()]
        .into_iter()
        .chain(beside.filter(is_mesh).sorted())
        .collect()
}

fn mesh_for(path: &Path, cells: usize, library: &mut Library) -> Result<NumberedMesh> {
    for candidate in mesh_files(path) {
        let Ok(file) = library.open(&candidate) else {
            continue;
        };
        let groups = groups_with(file, "coordinates");
        // DOLFIN writes mesh functions much like meshes.
        let groups = groups
            .iter()
            .sorted_by_key(|group| !group.to_lowercase().contains("mesh"));
        if let Some(mesh) = groups
            .filter_map(|group| mesh_at(file, group).ok())
            .find(|mesh| mesh.cells == cells)
        {
            return Ok(mesh);
        }
    }
    bail!(
        Input,
        "its mesh of {cells} cells is neither in it nor in a mesh.h5 beside it"
    )
}

/// From the likes of `VectorElement(FiniteElement('Lagrange', tetrahedron, 1), dim=3)`.
fn element_of(signature: &str) -> Result<Element> {
    let unsupported = || error!(Input, "the element {signature} is not supported");
    let (before, family, after) = signature
        .splitn(3, '\'')
        .collect_tuple()
        .ok_or_else(unsupported)?;
    let is_plain = !before.contains("Mixed") && !before.contains("Enriched");
    let degree = after
        .split([',', ')'])
        .find_map(|word| word.trim().parse().ok());
    Element::new(family, degree.filter(|_| is_plain).ok_or_else(unsupported)?)
}

/// Each vector of a function in turn, with its timestamp.
fn vectors(file: &mut OpenFile, group: &str) -> Result<Vec<(i64, Option<f64>, Item)>> {
    let mut vectors = Vec::new();
    for name in file.datasets_in(group) {
        let index = match name.strip_prefix("vector") {
            Some("") => Some(0),
            rest => rest.and_then(|rest| rest.strip_prefix('_')?.parse().ok()),
        };
        let Some(index) = index else { continue };
        let (dataset, attributes) = file.described(&format!("{group}/{name}"))?;
        let timestamp = attributes.get("timestamp").and_then(|own| own.as_f64());
        vectors.push((index, timestamp, Item::whole(dataset)));
    }
    vectors.sort_by_key(|(index, ..)| *index);
    vectors.dedup_by_key(|(index, ..)| *index);
    ensure!(!vectors.is_empty(), Input, "it has no vectors");
    Ok(vectors)
}

fn function(path: &Path, group: &str, library: &mut Library) -> Result<Lane> {
    let file = library.open(path)?;
    let signature = file
        .attributes(group)
        .get("signature")
        .and_then(|own| own.as_str().map(String::from));
    let element =
        element_of(&signature.ok_or_else(|| error!(Input, "it does not say its element"))?)?;
    let mut item = |name: &str| file.dataset(&format!("{group}/{name}")).map(Item::whole);
    let (cell_dofs, starts, cells) = (item("cell_dofs")?, item("x_cell_dofs")?, item("cells")?);
    let vectors = vectors(file, group)?;
    let mesh = mesh_for(path, cells.count(), library)?;
    let dofs = DofPlan {
        cell_dofs,
        starts,
        cells,
        mesh_cells: mesh.numbers,
        element,
    };
    // VaMPy's timestamps are the solver's step numbers.
    let whole_number = |timestamp: Option<f64>| {
        timestamp
            .filter(|own| own.fract() == 0.0)
            .map(|own| own as i64)
    };
    let numbers: Option<Vec<_>> = vectors
        .iter()
        .map(|&(_, timestamp, _)| whole_number(timestamp))
        .collect();
    let numbers = numbers.filter(|numbers| numbers.is_sorted_by(|a, b| a < b));
    let name = group.trim_start_matches('/');
    let origin = Arc::<Path>::from(path);
    let moment = |(at, (index, timestamp, item)): (usize, (i64, Option<f64>, Item))| {
        let field = FieldPlan {
            name: name.into(),
            place: Place::Point,
            items: vec![item],
            dofs: Some(dofs.clone()),
        };
        Moment {
            origin: origin.clone(),
            number: numbers.as_ref().map_or(index, |numbers| numbers[at]),
            time: timestamp.filter(|time| numbers.is_none() && time.is_finite()),
            pieces: vec![Piece {
                mesh: mesh.plan.clone(),
                fields: vec![field],
            }],
        }
    };
    Ok(Lane {
        has_index: false,
        label: name.into(),
        moments: vectors.into_iter().enumerate().map(moment).collect(),
    })
}

/// One for each function, or else one for the mesh.
pub fn lanes(path: &Path, library: &mut Library) -> Result<Vec<Lane>> {
    let file = library.open(path)?;
    let functions = groups_with(file, "cell_dofs");
    if functions.is_empty() {
        let mesh = groups_with(file, "coordinates")
            .iter()
            .find_map(|group| mesh_at(file, group).ok());
        let mesh = mesh.ok_or_else(|| {
            error!(
                Input,
                "it is neither VTKHDF nor DOLFIN's, and no .xdmf file among the inputs describes it"
            )
        })?;
        let pieces = vec![Piece {
            mesh: mesh.plan,
            fields: Vec::new(),
        }];
        let moments = vec![Moment {
            origin: path.into(),
            number: 0,
            time: None,
            pieces,
        }];
        return Ok(vec![Lane {
            has_index: false,
            label: String::new(),
            moments,
        }]);
    }
    let found = functions
        .iter()
        .map(|group| function(path, group, library).within(|| format!("function {group}")));
    let found = found.collect_vec();
    library.all_but_omissions(path, found)
}
