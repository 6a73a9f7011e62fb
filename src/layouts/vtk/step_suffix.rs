//! svPost's combined layout, where one file has `velocity_00100`, `velocity_00110` and so on.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::outline::{Node, TIME_ARRAYS};
use super::{Format, Outline, Role, Slot};
use crate::series::{FieldKey, Place};

/// A step is padded to this many digits.
const STEP_DIGITS: usize = 5;
/// A time, as in inlet files, has at least this many decimals.
const TIME_DECIMALS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum Suffix {
    Step(i64),
    Time(f64),
}

fn parse(name: &str) -> Option<(&str, Suffix)> {
    let (field, suffix) = name
        .rsplit_once('_')
        .filter(|(field, _)| !field.is_empty())?;
    let is_digits = |text: &str, least: usize| {
        text.len() >= least && text.bytes().all(|byte| byte.is_ascii_digit())
    };
    match suffix.split_once('.') {
        None if is_digits(suffix, STEP_DIGITS) => Some((field, Suffix::Step(suffix.parse().ok()?))),
        Some((whole, decimals)) if is_digits(whole, 1) && is_digits(decimals, TIME_DECIMALS) => {
            Some((field, Suffix::Time(suffix.parse().ok()?)))
        }
        _ => None,
    }
}

/// What the names of a file's point and cell arrays say, taken together.
#[derive(Default)]
struct Survey {
    /// The names without a suffix.
    plain: BTreeSet<String>,
    /// For each field, its names with a suffix.
    suffixed: HashMap<String, BTreeSet<String>>,
    /// Whether any suffix starts with a zero.
    is_padded: bool,
    has_steps: bool,
    /// Ascending, each once.
    times: Vec<f64>,
}

impl Survey {
    fn of(outline: &Outline) -> Self {
        let mut survey = Self::default();
        let keys = outline.slots().filter_map(Slot::key);
        for key in keys.filter(|key| key.place != Place::Field) {
            survey.add(&key.name);
        }
        survey.times.sort_by(f64::total_cmp);
        survey.times.dedup();
        survey
    }

    fn add(&mut self, name: &str) {
        let Some((field, suffix)) = parse(name) else {
            self.plain.insert(name.into());
            return;
        };
        let names = self.suffixed.entry(field.into()).or_default();
        names.insert(name.into());
        self.is_padded |= name[field.len()..].starts_with("_0");
        match suffix {
            Suffix::Step(_) => self.has_steps = true,
            Suffix::Time(time) => self.times.push(time),
        }
    }

    /// A lone `f_13288` is just a name.
    fn is_combined(&self) -> bool {
        self.is_padded || self.suffixed.values().any(|names| names.len() > 1)
    }

    /// svPost gives static data, such as `wallproperty_00000`, the suffix of step 0. But if all
    /// fields have only that, the file holds step 0.
    fn static_fields(&self) -> BTreeSet<&str> {
        let is_at_zero = |name: &String| matches!(parse(name), Some((_, Suffix::Step(0))));
        let mut statics: BTreeSet<_> = self
            .suffixed
            .iter()
            .filter(|(_, names)| names.iter().all(is_at_zero))
            .map(|(field, _)| field.as_str())
            .collect();
        if statics.len() == self.suffixed.len() {
            statics.clear();
        }
        statics
    }

    /// The field and step of an array, unless its suffix is to stay part of its name.
    fn read(&self, key: &FieldKey) -> Option<Stepped> {
        let (field, suffix) = parse(&key.name)?;
        if key.place == Place::Field || self.plain.contains(field) {
            return None;
        }
        let (number, time) = match suffix {
            Suffix::Step(number) => (number, None),
            Suffix::Time(_) if self.has_steps => return None,
            Suffix::Time(time) => {
                let rank = self.times.partition_point(|&earlier| earlier < time);
                (rank as i64, Some(time))
            }
        };
        Some(Stepped {
            field: field.into(),
            number,
            time,
        })
    }
}

/// One step of one field.
struct Stepped {
    field: String,
    number: i64,
    time: Option<f64>,
}

/// Moves step suffixes from the outline's keys to its slots, and returns the steps found.
pub fn split(outline: &mut Outline) -> BTreeMap<i64, Option<f64>> {
    let survey = Survey::of(outline);
    if outline.format != Format::Xml || !survey.is_combined() {
        return BTreeMap::new();
    }
    let statics = survey.static_fields();
    let mut steps = BTreeMap::new();
    for node in &mut outline.nodes {
        if let Some(slot) = &mut node.slot
            && let Role::Data(key) = &mut slot.role
            && let Some(stepped) = survey.read(key)
        {
            if !statics.contains(stepped.field.as_str()) {
                slot.step = Some(stepped.number);
                steps.insert(stepped.number, stepped.time);
            }
            key.name = stepped.field;
        }
    }
    outline.number_copies();
    steps
}

/// Whether two arrays are data that differ at most in name and step.
fn is_same_kind(slot: &Slot, other: &Slot) -> bool {
    let (Some(key), Some(other_key)) = (slot.key(), other.key()) else {
        return false;
    };
    slot.piece == other.piece
        && key.place == other_key.place
        && key.scalar == other_key.scalar
        && key.components == other_key.components
}

/// The same, with each array taken for the field and step that it has in `stored`.
pub fn split_like(outline: &mut Outline, stored: &Outline) -> BTreeMap<i64, Option<f64>> {
    for (node, stored_node) in outline.nodes.iter_mut().zip(&stored.nodes) {
        if let Some(slot) = &mut node.slot
            && let Some(stored_slot) = &stored_node.slot
            && is_same_kind(slot, stored_slot)
        {
            *slot = stored_slot.clone();
        }
    }
    let numbers = outline.step_numbers().into_iter();
    numbers.map(|number| (number, None)).collect()
}

/// The key of `slot`, if its array belongs to one step of many.
fn stepped_key(slot: &Slot) -> Option<&FieldKey> {
    slot.key().filter(|_| slot.step.is_some())
}

fn gives_time(node: &Node) -> bool {
    let Some(slot) = &node.slot else {
        return false;
    };
    let Some(key) = slot.key() else {
        return false;
    };
    let suffix = node.attribute("Name").and_then(parse);
    let has_time_suffix = slot.step.is_some() && matches!(suffix, Some((_, Suffix::Time(_))));
    let is_time_array = key.place == Place::Field && TIME_ARRAYS.contains(&key.name.as_str());
    has_time_suffix || is_time_array
}

impl Outline {
    /// Whether the file holds many steps.
    pub fn is_combined(&self) -> bool {
        self.slots().any(|slot| slot.step.is_some())
    }

    /// Whether the file itself says the time of its steps.
    pub fn gives_times(&self) -> bool {
        let has_time_values = self.is_split_by_time_step() && !self.time_values().is_empty();
        has_time_values || self.nodes.iter().any(gives_time)
    }
}

/// A combined file's outline, sorted so that a step's own takes no look at the other steps.
pub struct ByStep<'a> {
    whole: &'a Outline,
    /// The indices of the nodes that belong to each step, or to none.
    nodes: HashMap<Option<i64>, Vec<usize>>,
    stepped_fields: BTreeSet<&'a str>,
    is_split_by_time_step: bool,
}

impl<'a> ByStep<'a> {
    pub fn new(whole: &'a Outline) -> Self {
        let mut nodes = HashMap::<_, Vec<_>>::new();
        // The depth and step of the array that the nodes are beneath.
        let mut above = None;
        for (index, node) in whole.nodes.iter().enumerate() {
            let own_step = node.slot.as_ref().and_then(|slot| slot.step);
            above = above
                .filter(|&(depth, _)| node.depth > depth)
                .or(own_step.map(|step| (node.depth, step)));
            let step = above.map(|(_, step)| step);
            nodes.entry(step).or_default().push(index);
        }
        let stepped_keys = whole.slots().filter_map(stepped_key);
        Self {
            whole,
            nodes,
            stepped_fields: stepped_keys.map(|key| key.name.as_str()).collect(),
            is_split_by_time_step: whole.is_split_by_time_step(),
        }
    }

    /// The outline of a file that holds just one step, and does not say so.
    pub fn outline_at(&self, number: i64) -> Outline {
        let lists = [None, Some(number)].map(|step| self.nodes.get(&step));
        let indices: BTreeSet<_> = lists.into_iter().flatten().flatten().collect();
        let nodes = indices.into_iter().map(|&index| &self.whole.nodes[index]);
        let mut outline = Outline {
            format: self.whole.format,
            nodes: nodes.cloned().collect(),
        };
        if self.is_split_by_time_step {
            outline.drop_time_steps();
            return outline;
        }
        for node in &mut outline.nodes {
            if let Some(key) = node.slot.as_ref().and_then(stepped_key) {
                let field = key.name.clone();
                node.set("Name", &field);
            } else if matches!(node.tag.as_str(), "PointData" | "CellData") {
                self.rename_active_arrays(node);
            }
        }
        outline
    }

    /// The attributes of `PointData` and `CellData` name arrays, so they lose their suffixes too.
    fn rename_active_arrays(&self, node: &mut Node) {
        for (_, active) in &mut node.attributes {
            let Some((field, _)) = parse(active) else {
                continue;
            };
            if self.stepped_fields.contains(field) {
                *active = field.into();
            }
        }
    }
}
