//! Cells whose spelling depends on the version of their file.
//!
//! An archive keeps a file's lists as they are, so that the file comes back as it was. Whoever gets
//! a mesh without its file gets it in VTK's current order.

use std::sync::Arc;

use super::{Format, Outline};
use crate::error::Result;
use crate::series::{Mesh, Polyhedra, Topology};

/// Lagrange and Bézier hexahedra. VTK 9 swapped two of their edges.
const CURVED_HEXAHEDRA: [i64; 2] = [72, 79];

pub fn has_curved_hexahedra(mesh: &Mesh) -> bool {
    mesh.topology()
        .list("Cells/types")
        .iter()
        .any(|vtk_type| CURVED_HEXAHEDRA.contains(vtk_type))
}

fn is_before_vtk_9(outline: &Outline) -> bool {
    let (version, first_current) = match outline.format {
        Format::Xml => (
            outline
                .nodes
                .iter()
                .find(|node| node.tag == "VTKFile")
                .and_then(|root| root.attribute("version")),
            (2, 1),
        ),
        _ => (
            outline
                .nodes
                .first()
                .and_then(|header| header.text.lines().next()?.split_whitespace().last()),
            (5, 0),
        ),
    };
    let mut numbers = version
        .unwrap_or_default()
        .split('.')
        .map(|number| number.trim().parse().unwrap_or(0));
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)) < first_current
}

/// The `mesh` of the file that `outline` describes, with each cell's points in the current order.
pub fn in_current_order(mesh: Arc<Mesh>, outline: &Outline) -> Result<Arc<Mesh>> {
    if !is_before_vtk_9(outline) || !has_curved_hexahedra(&mesh) {
        return Ok(mesh);
    }
    let mut topology = mesh.topology().clone();
    let (connectivity, ends) = mesh.topology().group("Cells");
    let (mut connectivity, mut start) = (connectivity.to_vec(), 0);
    for (vtk_type, &end) in mesh.topology().list("Cells/types").iter().zip(ends) {
        if CURVED_HEXAHEDRA.contains(vtk_type) {
            swap_last_edges(&mut connectivity[start..end as usize]);
        }
        start = end as usize;
    }
    topology.insert("Cells/connectivity", connectivity);
    Ok(Arc::new(Mesh::new(mesh.points().clone(), topology)?))
}

/// The eight corners come first, and then the inner points of each of the twelve edges.
fn swap_last_edges(nodes: &mut [i64]) {
    let per_edge = ((nodes.len() as f64).cbrt().round() as usize).saturating_sub(2);
    if let Some(last_edges) = nodes.get_mut(8 + 10 * per_edge..8 + 12 * per_edge) {
        last_edges.rotate_left(per_edge);
    }
}

/// The `mesh`, with any polyhedra spelled as every XML reader takes them.
pub fn with_plain_polyhedra(mesh: &Arc<Mesh>) -> Result<Arc<Mesh>> {
    let Some(polyhedra) = Polyhedra::of(mesh)? else {
        return Ok(mesh.clone());
    };
    let (cells, (faces, face_ends)) = (mesh.cells(), polyhedra.to_streams());
    let mut topology = Topology::default();
    topology.insert("Cells/types", mesh.topology().list("Cells/types").into());
    topology.insert(
        "Cells/offsets",
        cells.starts[1..].iter().map(|&end| end as i64).collect(),
    );
    topology.insert(
        "Cells/connectivity",
        cells.nodes.iter().map(|&node| node.into()).collect(),
    );
    topology.insert("Cells/faces", faces);
    topology.insert("Cells/faceoffsets", face_ends);
    Ok(Arc::new(Mesh::new(mesh.points().clone(), topology)?))
}
