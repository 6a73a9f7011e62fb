//! SimVascular's face files, which name the caps and the wall of a volume mesh.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::document::read_step;
use super::format::is_data_file;
use crate::disk::extension;
use crate::error::{Context, Result, ensure, error};
use crate::geometry::polygons;
use crate::numeric::Cube;
use crate::series::{Face, Place, Step};

const IDS: &str = "GlobalNodeID";
/// How far a face's point may be from the volume's, as a share of the volume's radius.
const TOLERANCE: f64 = 1e-4;

/// A volume's points, by their ids.
struct Volume {
    positions: Vec<[f64; 3]>,
    nodes: HashMap<i64, u32>,
    tolerance: f64,
}

impl Volume {
    fn new(step: &Step) -> Self {
        let positions = step.mesh.points().positions();
        let ids = match step.array(IDS, Place::Point) {
            Some(ids) => ids.to_i64(),
            None => (1..=positions.len() as i64).collect(),
        };
        Self {
            nodes: ids.into_iter().zip(0..positions.len() as u32).collect(),
            tolerance: TOLERANCE * Cube::around(&positions).radius(),
            positions,
        }
    }

    fn locate(&self, id: i64, position: [f64; 3]) -> Result<u32> {
        let is_there = |node: &u32| {
            let own = self.positions[*node as usize];
            (0..3).all(|axis| (own[axis] - position[axis]).abs() <= self.tolerance)
        };
        let node = self.nodes.get(&id).copied().filter(is_there);
        node.ok_or_else(|| error!(Input, "its point with {IDS} {id} is not where the volume has it; is it a face of another mesh?"))
    }

    /// For now, all of its polygons count as contested.
    fn face(&self, name: String, surface: &Step) -> Result<Face> {
        let ids = surface
            .array(IDS, Place::Point)
            .ok_or_else(|| error!(Input, "it has no {IDS}"))?;
        let points = surface.mesh.points();
        let located = ids.to_i64().into_iter().zip(points.positions());
        let mut nodes = located
            .map(|(id, position)| self.locate(id, position))
            .collect::<Result<Vec<_>>>()?;
        ensure!(
            nodes.len() == points.count(),
            Input,
            "some points have no {IDS}"
        );
        let mut contested = polygons(&surface.mesh.cells());
        for polygon in &mut contested {
            for point in polygon.iter_mut() {
                *point = nodes[*point as usize];
            }
            polygon.sort_unstable();
        }
        nodes.sort_unstable();
        Ok(Face {
            name,
            nodes,
            contested,
        })
    }
}

fn face_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        if extension(&path) == "vtp" && is_data_file(&path) {
            paths.push(path);
        }
    }
    ensure!(!paths.is_empty(), Input, "it holds no .vtp faces");
    paths.sort();
    Ok(paths)
}

/// Reads every `.vtp` in `folder`, and checks that it lies on `volume`.
pub fn load_faces(folder: &Path, volume: &Step) -> Result<Vec<Face>> {
    let volume = Volume::new(volume);
    let mut faces = Vec::new();
    for path in face_files(folder).in_file(folder)? {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        faces.push(
            volume
                .face(name.into(), &read_step(&path)?)
                .in_file(&path)?,
        );
    }
    Face::keep_only_contested(&mut faces);
    Ok(faces)
}
