//! Finds where the degrees of freedom of DOLFIN's Lagrange elements are.

use std::sync::Arc;

use super::item::Item;
use crate::error::{Result, bail, ensure, error};
use crate::series::{Array, CellList, Mesh, Place, Places};

const NONE: u32 = u32::MAX;

#[derive(Clone, PartialEq)]
pub struct DofPlan {
    /// Those of one cell after another, a component at a time.
    pub cell_dofs: Item,
    /// Where each cell's start.
    pub starts: Item,
    /// The number of each of those cells,
    pub cells: Item,
    /// and of each of the mesh's, if that was written apart from them.
    pub mesh_cells: Option<Item>,
    pub element: Element,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Element {
    is_continuous: bool,
    degree: usize,
}

/// How a vector of degrees of freedom makes a field.
pub struct DofMap {
    pub place: Place,
    pub components: usize,
    /// The field's, unless that is the function's own.
    pub mesh: Option<Arc<Mesh>>,
    /// For each of the field's values, the one of the vector that it is.
    sources: Vec<u32>,
    /// Where the vector's values are in the field.
    pub places: Places,
}

/// A cell's nodes in VTK's order: each one's place in DOLFIN's, and the corners that it lies between.
struct Shape {
    vtk_type: u8,
    nodes: Vec<(usize, [usize; 2])>,
}

impl DofPlan {
    pub fn items(&self) -> impl Iterator<Item = &Item> {
        [&self.cell_dofs, &self.starts, &self.cells]
            .into_iter()
            .chain(&self.mesh_cells)
    }
}

impl Element {
    pub fn new(family: &str, degree: usize) -> Result<Self> {
        let is_continuous = match family {
            "CG" | "Lagrange" | "P" | "Q" => true,
            "DG" | "Discontinuous Lagrange" | "DP" | "DQ" => false,
            _ => bail!(Input, "elements of the family {family} are not supported"),
        };
        ensure!(
            degree <= 2,
            Input,
            "elements of degree {degree} are not supported"
        );
        Ok(Self {
            is_continuous,
            degree,
        })
    }

    fn shape(self, vtk_type: u8, corners: usize) -> Result<Shape> {
        // DOLFIN numbers the corners of quadrilaterals and hexahedra row by row.
        const BY_ROWS: [usize; 8] = [0, 1, 3, 2, 4, 5, 7, 6];
        let is_simplex = matches!(vtk_type, 3..=5 | 10);
        let place = |corner: usize| {
            if is_simplex {
                corner
            } else {
                BY_ROWS[corner % 8]
            }
        };
        let mut nodes = Vec::from_iter((0..corners).map(|corner| (place(corner), [corner; 2])));
        let (vtk_type, edges): (_, &[_]) = match (self.degree, corners) {
            (0 | 1, _) => (vtk_type, &[]),
            (_, 2) => (21, &[(2, [0, 1])]),
            (_, 3) if is_simplex => (22, &[(5, [0, 1]), (3, [1, 2]), (4, [2, 0])]),
            (_, 4) if is_simplex => (
                24,
                &[
                    (9, [0, 1]),
                    (6, [1, 2]),
                    (8, [2, 0]),
                    (7, [0, 3]),
                    (5, [1, 3]),
                    (4, [2, 3]),
                ],
            ),
            _ => bail!(
                Input,
                "elements of degree 2 are supported only on simplices"
            ),
        };
        nodes.extend(edges);
        ensure!(
            nodes.iter().all(|&(place, _)| place < nodes.len()),
            Input,
            "its cells are of no kind that DOLFIN has"
        );
        Ok(Shape { vtk_type, nodes })
    }
}

/// For each cell of the mesh, its row among the function's.
fn rows(cells: &Array, mesh_cells: Option<&Array>) -> Result<Vec<usize>> {
    let count = cells.len();
    let Some(mesh_cells) = mesh_cells else {
        return Ok((0..count).collect());
    };
    let mut row_of = vec![None; count];
    for (row, number) in cells.to_i64().into_iter().enumerate() {
        if let Some(place) = row_of.get_mut(number as usize) {
            *place = Some(row);
        }
    }
    let found = mesh_cells
        .to_i64()
        .into_iter()
        .map(|number| *row_of.get(number as usize)?);
    found.collect::<Option<_>>().ok_or_else(misfit)
}

fn misfit() -> crate::Error {
    error!(Input, "its degrees of freedom do not fit the mesh")
}

/// A function's degrees of freedom, cell by cell.
struct Table {
    dofs: Vec<i64>,
    rows: Vec<usize>,
    per_cell: usize,
    /// Those of one component in one cell.
    nodes: usize,
    /// In the whole vector.
    count: usize,
}

impl Table {
    fn components(&self) -> usize {
        self.per_cell / self.nodes
    }

    fn dof(&self, cell: usize, component: usize, node: usize) -> u32 {
        self.dofs[self.rows[cell] * self.per_cell + component * self.nodes + node] as u32
    }

    /// `place_of` gives the tuple, of so many `tuples`, that each cell's nodes are.
    fn sources(
        &self,
        tuples: usize,
        place_of: impl Fn(usize, usize) -> (usize, usize),
    ) -> Result<Vec<u32>> {
        let components = self.components();
        let mut sources = vec![NONE; tuples * components];
        for (cell, at) in itertools::iproduct!(0..self.rows.len(), 0..self.nodes) {
            let (node, tuple) = place_of(cell, at);
            for component in 0..components {
                let dof = self.dof(cell, component, node);
                let earlier = std::mem::replace(&mut sources[tuple * components + component], dof);
                if earlier != NONE && earlier != dof {
                    return Err(misfit());
                }
            }
        }
        Ok(sources)
    }

    /// A mesh with a point for each node.
    fn own_mesh(&self, mesh: &Mesh, cells: &CellList, shape: &Shape) -> Result<Mesh> {
        let mut point_of = vec![NONE; self.count];
        let mut positions: Vec<[f64; 3]> = Vec::new();
        let mut connectivity = Vec::new();
        for (cell, (_, corners)) in cells.iter().enumerate() {
            for &(node, between) in &shape.nodes {
                let [from, to] =
                    between.map(|corner| mesh.points().position(corners[corner] as usize));
                let position = [0, 1, 2].map(|axis| 0.5 * from[axis] + 0.5 * to[axis]);
                let point = &mut point_of[self.dof(cell, 0, node) as usize];
                // A periodic boundary has one degree of freedom in two places.
                if positions.get(*point as usize) != Some(&position) {
                    *point = positions.len() as u32;
                    positions.push(position);
                }
                connectivity.push(i64::from(*point));
            }
        }
        let count = self.rows.len();
        let ends = (1..=count).map(|cell| (cell * self.nodes) as i64).collect();
        let points = Array::new(3, positions.as_flattened())?;
        Mesh::unstructured(
            points,
            vec![shape.vtk_type.into(); count],
            ends,
            connectivity,
        )
    }
}

impl DofMap {
    /// `values` are those of the `plan`'s items, and the vector has `count`.
    pub fn new(plan: &DofPlan, values: &[Array], mesh: &Mesh, count: usize) -> Result<Self> {
        let cells = mesh.cells();
        let Element {
            is_continuous,
            degree,
        } = plan.element;
        let (vtk_type, corners) = cells.iter().next().ok_or_else(misfit)?;
        let shape = plan.element.shape(vtk_type, corners.len())?;
        let table = Table {
            dofs: values[0].to_i64(),
            rows: rows(&values[2], values.get(3))?,
            per_cell: values[0].len() / cells.types.len(),
            nodes: if degree == 0 { 1 } else { shape.nodes.len() },
            count,
        };
        let even_starts = (0..=cells.types.len()).map(|cell| (cell * table.per_cell) as i64);
        let fits = table.rows.len() == cells.types.len()
            && values[2].len() == cells.types.len()
            && table.per_cell > 0
            && table.per_cell.is_multiple_of(table.nodes.max(1))
            && table.nodes > 0
            && even_starts.eq(values[1].to_i64())
            && cells
                .iter()
                .all(|(kind, own)| (kind, own.len()) == (vtk_type, corners.len()))
            && count < NONE as usize
            && table.dofs.iter().all(|&dof| (dof as u64) < count as u64);
        if !fits {
            return Err(misfit());
        }
        let at_nodes = |mesh: &Mesh, cells: &CellList| {
            let place_of =
                |cell: usize, at: usize| (shape.nodes[at].0, cells.get(cell).1[at] as usize);
            table.sources(mesh.points().count(), place_of)
        };
        let (place, own_mesh, sources) = match (degree, is_continuous) {
            (0, _) => (
                Place::Cell,
                None,
                table.sources(table.rows.len(), |cell, _| (0, cell))?,
            ),
            (1, true) => (Place::Point, None, at_nodes(mesh, &cells)?),
            _ => {
                let own = table.own_mesh(mesh, &cells, &shape)?;
                let sources = at_nodes(&own, &own.cells())?;
                (Place::Point, Some(Arc::new(own)), sources)
            }
        };
        let mut list = vec![NONE; count];
        for (place, &dof) in (0..).zip(&sources).filter(|(_, dof)| **dof != NONE) {
            list[dof as usize] = place;
        }
        if list.contains(&NONE) {
            return Err(misfit());
        }
        Ok(Self {
            place,
            components: table.components(),
            mesh: own_mesh,
            // A point that no cell has takes a value that widens no range.
            sources: sources
                .into_iter()
                .map(|dof| if dof == NONE { 0 } else { dof })
                .collect(),
            places: Places::Listed {
                list: list.into(),
                length: 1,
            },
        })
    }

    pub fn field(&self, vector: &Array) -> Result<Array> {
        let values = vector.gather(&self.sources);
        Array::from_bytes(vector.scalar(), self.components, values.into_bytes())
    }
}
