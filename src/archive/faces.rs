//! SimVascular's face files, which name the caps and the wall of a volume mesh.

use std::collections::HashMap;
use std::path::Path;

use bincode::{Decode, Encode};

use crate::codec::Cube;
use crate::error::{Context, Result, ensure, error};
use crate::series::{Place, Step};
use crate::vtk::read_step;

const IDS: &str = "GlobalNodeID";

/// A named part of a mesh's boundary.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Face {
    pub name: String,
    /// Indices into the volume's points.
    pub nodes: Vec<u32>,
    /// Its polygons whose nodes all lie on another face too, each with its nodes ascending. On a
    /// ragged rim, the nodes alone do not say whose a polygon is.
    pub contested: Vec<Vec<u32>>,
}

impl Face {
    /// Reads every `.vtp` in `folder`, and checks that it lies on `volume`.
    pub fn load_all(folder: &Path, volume: &Step) -> Result<Vec<Self>> {
        let positions = volume.mesh.points().positions();
        let tolerance = 1e-4 * Cube::around(&positions).radius();
        // A volume without ids counts its points from one.
        let ids = volume.array(IDS, Place::Point).map_or_else(
            || (1..=positions.len() as i64).collect(),
            |ids| ids.to_i64(),
        );
        let nodes: HashMap<i64, u32> = ids.into_iter().zip(0..positions.len() as u32).collect();
        let load = |path: &Path| {
            let face = read_step(path)?;
            let ids = face
                .array(IDS, Place::Point)
                .ok_or_else(|| error!(Input, "it has no {IDS}"))
                .in_file(path)?;
            let locate = |(id, position): (i64, [f64; 3])| {
                let node = nodes.get(&id).copied().filter(|&node| {
                    (0..3).all(|axis| {
                        (positions[node as usize][axis] - position[axis]).abs() <= tolerance
                    })
                });
                node.ok_or_else(|| {
                    error!(
                        Input,
                        "its point with {IDS} {id} is not where the volume has it; is it a face of another mesh?"
                    )
                })
            };
            let mut nodes = ids
                .to_i64()
                .into_iter()
                .zip(face.mesh.points().positions())
                .map(locate)
                .collect::<Result<Vec<_>>>()
                .in_file(path)?;
            ensure!(
                nodes.len() == face.mesh.points().count(),
                Input,
                "{}: some points have no {IDS}",
                path.display()
            );
            let mut contested = face.mesh.cells().polygons();
            for polygon in &mut contested {
                polygon
                    .iter_mut()
                    .for_each(|point| *point = nodes[*point as usize]);
                polygon.sort_unstable();
            }
            nodes.sort_unstable();
            Ok(Self {
                name: path
                    .file_stem()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into(),
                nodes,
                contested,
            })
        };
        let mut paths = std::fs::read_dir(folder)
            .and_then(|entries| {
                entries
                    .map(|entry| Ok(entry?.path()))
                    .collect::<std::io::Result<Vec<_>>>()
            })
            .in_file(folder)?;
        paths.retain(|path| {
            path.extension()
                .is_some_and(|extension| extension.eq_ignore_ascii_case("vtp"))
                && crate::vtk::is_data_file(path)
        });
        paths.sort();
        ensure!(
            !paths.is_empty(),
            Input,
            "{}: it holds no .vtp faces",
            folder.display()
        );
        let mut faces = paths
            .iter()
            .map(|path| load(path))
            .collect::<Result<Vec<_>>>()?;
        let sets: Vec<_> = faces.iter().map(|face| face.nodes.clone()).collect();
        for face in &mut faces {
            face.contested.retain(|polygon| {
                sets.iter()
                    .filter(|set| polygon.iter().all(|node| set.binary_search(node).is_ok()))
                    .count()
                    > 1
            });
        }
        Ok(faces)
    }
}
