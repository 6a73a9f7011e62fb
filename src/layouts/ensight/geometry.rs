//! A geometry file's parts at one step.

use std::ops::Range;
use std::sync::Arc;

use super::elements::Kind;
use super::scanner::{Dialect, List, Scanner};
use crate::error::{Context, Result, bail, ensure, error};
use crate::series::{
    Array, CellWriter, Lattice, Mesh, Placement, Places, Points, Topology, vtk_type,
};

/// The elements of one kind in a part, or all the cells of a structured one.
#[derive(Clone)]
pub struct Block {
    pub name: String,
    pub cells: Range<usize>,
}

pub struct Part {
    pub number: usize,
    pub name: String,
    pub mesh: Arc<Mesh>,
    pub blocks: Vec<Block>,
    /// One for each axis, if it lists its points.
    pub coordinates: Vec<List>,
    /// The lists that may be those of its mesh, each with where it starts in that one's connectivity.
    pub connectivity: Vec<(usize, List)>,
}

pub struct Geometry {
    pub dialect: Dialect,
    pub parts: Vec<Part>,
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    has_node_ids: bool,
    has_element_ids: bool,
}

/// How the file that starts with these `bytes` is written.
pub fn dialect_of(bytes: &[u8]) -> Result<Dialect> {
    let opening = String::from_utf8_lossy(&bytes[..bytes.len().min(84)]).to_lowercase();
    ensure!(
        !opening.contains("fortran binary"),
        Input,
        "Fortran binary is not supported"
    );
    Ok(Dialect {
        is_binary: opening.trim_start().starts_with("c binary"),
        is_big_endian: None,
    })
}

fn listed(coordinates: &[List]) -> Points {
    let first = &coordinates[0].values;
    let mut points = Array::zeros(first.scalar(), 3, first.len());
    for (axis, list) in coordinates.iter().enumerate() {
        Places::column(axis, 3, 0..first.len()).put(&list.values, &mut points);
    }
    Points::Listed(Arc::new(points))
}

fn total(counts: &[usize]) -> usize {
    counts.iter().sum()
}

impl Parser<'_> {
    fn coordinates(&mut self, counts: [usize; 3]) -> Result<Vec<List>> {
        counts
            .into_iter()
            .map(|count| self.scanner.floats(count))
            .collect()
    }

    /// Returns the list of their points, unless they are polyhedra.
    fn elements(
        &mut self,
        kind: Kind,
        count: usize,
        cells: &mut CellWriter,
    ) -> Result<Option<List>> {
        let scanner = &mut self.scanner;
        let (sizes, faces_of_cells) = match kind {
            Kind::Fixed(..) => (Vec::new(), Vec::new()),
            Kind::Polygon => (scanner.counts(count)?, Vec::new()),
            Kind::Polyhedron => {
                let faces = scanner.counts(count)?;
                (scanner.counts(total(&faces))?, faces)
            }
        };
        let length = if let Kind::Fixed(_, order) = kind {
            count * order.len()
        } else {
            total(&sizes)
        };
        let list = scanner.integers(length)?;
        let points = Vec::from_iter(
            list.values
                .to_i64()
                .into_iter()
                .map(|point| point.wrapping_sub(1)),
        );
        let mut rest = &points[..];
        let mut polygons = sizes
            .iter()
            .map(|&size| rest.split_off(..size).unwrap_or_default().to_vec());
        match kind {
            Kind::Fixed(vtk_type, order) => {
                points
                    .chunks(order.len())
                    .for_each(|own| cells.push(vtk_type, order.iter().map(|&at| own[at])));
            }
            Kind::Polygon => polygons.for_each(|own| cells.push(vtk_type::POLYGON, own)),
            Kind::Polyhedron => {
                for faces in faces_of_cells {
                    cells.push_polyhedron(&Vec::from_iter(polygons.by_ref().take(faces)));
                }
            }
        }
        Ok((kind != Kind::Polyhedron).then_some(list))
    }

    /// `earlier` has the cells of a part that lists none.
    fn unstructured(
        &mut self,
        number: usize,
        name: String,
        earlier: Option<&Part>,
    ) -> Result<Part> {
        let count = self.scanner.count()?;
        self.scanner
            .integers(if self.has_node_ids { count } else { 0 })?;
        let coordinates = self.coordinates([count; 3])?;
        let points = listed(&coordinates);
        let mut cells = CellWriter::default();
        let mut blocks: Vec<Block> = Vec::new();
        let mut connectivity = Vec::new();
        let mut is_surface = true;
        while let Some(name) = self.scanner.peek().filter(|line| line != "part") {
            self.scanner.keyword();
            let kind = Kind::named(&name)?;
            let count = self.scanner.count()?;
            self.scanner
                .integers(if self.has_element_ids { count } else { 0 })?;
            let start = cells.node_count();
            connectivity.extend(
                self.elements(kind, count, &mut cells)?
                    .map(|list| (start, list)),
            );
            let first = blocks.last().map_or(0, |block| block.cells.end);
            blocks.push(Block {
                name,
                cells: first..first + count,
            });
            is_surface &= kind.is_polygon();
        }
        let mesh = match earlier.filter(|_| blocks.is_empty()) {
            Some(earlier) => {
                blocks = earlier.blocks.clone();
                earlier.mesh.moved(points)?
            }
            // As polydata, a surface can be predicted from its volume.
            None if is_surface => Mesh::new(points, cells.into_polygons())?,
            None => Mesh::new(points, cells.into_unstructured())?,
        };
        Ok(Part {
            number,
            name,
            mesh: Arc::new(mesh),
            blocks,
            coordinates,
            connectivity,
        })
    }

    /// `options` are the words after `block`.
    fn structured(&mut self, number: usize, name: String, options: &str) -> Result<Part> {
        let mut sizes = self.scanner.counts(3)?;
        if options.contains("range") {
            let range = self.scanner.counts(6)?;
            sizes = range
                .chunks(2)
                .map(|ends| (ends[1] + 1).saturating_sub(ends[0]))
                .collect();
        }
        let last = |axis: usize| sizes[axis] as i64 - 1;
        let extent = [0, last(0), 0, last(1), 0, last(2)];
        let topology = Topology::of_grid(extent);
        let (count, cells) = (topology.grid_points().unwrap_or(0), topology.cell_count());
        let mut coordinates = Vec::new();
        let points = if options.contains("uniform") {
            let values = self.scanner.floats(6)?.values;
            let triple = |first: usize| [0, 1, 2].map(|axis| values.value(first + axis));
            let placement = Placement {
                origin: triple(0),
                spacing: triple(3),
                ..Placement::PLAIN
            };
            Points::Lattice(Arc::new(placement.lattice(extent)?))
        } else if options.contains("rectilinear") {
            let lists = self.coordinates([sizes[0], sizes[1], sizes[2]])?;
            let axes = [0, 1, 2].map(|axis| lists[axis].values.clone());
            Points::Lattice(Arc::new(Lattice {
                axes,
                frame: Lattice::UPRIGHT,
            }))
        } else {
            coordinates = self.coordinates([count; 3])?;
            listed(&coordinates)
        };
        self.scanner.integers(if options.contains("iblanked") {
            count
        } else {
            0
        })?;
        for (heading, count) in [
            ("ghost_flags", cells),
            ("node_ids", count),
            ("element_ids", cells),
        ] {
            if self.scanner.takes(heading) {
                self.scanner.integers(count)?;
            }
        }
        let blocks = vec![Block {
            name: "block".into(),
            cells: 0..cells,
        }];
        Ok(Part {
            number,
            name,
            mesh: Arc::new(Mesh::new(points, topology)?),
            blocks,
            coordinates,
            connectivity: Vec::new(),
        })
    }

    fn part(&mut self, with_cells: &[Part]) -> Result<Part> {
        let number = self.scanner.part_number()?;
        let name = self.scanner.description().unwrap_or_default();
        let part = match self.scanner.keyword().as_deref() {
            Some("coordinates") => self.unstructured(
                number,
                name,
                with_cells.iter().find(|own| own.number == number),
            ),
            Some(line) if let Some(options) = line.strip_prefix("block") => {
                self.structured(number, name, options)
            }
            _ => Err(error!(
                Input,
                "it is cut off, or has neither coordinates nor a block"
            )),
        };
        part.within(|| format!("part {number}"))
    }
}

impl Geometry {
    /// A part that lists no elements has those of its namesake among the parts `with_cells`.
    pub fn parse(bytes: &[u8], dialect: Dialect, with_cells: &[Part]) -> Result<Self> {
        let mut scanner = Scanner::new(bytes, dialect);
        scanner.takes("c binary");
        scanner.takes("begin time step");
        scanner.description();
        scanner.description();
        let mut has_ids = |start: &str| match scanner.keyword() {
            Some(line) if line.starts_with(start) => {
                Ok(line.contains("given") || line.contains("ignore"))
            }
            _ => bail!(Input, "it is not a geometry of EnSight Gold"),
        };
        let (has_node_ids, has_element_ids) = (has_ids("node id")?, has_ids("element id")?);
        if scanner.takes("extents") {
            scanner.floats(6)?;
        }
        let mut parser = Parser {
            scanner,
            has_node_ids,
            has_element_ids,
        };
        let mut parts = Vec::new();
        while let Some(line) = parser.scanner.keyword() {
            ensure!(
                line == "part",
                Input,
                "it has {line:.40?} where a part is due"
            );
            parts.push(parser.part(with_cells)?);
        }
        ensure!(!parts.is_empty(), Input, "it is cut off, or has no parts");
        Ok(Self {
            dialect: parser.scanner.dialect,
            parts,
        })
    }
}
