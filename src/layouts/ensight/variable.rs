//! A variable's values at one step. Only the geometry says how many there are.

use super::case_file::Variable;
use super::geometry::{Geometry, Part};
use super::scanner::{List, Scanner};
use crate::error::{Result, ensure, error};
use crate::series::{Array, Place, Places};

/// What a file has for one part.
pub struct PartValues {
    /// Among the geometry's.
    pub part: usize,
    /// None if it leaves some of the values undefined.
    pub array: Option<Array>,
    /// Each with where it is in the array.
    pub lists: Vec<(Places, List)>,
}

fn part_values(
    scanner: &mut Scanner,
    variable: &Variable,
    (index, part): (usize, &Part),
) -> Result<PartValues> {
    let tuples = match variable.place {
        Place::Point => part.mesh.points().count(),
        _ => part.mesh.topology().cell_count(),
    };
    let mut blocks = Vec::from_iter(&part.blocks);
    let mut lists = Vec::new();
    let mut is_defined = true;
    let mut covered = 0;
    while let Some(line) = scanner.peek().filter(|line| line != "part") {
        scanner.keyword();
        let (name, option) = line.split_once(' ').unwrap_or((&line, ""));
        let range = match blocks.iter().position(|block| block.name == name) {
            _ if variable.place == Place::Point => lists.is_empty().then_some(0..tuples),
            found => found.map(|at| blocks.remove(at).cells.clone()),
        };
        let range = range.ok_or_else(|| {
            error!(
                Input,
                "it has {name:.40?}, which part {} does not", part.number
            )
        })?;
        let mut count = range.len();
        match option.trim() {
            "undef" => drop(scanner.floats(1)?),
            "partial" => {
                count = scanner.count()?;
                scanner.integers(count)?;
            }
            _ => covered += count,
        }
        is_defined &= option.is_empty();
        for component in 0..variable.components {
            lists.push((
                Places::column(component, variable.components, range.clone()),
                scanner.floats(count)?,
            ));
        }
    }
    let first = lists.first().filter(|_| is_defined && covered == tuples);
    let array = first.map(|(_, first)| {
        let mut array = Array::zeros(first.values.scalar(), variable.components, tuples);
        lists
            .iter()
            .for_each(|(places, list)| places.put(&list.values, &mut array));
        array
    });
    Ok(PartValues {
        part: index,
        array,
        lists,
    })
}

pub fn parse(bytes: &[u8], variable: &Variable, geometry: &Geometry) -> Result<Vec<PartValues>> {
    let mut scanner = Scanner::new(bytes, geometry.dialect);
    scanner.takes("begin time step");
    ensure!(
        scanner.description().is_some(),
        Input,
        "it is empty or cut off"
    );
    let mut parts = Vec::<PartValues>::new();
    while let Some(line) = scanner.keyword() {
        ensure!(
            line == "part",
            Input,
            "it has {line:.40?} where a part is due"
        );
        let number = scanner.count()?;
        let is_it = |(index, part): &(usize, &Part)| {
            part.number == number && parts.iter().all(|own| own.part != *index)
        };
        let part = geometry.parts.iter().enumerate().find(is_it);
        let part = part.ok_or_else(|| {
            error!(
                Input,
                "its part {number} is not in the geometry, or comes twice"
            )
        })?;
        parts.push(part_values(&mut scanner, variable, part)?);
    }
    Ok(parts)
}
