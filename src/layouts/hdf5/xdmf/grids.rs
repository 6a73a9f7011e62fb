//! XDMF's grids as lanes.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use roxmltree::{Document, Node, ParsingOptions};

use super::cells::kind_named;
use super::items::{Items, dimensions, numbers};
use super::markup::{Markup, keyword};
use crate::disk::Input;
use crate::error::{Context, Result, bail, ensure, error};
use crate::layouts::hdf5::dofs::{DofPlan, Element};
use crate::layouts::hdf5::finding::Library;
use crate::layouts::hdf5::item::Item;
use crate::layouts::hdf5::lane::{CellsPlan, FieldPlan, Lane, MeshPlan, Moment, Piece, PointsPlan};
use crate::limits::{MAX_DEPTH, MAX_LISTED_STEPS};
use crate::series::{Place, Placement};

/// Fields in the text itself are worth a warning from this many values on.
const NOTABLE_VALUES: usize = 1 << 10;

/// What a grid comes to: lanes, each of which is its moments in turn.
type Strands = Vec<(String, Vec<Moment>)>;

fn name_of(node: Node) -> String {
    node.attribute("Name").unwrap_or("").into()
}

fn number_in<T: std::str::FromStr>(node: Node, names: &[&str]) -> Result<Option<T>> {
    let text = keyword(node, names).unwrap_or_default();
    Ok(numbers(&text)?.into_iter().next())
}

/// Whether pieces are of one mesh, and not different things that happen to be saved together.
fn are_of_one_mesh(moments: &[&Moment]) -> bool {
    let names = |moment: &&Moment| {
        moment
            .fields()
            .map(|field| field.name.clone())
            .unique()
            .collect_vec()
    };
    let pieces = || moments.iter().flat_map(|moment| &moment.pieces);
    let is_listed = |piece: &Piece| {
        !matches!(piece.mesh.cells, CellsPlan::Grid(_))
            && piece.fields.iter().all(|own| own.dofs.is_none())
    };
    let point_types = pieces()
        .flat_map(|piece| piece.mesh.points.items())
        .map(Item::scalar);
    moments.iter().map(names).all_equal()
        && pieces().all(is_listed)
        && point_types.into_iter().all_equal()
}

impl<'a> Items<'a, '_, '_> {
    fn cells(&mut self, topology: Node<'a, 'a>) -> Result<CellsPlan> {
        let kind = keyword(topology, &["TopologyType", "Type"]).unwrap_or_default();
        let base = number_in(topology, &["BaseOffset"])?.unwrap_or(0);
        if kind.ends_with("mesh") {
            let sizes: Vec<i64> = numbers(
                &keyword(topology, &["Dimensions", "NumberOfElements"]).unwrap_or_default(),
            )?;
            let size = |axis: usize| {
                sizes
                    .iter()
                    .rev()
                    .nth(axis)
                    .map_or(0, |size| size.saturating_sub(1))
            };
            return Ok(CellsPlan::Grid([0, size(0), 0, size(1), 0, size(2)]));
        }
        let items = self.nodes_in(topology)?;
        if kind == "polyvertex" && items.is_empty() {
            return Ok(CellsPlan::Vertices);
        }
        let nodes = self.of(topology)?.swap_remove(0);
        if kind == "mixed" {
            return Ok(CellsPlan::Mixed {
                stream: nodes,
                base,
            });
        }
        let (vtk_type, size) = kind_named(&kind)?;
        let stated =
            number_in(topology, &["NodesPerElement"])?.or(dimensions(items[0])?.get(1).copied());
        Ok(CellsPlan::Uniform {
            vtk_type,
            size: size.or(stated).unwrap_or(1).max(1),
            nodes,
            base,
        })
    }

    fn points(&mut self, geometry: Node<'a, 'a>) -> Result<PointsPlan> {
        let kind = keyword(geometry, &["GeometryType", "Type"]).unwrap_or("xyz".into());
        let mut items = self.of(geometry)?;
        Ok(match (kind.as_str(), items.len()) {
            ("xyz" | "xy", 1) => PointsPlan::Tuples(items.remove(0), kind.len()),
            ("x_y_z" | "x_y" | "xyz" | "xy", 2 | 3) => PointsPlan::Columns(items),
            ("vxvyvz" | "vxvy", 2 | 3) => PointsPlan::Axes(items),
            ("origin_dxdydz" | "origin_dxdy", 2) => {
                // They are given slowest axis first.
                let backwards = |item: &Item, missing: f64| {
                    let values = item.read()?.to_f64();
                    Ok::<_, crate::Error>(
                        [0, 1, 2]
                            .map(|axis| values.iter().rev().nth(axis).copied().unwrap_or(missing)),
                    )
                };
                PointsPlan::Even(Placement {
                    origin: backwards(&items[0], 0.0)?,
                    spacing: backwards(&items[1], 1.0)?,
                    ..Placement::PLAIN
                })
            }
            (_, count) => bail!(
                Input,
                "a geometry of the type {kind} with {count} item(s) is not supported"
            ),
        })
    }

    fn field(&mut self, attribute: Node<'a, 'a>) -> Result<FieldPlan> {
        let name = name_of(attribute);
        let items = self.of(attribute)?;
        if keyword(attribute, &["ItemType"]).as_deref() == Some("finiteelementfunction") {
            let degree = number_in(attribute, &["ElementDegree"])?.unwrap_or(1);
            let element = Element::new(attribute.attribute("ElementFamily").unwrap_or(""), degree)?;
            let (cell_dofs, vector, starts, cells) = items
                .into_iter()
                .collect_tuple()
                .ok_or_else(|| error!(Input, "it needs four items"))?;
            let dofs = Some(DofPlan {
                cell_dofs,
                starts,
                cells,
                mesh_cells: None,
                element,
            });
            return Ok(FieldPlan {
                name,
                place: Place::Point,
                items: vec![vector],
                dofs,
            });
        }
        let place = match keyword(attribute, &["Center"]).as_deref() {
            None | Some("node") => Place::Point,
            Some("cell") => Place::Cell,
            Some("grid" | "other") => Place::Field,
            Some(other) => bail!(Input, "values with the centre {other} are not supported"),
        };
        let is_in_text = |item: &Item| {
            item.dataset().is_none() && item.scalar().is_float() && item.count() >= NOTABLE_VALUES
        };
        if items.iter().any(is_in_text) {
            self.library.pass_over::<()>(
                self.path,
                Err(error!(Input, "field {name} is in the XML itself")),
            );
        }
        Ok(FieldPlan {
            name,
            place,
            items,
            dofs: None,
        })
    }

    fn piece(&mut self, grid: Node<'a, 'a>) -> Result<Piece> {
        let part = |name: &str| {
            self.markup
                .child(grid, name)?
                .ok_or_else(|| error!(Input, "a grid has no {name}"))
        };
        let (topology, geometry) = (part("Topology")?, part("Geometry")?);
        let mesh = MeshPlan {
            points: self.points(geometry)?,
            cells: self.cells(topology)?,
        };
        let mut fields = Vec::new();
        for attribute in self.markup.children(grid, &["Attribute"])? {
            let field = self
                .field(attribute)
                .within(|| format!("field {}", name_of(attribute)));
            fields.extend(self.library.pass_over(self.path, field));
        }
        Ok(Piece { mesh, fields })
    }

    /// The grid's own time, or one for each of its `children`.
    fn times(&mut self, grid: Node<'a, 'a>) -> Result<Vec<f64>> {
        let Some(time) = self.markup.child(grid, "Time")? else {
            return Ok(Vec::new());
        };
        let values = match time.attribute("Value") {
            Some(text) => numbers(text)?,
            None => self.of(time)?[0].read()?.to_f64(),
        };
        match (keyword(time, &["TimeType", "Type"]).as_deref(), &values[..]) {
            (Some("hyperslab"), &[start, stride, count]) => Ok((0..MAX_LISTED_STEPS
                .min(count as usize))
                .map(|at| start + stride * at as f64)
                .collect()),
            _ => Ok(values),
        }
    }

    /// The strands of a grid's children in turn. The first of each carry on from each other, and so on.
    fn in_sequence(
        &mut self,
        grid: Node<'a, 'a>,
        children: &[Node<'a, 'a>],
        depth: usize,
    ) -> Result<Strands> {
        let times = self.times(grid)?;
        let mut strands = Strands::new();
        let mut first_cause = None;
        for (index, &child) in children.iter().enumerate() {
            let found = self.strands(child, times.get(index).copied(), depth + 1);
            first_cause = first_cause.or(found.as_ref().err().cloned());
            let found = self.library.pass_over(self.path, found).unwrap_or_default();
            let is_alone = found.len() == 1;
            for (rank, (label, moments)) in found.into_iter().enumerate() {
                if rank == strands.len() {
                    strands.push((if is_alone { name_of(grid) } else { label }, Vec::new()));
                }
                strands[rank].1.extend(moments);
            }
        }
        match first_cause.filter(|_| strands.is_empty()) {
            Some(cause) => Err(cause),
            None => Ok(strands),
        }
    }

    fn strands(&mut self, grid: Node<'a, 'a>, time: Option<f64>, depth: usize) -> Result<Strands> {
        ensure!(
            depth < MAX_DEPTH,
            Input,
            "its grids are nested more than {MAX_DEPTH} deep"
        );
        let children = self.markup.children(grid, &["Grid"])?;
        if keyword(grid, &["CollectionType"]).as_deref() == Some("temporal") {
            return self.in_sequence(grid, &children, depth);
        }
        let time = self
            .times(grid)?
            .first()
            .copied()
            .or(time)
            .filter(|time| time.is_finite());
        if children.is_empty() {
            let moment = Moment {
                origin: self.origin.clone(),
                number: 0,
                time,
                pieces: vec![self.piece(grid)?],
            };
            return Ok(vec![(name_of(grid), vec![moment])]);
        }
        let mut strands = Strands::new();
        for child in children {
            strands.extend(self.strands(child, time, depth + 1)?);
        }
        // Some writers leave out that their collection is one of steps.
        let moments = Vec::from_iter(strands.iter().flat_map(|(_, moments)| moments));
        let times = || moments.iter().map(|moment| moment.time.map(f64::to_bits));
        if moments.len() > 1
            && moments.len() == strands.len()
            && times().all_unique()
            && !times().contains(&None)
        {
            return Ok(vec![(
                name_of(grid),
                strands.into_iter().flat_map(|(_, own)| own).collect(),
            )]);
        }
        Ok(side_by_side(name_of(grid), strands))
    }
}

/// Makes one strand of those that are the pieces of one mesh at every step.
fn side_by_side(label: String, strands: Strands) -> Strands {
    let times = |(_, moments): &(String, Vec<Moment>)| {
        moments.iter().map(|moment| moment.time).collect_vec()
    };
    let firsts = Vec::from_iter(strands.iter().filter_map(|(_, moments)| moments.first()));
    if !strands.iter().map(times).all_equal() || !are_of_one_mesh(&firsts) {
        return strands;
    }
    let joined = strands
        .into_iter()
        .map(|(_, moments)| moments)
        .reduce(|mut all, next| {
            for (moment, more) in all.iter_mut().zip(next) {
                moment.pieces.extend(more.pieces);
            }
            all
        });
    Vec::from_iter(joined.map(|moments| (label, moments)))
}

/// Those in the `text` of the index at `path`.
fn lanes_in(text: &str, path: &Path, library: &mut Library) -> Result<Vec<Lane>> {
    let options = ParsingOptions {
        allow_dtd: true,
        ..ParsingOptions::default()
    };
    let document = Document::parse_with_options(text.trim_start(), options);
    let document =
        document.map_err(|cause| error!(Input, "it is cut off or malformed: {cause}"))?;
    let markup = Markup::new(document.root());
    let mut items = Items {
        markup: &markup,
        path,
        origin: Arc::from(path),
        library,
        parsed: HashMap::new(),
    };
    let mut found = Vec::new();
    for domain in markup.children(document.root_element(), &["Domain"])? {
        for grid in markup.children(domain, &["Grid"])? {
            match items.strands(grid, None, 0) {
                Ok(strands) => found.extend(strands.into_iter().map(Ok)),
                Err(cause) => found.push(Err(cause)),
            }
        }
    }
    let lane = |(label, mut moments): (String, Vec<Moment>)| {
        for (number, moment) in (0..).zip(&mut moments) {
            moment.number = number;
        }
        Lane {
            has_index: true,
            label,
            moments,
        }
    };
    Ok(library
        .all_but_omissions(path, found)?
        .into_iter()
        .map(lane)
        .collect())
}

pub fn lanes(path: &Path, library: &mut Library) -> Result<Vec<Lane>> {
    lanes_in(
        &String::from_utf8_lossy(&Input::open(path)?.read_all()?),
        path,
        library,
    )
}
