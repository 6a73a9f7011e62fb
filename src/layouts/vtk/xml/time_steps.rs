//! VTK's own way to keep many steps in one file: `TimeValues` on the dataset, and on each array
//! that changes a `TimeStep` that says which of those it is for.

use std::collections::{BTreeSet, HashMap};

use super::tree::{Tree, is_array};
use crate::error::{Result, ensure, error};
use crate::layouts::vtk::outline::Node;
use crate::layouts::vtk::{Outline, Role, Slot};
use crate::series::Place;

const TIME_STEP: &str = "TimeStep";
const TIME_VALUES: &str = "TimeValues";
/// A few bytes can list many steps, and each gets a copy of its element.
const MOST_NODES: usize = 1 << 20;

fn listed_steps(node: &Node) -> impl Iterator<Item = &str> {
    let list = node.attribute(TIME_STEP).filter(|_| is_array(node));
    list.unwrap_or_default().split_ascii_whitespace()
}

/// The step of an array that lists just one.
pub fn own_step(array: &Node) -> Option<i64> {
    array.attribute(TIME_STEP)?.parse().ok()
}

/// Repeats each array that lists several steps, with all beneath it, once for each.
pub fn give_each_step_an_element(tree: &mut Tree) -> Result<()> {
    let (nodes, texts) = (
        std::mem::take(&mut tree.nodes),
        std::mem::take(&mut tree.texts),
    );
    let mut start = 0;
    while let Some(node) = nodes.get(start) {
        let steps: Result<BTreeSet<u32>, _> = listed_steps(node).map(str::parse).collect();
        let steps = steps.map_err(|_| error!(Input, "a {TIME_STEP} is not a list of steps"))?;
        if steps.is_empty() {
            tree.nodes.push(node.clone());
            tree.texts.push(texts[start].clone());
            start += 1;
            continue;
        }
        let beneath = nodes[start + 1..]
            .iter()
            .take_while(|next| next.depth > node.depth);
        let end = start + 1 + beneath.count();
        for step in steps {
            let copy = tree.nodes.len();
            ensure!(copy < MOST_NODES, Input, "it lists too many steps");
            tree.nodes.extend_from_slice(&nodes[start..end]);
            tree.texts.extend_from_slice(&texts[start..end]);
            tree.nodes[copy].set(TIME_STEP, &step.to_string());
        }
        start = end;
    }
    Ok(())
}

/// What an array stands for in VTK's reader, whatever its type.
#[derive(PartialEq, Eq, Hash)]
enum Purpose<'a> {
    Points,
    Axis(u8),
    List(&'a str),
    Data(Place, &'a str),
}

fn purpose(slot: &Slot) -> Purpose<'_> {
    match &slot.role {
        Role::Points => Purpose::Points,
        Role::Axis(axis) => Purpose::Axis(*axis),
        Role::Topology(list, _) => Purpose::List(list),
        Role::Data(key) => Purpose::Data(key.place, &key.name),
    }
}

fn is_at_time_step(node: &Node) -> bool {
    let step = node.slot.as_ref().and_then(|slot| slot.step);
    step.is_some() && step == own_step(node)
}

fn has_time_values(node: &Node) -> bool {
    node.depth == 1 && node.attribute(TIME_VALUES).is_some()
}

impl Outline {
    /// Whether any array has a `TimeStep`, taken for a step or not.
    pub fn lists_time_steps(&self) -> bool {
        self.nodes.iter().flat_map(listed_steps).next().is_some()
    }

    /// Whether its steps are those that `TimeStep` attributes give.
    pub fn is_split_by_time_step(&self) -> bool {
        self.nodes.iter().any(is_at_time_step)
    }

    /// Whether something is given both for some steps and for all.
    pub fn has_rival_arrays(&self) -> bool {
        let mut has_step = HashMap::new();
        self.slots().any(|slot| {
            let earlier = has_step.insert((slot.piece, purpose(slot)), slot.step.is_some());
            earlier == Some(slot.step.is_none())
        })
    }

    /// The time of each step from 0 on, as the file spells it.
    pub fn time_values(&self) -> Vec<&str> {
        let dataset = self.nodes.iter().find(|node| has_time_values(node));
        let times = dataset.and_then(|dataset| dataset.attribute(TIME_VALUES));
        times.unwrap_or_default().split_ascii_whitespace().collect()
    }

    /// The steps that its arrays belong to.
    pub fn step_numbers(&self) -> BTreeSet<i64> {
        self.slots().filter_map(|slot| slot.step).collect()
    }

    /// VTK expects arrays for each of the `TimeValues`. So where some steps of the `whole` file
    /// were left out, their times go too, and the rest count from 0.
    pub fn close_up_time_steps(&mut self, whole: &Self) {
        if !whole.is_split_by_time_step() || self.step_numbers() == whole.step_numbers() {
            return;
        }
        let kept = Vec::from_iter(self.step_numbers());
        let times = whole.time_values();
        let kept_times = kept
            .iter()
            .filter_map(|&step| times.get(step as usize).copied());
        let kept_times = Vec::from_iter(kept_times).join(" ");
        for node in &mut self.nodes {
            if has_time_values(node) {
                node.set(TIME_VALUES, &kept_times);
            } else if is_at_time_step(node) {
                let rank = kept.partition_point(|&step| Some(step) < own_step(node));
                node.set(TIME_STEP, &rank.to_string());
            }
        }
    }

    /// Makes an ordinary file of one that is left with a single step.
    pub fn drop_time_steps(&mut self) {
        for node in &mut self.nodes {
            if has_time_values(node) {
                node.remove(TIME_VALUES);
            } else if is_at_time_step(node) {
                node.remove(TIME_STEP);
            }
        }
    }
}
