//! VTKHDF: VTK's own datasets in HDF5, with their steps and partitions end to end.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;

use super::finding::Library;
use super::item::Item;
use super::lane::{CellsPlan, FieldPlan, Lane, MeshPlan, Moment, Piece, PointsPlan, list_name};
use super::open_file::OpenFile;
use crate::error::{Context, Result, bail, ensure, error};
use crate::limits::MAX_LISTED_STEPS;
use crate::series::{CellGroup, Place, Placement};

pub const ROOT: &str = "VTKHDF";
/// In the order of the columns of their offsets.
const POLYDATA: [(&str, CellGroup); 4] = [
    ("Vertices/", CellGroup::Verts),
    ("Lines/", CellGroup::Lines),
    ("Polygons/", CellGroup::Polys),
    ("Strips/", CellGroup::Strips),
];

/// A column of a small dataset: the number of something in each partition, or its offset at each step.
#[derive(Clone)]
struct Counter {
    counts: String,
    offsets: String,
    column: usize,
}

/// A list of lists, such as the cells' points.
struct Nested {
    /// The datasets, each with its name in a topology.
    ends: (String, String),
    entries: (String, String),
    lists: Counter,
    items: Counter,
}

impl Counter {
    fn new(counts: &str, offsets: &str, column: usize) -> Self {
        Self {
            counts: counts.into(),
            offsets: format!("Steps/{offsets}"),
            column,
        }
    }
}

fn cells_in(folder: &str, group: CellGroup, column: usize) -> Nested {
    Nested {
        ends: (format!("{folder}Offsets"), list_name(group, "offsets")),
        entries: (
            format!("{folder}Connectivity"),
            list_name(group, "connectivity"),
        ),
        lists: Counter::new(&format!("{folder}NumberOfCells"), "CellOffsets", column),
        items: Counter::new(
            &format!("{folder}NumberOfConnectivityIds"),
            "ConnectivityIdOffsets",
            column,
        ),
    }
}

fn polyhedra() -> [Nested; 2] {
    let named = |dataset: &str, list| (dataset.into(), list_name(CellGroup::Cells, list));
    [
        Nested {
            ends: named("FaceOffsets", "face_offsets"),
            entries: named("FaceConnectivity", "face_connectivity"),
            lists: Counter::new("NumberOfFaces", "FaceOffsetsOffsets", 0),
            items: Counter::new("NumberOfFaceConnectivityIds", "FaceConnectivityOffsets", 0),
        },
        Nested {
            ends: named("PolyhedronOffsets", "polyhedron_offsets"),
            entries: named("PolyhedronToFaces", "polyhedron_to_faces"),
            lists: Counter::new("NumberOfCells", "CellOffsets", 0),
            items: Counter::new(
                "NumberOfPolyhedronToFaceIds",
                "PolyhedronToFaceIdOffsets",
                0,
            ),
        },
    ]
}

/// One partition at one step.
#[derive(Clone, Copy)]
struct Partition {
    step: usize,
    /// How many there are.
    steps: usize,
    /// Of the step's first, among all steps'.
    first: usize,
    /// Among the step's.
    rank: usize,
}

/// The group of one dataset, which is the root or a block of a composite.
struct Block<'a> {
    file: &'a mut OpenFile,
    group: &'a str,
    /// The small datasets that were read, with their columns. None for one that is not there.
    tables: HashMap<String, Option<(Vec<i64>, usize)>>,
    /// The arrays that can be read, and why others cannot.
    arrays: Vec<(Place, String)>,
    omissions: Vec<crate::Error>,
}

fn folder_of(place: Place) -> &'static str {
    if place == Place::Point {
        "PointData"
    } else {
        "CellData"
    }
}

impl Block<'_> {
    fn whole(&mut self, name: &str) -> Result<Item> {
        self.file
            .dataset(&format!("{}/{name}", self.group))
            .map(Item::whole)
    }

    /// So many `rows` from `first` on.
    fn rows(&mut self, name: &str, first: usize, rows: usize) -> Result<Item> {
        let whole = self.whole(name)?;
        let width = whole.dataset().map_or(1, |dataset| dataset.row_values());
        whole.part(first.saturating_mul(width), rows.saturating_mul(width))
    }

    /// None if there is no such table.
    fn entry(&mut self, name: &str, row: usize, column: usize) -> Result<Option<usize>> {
        if !self.tables.contains_key(name) {
            let table = match self.whole(name) {
                Ok(item) => Some((
                    item.read()?.to_i64(),
                    item.dataset().map_or(1, |own| own.row_values()),
                )),
                Err(_) => None,
            };
            self.tables
                .insert(name.into(), table.filter(|(values, _)| !values.is_empty()));
        }
        let Some((values, width)) = &self.tables[name] else {
            return Ok(None);
        };
        let value = values.get(row.saturating_mul(*width).saturating_add(column));
        let value =
            value.and_then(|&value| u32::try_from(value >> 16).ok().map(|_| value as usize));
        value
            .map(Some)
            .ok_or_else(|| error!(Input, "{name} is too short, or out of range"))
    }

    /// Where a partition's own start among a step's, and how many it has.
    fn within_step(&mut self, counts: &str, at: Partition) -> Result<(usize, usize)> {
        let mut count =
            |rank| Ok::<_, crate::Error>(self.entry(counts, at.first + rank, 0)?.unwrap_or(0));
        let before: usize = (0..at.rank).map(&mut count).sum::<Result<_>>()?;
        Ok((before, count(at.rank)?))
    }

    /// The same among all steps'.
    fn stretch(&mut self, counter: &Counter, at: Partition) -> Result<(usize, usize)> {
        let (before, count) = self.within_step(&counter.counts, at)?;
        // VTK gives the offsets of faces for each partition, and the others for each step.
        let rows = self.whole(&counter.offsets).map_or(0, |own| own.count());
        let is_by_partition = counter.offsets.contains("Face") && rows > at.steps;
        let row = if is_by_partition { at.first } else { at.step };
        let offset = self.entry(&counter.offsets, row, counter.column)?;
        Ok((offset.unwrap_or(0) + before, count))
    }

    fn add_nested(
        &mut self,
        nested: &Nested,
        at: Partition,
        lists: &mut Vec<(String, Item)>,
    ) -> Result<()> {
        let (first_list, count) = self.stretch(&nested.lists, at)?;
        let (first_item, items) = self.stretch(&nested.items, at)?;
        if count == 0 {
            return Ok(());
        }
        // Each partition's offsets start with a zero. Writers disagree on whether a step's offset
        // counts those of earlier steps.
        let ends = self.whole(&nested.ends.0)?;
        let value_at = |index: usize| Some(ends.part(index, 1).ok()?.read().ok()?.to_i64()[0]);
        let fits = |&start: &usize| {
            value_at(start) == Some(0) && value_at(start + count) == Some(items as i64)
        };
        let start = [first_list + at.rank + at.first, first_list + at.rank]
            .into_iter()
            .find(fits);
        let start =
            start.ok_or_else(|| error!(Input, "{} does not fit its counts", nested.ends.0))?;
        lists.push((nested.ends.1.clone(), ends.part(start + 1, count)?));
        lists.push((
            nested.entries.1.clone(),
            self.rows(&nested.entries.0, first_item, items)?,
        ));
        Ok(())
    }

    /// `stretches` are those of the points and of the cells: where the step's start unless an array
    /// has its own offsets, where the partition's start among them, and their number.
    fn fields(&mut self, step: usize, stretches: [(usize, usize, usize); 2]) -> Vec<FieldPlan> {
        let mut fields = Vec::new();
        for (place, name) in self.arrays.clone() {
            let (offset, before, rows) = stretches[usize::from(place == Place::Cell)];
            let folder = folder_of(place);
            let own_offset = self.entry(&format!("Steps/{folder}Offsets/{name}"), step, 0);
            let item = own_offset.and_then(|own| {
                self.rows(
                    &format!("{folder}/{name}"),
                    own.unwrap_or(offset) + before,
                    rows,
                )
            });
            match item {
                Ok(item) => fields.push(FieldPlan {
                    name,
                    place,
                    items: vec![item],
                    dofs: None,
                }),
                Err(cause) => self.omissions.push(cause),
            }
        }
        fields
    }

    fn piece(&mut self, groups: &[Nested], at: Partition) -> Result<Piece> {
        let mut lists = Vec::new();
        let mut cells = (0, 0, 0);
        for nested in groups {
            self.add_nested(nested, at, &mut lists)?;
            let (before, count) = self.within_step(&nested.lists.counts, at)?;
            let (first, _) = self.stretch(&nested.lists, at)?;
            cells = (cells.0 + first - before, cells.1 + before, cells.2 + count);
        }
        if let [_] = groups
            && cells.2 > 0
        {
            lists.push((
                list_name(CellGroup::Cells, "types"),
                self.rows("Types", cells.0 + cells.1, cells.2)?,
            ));
            if self.within_step("NumberOfFaces", at)?.1 > 0 {
                polyhedra()
                    .iter()
                    .try_for_each(|nested| self.add_nested(nested, at, &mut lists))?;
            }
        }
        let counter = Counter::new("NumberOfPoints", "PointOffsets", 0);
        let (before, count) = self.within_step(&counter.counts, at)?;
        let (first, _) = self.stretch(&counter, at)?;
        Ok(Piece {
            mesh: MeshPlan {
                points: PointsPlan::Tuples(self.rows("Points", first, count)?, 3),
                cells: CellsPlan::Lists(lists),
            },
            fields: self.fields(at.step, [(first - before, before, count), cells]),
        })
    }

    fn pieces(&mut self, groups: &[Nested], step: usize, steps: usize) -> Result<Vec<Piece>> {
        let all = self.whole("NumberOfPoints")?.count();
        let first = self.entry("Steps/PartOffsets", step, 0)?.unwrap_or(0);
        let usual = if all.is_multiple_of(steps) {
            all / steps
        } else {
            all
        };
        let count = self.entry("Steps/NumberOfParts", step, 0)?.unwrap_or(usual);
        ensure!(
            (1..=all).contains(&count),
            Input,
            "step {step} has {count} partitions"
        );
        (0..count)
            .map(|rank| {
                self.piece(
                    groups,
                    Partition {
                        step,
                        steps,
                        first,
                        rank,
                    },
                )
            })
            .collect()
    }

    /// With steps, an image's arrays have an axis for them in front.
    fn image(&mut self, step: Option<usize>) -> Result<Piece> {
        let attributes = self.file.attributes(self.group);
        let numbers = |name: &str| {
            attributes.get(name).and_then(|own| {
                own.to_f64s().or(own
                    .to_i64s()
                    .map(|all| all.iter().map(|&x| x as f64).collect()))
            })
        };
        let extent = attributes
            .get("WholeExtent")
            .and_then(|own| own.to_i64s()?.try_into().ok());
        let plain = Placement::PLAIN;
        let placement = Placement {
            origin: numbers("Origin")
                .and_then(|own| own.try_into().ok())
                .unwrap_or(plain.origin),
            spacing: numbers("Spacing")
                .and_then(|own| own.try_into().ok())
                .unwrap_or(plain.spacing),
            direction: numbers("Direction")
                .and_then(|own| own.try_into().ok())
                .unwrap_or(plain.direction),
        };
        let fields = match step {
            Some(step) => self.fields(step, [(step, 0, 1); 2]),
            None => {
                let arrays = self.arrays.clone();
                let whole = |(place, name): (Place, String)| {
                    let items = vec![self.whole(&format!("{}/{name}", folder_of(place)))?];
                    Ok(FieldPlan {
                        name,
                        place,
                        items,
                        dofs: None,
                    })
                };
                arrays.into_iter().map(whole).collect::<Result<_>>()?
            }
        };
        let cells =
            CellsPlan::Grid(extent.ok_or_else(|| error!(Input, "its image has no WholeExtent"))?);
        Ok(Piece {
            mesh: MeshPlan {
                points: PointsPlan::Even(placement),
                cells,
            },
            fields,
        })
    }

    fn list_arrays(&mut self) {
        for place in [Place::Point, Place::Cell] {
            let folder = folder_of(place);
            for name in self.file.datasets_in(&format!("{}/{folder}", self.group)) {
                match self.whole(&format!("{folder}/{name}")) {
                    Ok(_) => self.arrays.push((place, name)),
                    Err(cause) => self.omissions.push(cause),
                }
            }
        }
    }

    fn lane(&mut self, path: &Path, kind: &str) -> Result<Lane> {
        let groups = match kind {
            "UnstructuredGrid" => vec![cells_in("", CellGroup::Cells, 0)],
            "PolyData" => Vec::from_iter(
                (0..)
                    .zip(POLYDATA)
                    .map(|(column, (folder, group))| cells_in(folder, group, column)),
            ),
            "ImageData" => Vec::new(),
            other => bail!(Input, "VTKHDF's {other} is not supported"),
        };
        self.list_arrays();
        let of_steps = self.file.attributes(&format!("{}/Steps", self.group));
        let count = of_steps
            .get("NSteps")
            .and_then(|own| own.to_u64s()?.first().copied());
        let count = count.map(|count| count as usize).filter(|&count| count > 0);
        ensure!(
            count <= Some(MAX_LISTED_STEPS),
            Input,
            "it has more than {MAX_LISTED_STEPS} steps"
        );
        let times = self.whole("Steps/Values").and_then(|item| item.read());
        let times = times.map_or(Vec::new(), |times| times.to_f64());
        let origin = Arc::<Path>::from(path);
        let mut moments = Vec::new();
        for step in 0..count.unwrap_or(1) {
            let pieces = match kind {
                "ImageData" => vec![self.image(count.map(|_| step))?],
                _ => self.pieces(&groups, step, count.unwrap_or(1))?,
            };
            let time = times.get(step).copied().filter(|time| time.is_finite());
            moments.push(Moment {
                origin: origin.clone(),
                number: step as i64,
                time,
                pieces,
            });
            self.omissions.truncate(1);
        }
        let label = self.group.rsplit_once('/').map_or("", |(_, name)| name);
        Ok(Lane {
            has_index: false,
            label: label.into(),
            moments,
        })
    }
}

fn kind_of(file: &OpenFile, group: &str) -> Option<String> {
    file.attributes(group)
        .get("Type")?
        .as_str()
        .map(String::from)
}

/// One for the dataset, or one for each block of a composite.
pub fn lanes(path: &Path, library: &mut Library) -> Result<Vec<Lane>> {
    let file = library.open(path)?;
    // The first version did not have to say.
    let guess = if file.attributes(ROOT).contains_key("WholeExtent") {
        "ImageData"
    } else {
        "UnstructuredGrid"
    };
    let kind = kind_of(file, ROOT).unwrap_or(guess.into());
    let blocks = match kind.as_str() {
        "MultiBlockDataSet" | "PartitionedDataSetCollection" => {
            let groups = file
                .groups_in(ROOT)
                .into_iter()
                .map(|name| format!("{ROOT}/{name}"));
            groups
                .filter_map(|group| Some((kind_of(file, &group)?, group)))
                .collect_vec()
        }
        _ => vec![(kind, ROOT.into())],
    };
    let mut found = Vec::new();
    for (kind, group) in &blocks {
        let mut block = Block {
            file,
            group,
            tables: HashMap::new(),
            arrays: Vec::new(),
            omissions: Vec::new(),
        };
        found.push(block.lane(path, kind).within(|| group));
        found.extend(block.omissions.into_iter().map(Err));
    }
    library.all_but_omissions(path, found)
}
