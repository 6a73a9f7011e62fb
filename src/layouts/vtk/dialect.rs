//! Cells whose spelling depends on the version of their file.
//!
//! An archive keeps a file's lists as they are, so that the file comes back as it was. Whoever gets
//! a mesh without its file gets it in VTK's current order.

use std::sync::Arc;

use super::{Format, Outline};
use crate::error::Result;
use crate::series::{CellArray, CellGroup, Mesh, Polyhedra, Topology, vtk_type};

/// VTK 9 swapped two edges of these.
fn is_curved_hexahedron(cell_type: i64) -> bool {
    [vtk_type::LAGRANGE_HEXAHEDRON, vtk_type::BEZIER_HEXAHEDRON]
        .map(i64::from)
        .contains(&cell_type)
}

pub fn has_curved_hexahedra(mesh: &Mesh) -> bool {
    mesh.topology().types.iter().any(is_curved_hexahedron)
}

fn file_version(outline: &Outline) -> Option<&str> {
    if outline.format == Format::Xml {
        let root = outline.nodes.iter().find(|node| node.tag == "VTKFile")?;
        return root.attribute("version");
    }
    let first_line = outline.nodes.first()?.text.lines().next()?;
    first_line.split_whitespace().last()
}

fn is_before_vtk_9(outline: &Outline) -> bool {
    let first_current = if outline.format == Format::Xml {
        (2, 1)
    } else {
        (5, 0)
    };
    let parts = file_version(outline).unwrap_or_default().split('.');
    let mut numbers = parts.map(|number| number.trim().parse().unwrap_or(0));
    let major = numbers.next().unwrap_or(0);
    let minor = numbers.next().unwrap_or(0);
    (major, minor) < first_current
}

/// The `mesh` of the file that `outline` describes, with each cell's points in the current order.
pub fn in_current_order(mesh: Arc<Mesh>, outline: &Outline) -> Result<Arc<Mesh>> {
    if !is_before_vtk_9(outline) || !has_curved_hexahedra(&mesh) {
        return Ok(mesh);
    }
    let mut topology = mesh.topology().clone();
    let cells = topology.group(CellGroup::Cells);
    let mut nodes = cells.nodes.to_vec();
    for (cell_type, range) in topology.types.iter().zip(cells.ranges()) {
        if is_curved_hexahedron(cell_type) {
            swap_last_edges(&mut nodes[range]);
        }
    }
    topology.group_mut(CellGroup::Cells).nodes = nodes.into();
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
    let cells = mesh.cells();

    let mut topology = Topology::default();
    topology.types = mesh.topology().types.clone();
    *topology.group_mut(CellGroup::Cells) = CellArray {
        ends: cells.starts[1..].iter().map(|&end| end as i64).collect(),
        nodes: cells.nodes.iter().map(|&node| node.into()).collect(),
    };
    topology.polyhedra = polyhedra.to_streams();
    Ok(Arc::new(Mesh::new(mesh.points().clone(), topology)?))
}
