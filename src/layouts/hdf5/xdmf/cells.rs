//! XDMF's kinds of cell. Their points are in VTK's order.

use crate::error::{Result, error};
use crate::series::{CellWriter, Topology};

const POLYHEDRON: i64 = 16;

/// Its names, its code in a mixed list, VTK's type, and its points unless each cell says.
const KINDS: [(&[&str], i64, u8, Option<usize>); 20] = [
    (&["polyvertex"], 1, 2, None),
    (&["polyline"], 2, 4, None),
    (&["polygon"], 3, 7, None),
    (&["triangle"], 4, 5, Some(3)),
    (&["quadrilateral"], 5, 9, Some(4)),
    (&["tetrahedron"], 6, 10, Some(4)),
    (&["pyramid"], 7, 14, Some(5)),
    (&["wedge"], 8, 13, Some(6)),
    (&["hexahedron"], 9, 12, Some(8)),
    (&["edge_3"], 34, 21, Some(3)),
    (&["quadrilateral_9", "quad_9"], 35, 28, Some(9)),
    (&["triangle_6", "tri_6"], 36, 22, Some(6)),
    (&["quadrilateral_8", "quad_8"], 37, 23, Some(8)),
    (&["tetrahedron_10", "tet_10"], 38, 24, Some(10)),
    (&["pyramid_13"], 39, 27, Some(13)),
    (&["wedge_15"], 40, 26, Some(15)),
    (&["wedge_18"], 41, 32, Some(18)),
    (&["hexahedron_20", "hex_20"], 48, 25, Some(20)),
    (&["hexahedron_24", "hex_24"], 49, 33, Some(24)),
    (&["hexahedron_27", "hex_27"], 50, 29, Some(27)),
];

/// VTK's type for cells of this `name` in lower case, and their points if those are fixed.
pub fn kind_named(name: &str) -> Result<(u8, Option<usize>)> {
    let found = KINDS.iter().find(|(names, ..)| names.contains(&name));
    let &(_, _, vtk_type, size) =
        found.ok_or_else(|| error!(Input, "cells of the type {name} are not supported"))?;
    Ok((vtk_type, size))
}

/// The cells of a `stream` in which each starts with its code. Points count from `base`.
pub fn mixed_cells(mut stream: &[i64], base: i64) -> Result<Topology> {
    let cut_off = || error!(Input, "its list of mixed cells is cut off");
    let next = |stream: &mut &[i64]| stream.split_off_first().copied().ok_or_else(cut_off);
    let points = |stream: &mut &[i64], size: Option<usize>| {
        let size = size.map_or_else(|| next(stream).map(|size| size as usize), Ok)?;
        let points = stream.split_off(..size).ok_or_else(cut_off)?;
        Ok(Vec::from_iter(
            points.iter().map(|point| point.wrapping_sub(base)),
        ))
    };
    let mut cells = CellWriter::default();
    while let Some(&code) = stream.split_off_first() {
        if code == POLYHEDRON {
            let faces = (0..next(&mut stream)?).map(|_| points(&mut stream, None));
            cells.push_polyhedron(&faces.collect::<Result<Vec<_>>>()?);
            continue;
        }
        let found = KINDS.iter().find(|&&(_, own, ..)| own == code);
        let &(_, _, vtk_type, size) =
            found.ok_or_else(|| error!(Input, "cells with the code {code} are not supported"))?;
        cells.push(vtk_type, points(&mut stream, size)?);
    }
    Ok(cells.into_unstructured())
}
