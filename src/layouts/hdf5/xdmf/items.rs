//! XDMF's `DataItem`. HDF5's own type and shape count, since writers often misstate them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use roxmltree::{Node, NodeId};

use super::markup::{Markup, keyword, text_of};
use crate::disk::without_dots;
use crate::error::{Result, bail, ensure, error};
use crate::layouts::hdf5::finding::Library;
use crate::layouts::hdf5::item::Item;
use crate::limits::MAX_DEPTH;
use crate::series::{Array, Scalar};

pub struct Items<'a, 'l, 'i> {
    pub markup: &'a Markup<'a>,
    /// The index's own.
    pub path: &'a Path,
    pub origin: Arc<Path>,
    pub library: &'l mut Library<'i>,
    /// The lists in the text, which steps may share.
    pub parsed: HashMap<NodeId, Item>,
}

pub fn numbers<T: std::str::FromStr>(text: &str) -> Result<Vec<T>> {
    let words = text.split(|letter: char| letter.is_whitespace() || letter == ',');
    let parse = |word: &str| {
        word.parse()
            .map_err(|_| error!(Input, "{word:.40} is not a number of its type"))
    };
    words.filter(|word| !word.is_empty()).map(parse).collect()
}

pub fn dimensions(node: Node) -> Result<Vec<usize>> {
    numbers(node.attribute("Dimensions").unwrap_or(""))
}

/// The values of a `whole` of this `shape` that a slab chooses, if they follow each other.
fn slab(whole: &Item, shape: &[usize], [starts, strides, counts]: [&[usize]; 3]) -> Result<Item> {
    let has_shape = [starts, strides, counts]
        .iter()
        .all(|own| own.len() == shape.len())
        && shape
            .iter()
            .try_fold(1, |all: usize, &size| all.checked_mul(size))
            == Some(whole.count());
    ensure!(has_shape, Input, "a hyperslab does not fit its dataset");
    let (mut first, mut count) = (0usize, 1usize);
    for (&size, &start, &stride, &own) in itertools::izip!(shape, starts, strides, counts) {
        ensure!(
            start.saturating_add(own) <= size,
            Input,
            "a hyperslab lies outside its dataset"
        );
        let has_no_gaps = (stride == 1 || own == 1) && (count <= 1 || own == size);
        ensure!(has_no_gaps, Input, "a hyperslab with gaps is not supported");
        first = first.saturating_mul(size).saturating_add(start);
        count = count.saturating_mul(own);
    }
    whole.part(first, count)
}

fn shape_of(item: &Item) -> Vec<usize> {
    item.dataset()
        .map_or(vec![item.count()], |dataset| dataset.shape.clone())
}

impl<'a> Items<'a, '_, '_> {
    pub fn nodes_in(&self, parent: Node<'a, 'a>) -> Result<Vec<Node<'a, 'a>>> {
        self.markup
            .children(parent, &["DataItem", "DataStructure", "DataTransform"])
    }

    /// From `file.h5:/path`, after which OpenGeoSys puts `|starts:strides:counts:shape`.
    fn stored(&mut self, text: &str) -> Result<Item> {
        let (address, selection) = text.split_once('|').unwrap_or((text, ""));
        let split = address
            .find(":/")
            .filter(|&at| at > 1)
            .or(address.rfind(':'));
        let split = split.ok_or_else(|| error!(Input, "{text:.80} names no dataset"))?;
        let name = address[..split].trim().replace('\\', "/");
        let folder = self.path.parent().unwrap_or(Path::new(""));
        // A path from where the solver ran means nothing here.
        let as_written = Some(without_dots(&folder.join(&name)))
            .filter(|path| Path::new(&name).is_relative() && path.exists());
        let path = as_written.unwrap_or_else(|| folder.join(name.rsplit('/').next().unwrap_or("")));
        let whole = Item::whole(
            self.library
                .open(&path)?
                .dataset(address[split + 1..].trim())?,
        );
        if selection.is_empty() {
            return Ok(whole);
        }
        let lists: Vec<Vec<usize>> = selection.split(':').map(numbers).try_collect()?;
        let [starts, strides, counts, ..] = &lists[..] else {
            bail!(Input, "{selection:.80} is no hyperslab");
        };
        slab(&whole, &shape_of(&whole), [starts, strides, counts])
    }

    fn in_text(&mut self, node: Node) -> Result<Item> {
        if let Some(known) = self.parsed.get(&node.id()) {
            return Ok(known.clone());
        }
        let text = text_of(node);
        let array = match keyword(node, &["NumberType", "DataType"]).as_deref() {
            None | Some("float") => Array::new(1, &numbers::<f64>(&text)?)?,
            _ => Array::from_integers(Scalar::Int64, 1, &numbers::<i64>(&text)?),
        };
        let item = Item::Given(Arc::new(array));
        self.parsed.insert(node.id(), item.clone());
        Ok(item)
    }

    fn hyperslab(&mut self, node: Node<'a, 'a>, depth: usize) -> Result<Item> {
        let [selection, source] = self.nodes_in(node)?[..] else {
            bail!(Input, "a hyperslab needs two items");
        };
        let selection = self.item(selection, depth + 1)?.read()?.to_i64();
        let selection = Vec::from_iter(selection.into_iter().map(|number| number as usize));
        let rank = selection.len() / 3;
        let whole = self.item(source, depth + 1)?;
        let shape = Some(shape_of(&whole)).filter(|shape| shape.len() == rank);
        let shape = shape.map_or_else(|| dimensions(source), Ok)?;
        slab(
            &whole,
            &shape,
            [0, 1, 2].map(|row| &selection[row * rank..][..rank]),
        )
    }

    fn item(&mut self, node: Node<'a, 'a>, depth: usize) -> Result<Item> {
        ensure!(
            depth < MAX_DEPTH,
            Input,
            "its items are nested more than {MAX_DEPTH} deep"
        );
        match keyword(node, &["ItemType", "Type"]).as_deref() {
            None | Some("uniform") => match keyword(node, &["Format"]).as_deref() {
                None | Some("xml") => self.in_text(node),
                Some("hdf" | "hdf5" | "h5") => self.stored(text_of(node).trim()),
                Some(other) => bail!(Input, "items in the format {other} are not supported"),
            },
            Some("hyperslab") => self.hyperslab(node, depth),
            Some(other) => bail!(Input, "items of the type {other} are not supported"),
        }
    }

    /// Those of an element. A function that joins columns counts as those columns.
    pub fn of(&mut self, parent: Node<'a, 'a>) -> Result<Vec<Item>> {
        let mut nodes = self.nodes_in(parent)?;
        if let [only] = nodes[..]
            && let Some(function) = keyword(only, &["Function"])
        {
            nodes = self.nodes_in(only)?;
            let columns = (0..nodes.len()).map(|at| format!("${at}")).join(",");
            let is_join = function.replace(' ', "") == format!("join({columns})");
            ensure!(
                is_join,
                Input,
                "the function {function:.80} is not supported"
            );
        }
        ensure!(
            !nodes.is_empty(),
            Input,
            "a {} has no items",
            parent.tag_name().name()
        );
        nodes.into_iter().map(|node| self.item(node, 0)).collect()
    }
}
