//! svPost's combined layout, where one file has `velocity_00100`, `velocity_00110` and so on.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::outline::{Node, TIME_ARRAYS};
use super::{Format, Outline, Role, Slot};
use crate::series::Place;

#[derive(Clone, Copy, PartialEq)]
enum Suffix {
    /// Padded to five digits.
    Step(i64),
    /// Four decimals or more, as in inlet files.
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
        None if is_digits(suffix, 5) => Some((field, Suffix::Step(suffix.parse().ok()?))),
        Some((whole, decimals)) if is_digits(whole, 1) && is_digits(decimals, 4) => {
            Some((field, Suffix::Time(suffix.parse().ok()?)))
        }
        _ => None,
    }
}

/// Moves step suffixes from the outline's keys to its slots, and returns the steps found.
pub fn split(outline: &mut Outline) -> BTreeMap<i64, Option<f64>> {
    let keys = || {
        outline
            .slots()
            .filter_map(|slot| slot.key())
            .filter(|key| key.place != Place::Field)
    };
    let plain: BTreeSet<_> = keys()
        .filter(|key| parse(&key.name).is_none())
        .map(|key| key.name.clone())
        .collect();
    let mut names = HashMap::<&str, BTreeSet<&str>>::new();
    let (mut is_padded, mut has_steps, mut times) = (false, false, Vec::new());
    for key in keys() {
        let Some((field, suffix)) = parse(&key.name) else {
            continue;
        };
        names.entry(field).or_default().insert(&key.name);
        is_padded |= key.name[field.len()..].starts_with("_0");
        match suffix {
            Suffix::Step(_) => has_steps = true,
            Suffix::Time(time) => times.push(time),
        }
    }
    // A lone `f_13288` is just a name.
    if outline.format != Format::Xml || !(is_padded || names.values().any(|names| names.len() > 1))
    {
        return BTreeMap::new();
    }
    times.sort_by(f64::total_cmp);
    times.dedup();
    // svPost gives static data, such as `wallproperty_00000`, the suffix of step 0.
    let is_at_zero = |name: &&str| parse(name).is_some_and(|(_, suffix)| suffix == Suffix::Step(0));
    let only_at_zero = names
        .iter()
        .filter(|(_, names)| names.iter().all(is_at_zero));
    let mut statics: BTreeSet<_> = only_at_zero.map(|(field, _)| field.to_string()).collect();
    if statics.len() == names.len() {
        statics.clear();
    }

    let mut steps = BTreeMap::new();
    for slot in outline
        .nodes
        .iter_mut()
        .filter_map(|node| node.slot.as_mut())
    {
        let Role::Data(key) = &mut slot.role else {
            continue;
        };
        let (field, number, time) = match parse(&key.name) {
            Some((field, _)) if key.place == Place::Field || plain.contains(field) => continue,
            Some((field, Suffix::Step(number))) => (field, number, None),
            Some((field, Suffix::Time(time))) if !has_steps => (
                field,
                times.partition_point(|&earlier| earlier < time) as i64,
                Some(time),
            ),
            _ => continue,
        };
        if !statics.contains(field) {
            slot.step = Some(number);
            steps.insert(number, time);
        }
        key.name = field.into();
    }
    outline.number_copies();
    steps
}

/// The same, with each array taken for the field and step that it has in `stored`.
pub fn split_like(outline: &mut Outline, stored: &Outline) -> BTreeMap<i64, Option<f64>> {
    let kind = |slot: &Slot| {
        slot.key()
            .map(|key| (slot.piece, key.place, key.scalar, key.components))
    };
    for (node, stored) in outline.nodes.iter_mut().zip(&stored.nodes) {
        let stored_kind = stored.slot.as_ref().and_then(kind);
        if stored_kind.is_some() && node.slot.as_ref().and_then(kind) == stored_kind {
            node.slot = stored.slot.clone();
        }
    }
    outline
        .slots()
        .filter_map(|slot| Some((slot.step?, None)))
        .collect()
}

impl Outline {
    /// Whether the file holds many steps.
    pub fn is_combined(&self) -> bool {
        self.slots().any(|slot| slot.step.is_some())
    }

    /// Whether the file itself says the time of its steps.
    pub fn gives_times(&self) -> bool {
        let gives_time = |node: &Node| {
            let Some((slot, key)) = node
                .slot
                .as_ref()
                .and_then(|slot| Some((slot, slot.key()?)))
            else {
                return false;
            };
            let suffix = node
                .attribute("Name")
                .filter(|_| slot.step.is_some())
                .and_then(parse);
            matches!(suffix, Some((_, Suffix::Time(_))))
                || (key.place == Place::Field && TIME_ARRAYS.contains(&&*key.name))
        };
        self.nodes.iter().any(gives_time)
    }

    /// The outline of a file that holds just one step of this combined file, without suffixes.
    pub fn at_step(&self, number: i64) -> Self {
        let mut outline = self.clone();
        outline.retain(|node| {
            node.slot
                .as_ref()
                .and_then(|slot| slot.step)
                .is_none_or(|step| step == number)
        });
        for node in &mut outline.nodes {
            if let Some(key) = node
                .slot
                .as_ref()
                .filter(|slot| slot.step.is_some())
                .and_then(|slot| slot.key())
                .cloned()
            {
                node.set("Name", &key.name);
            } else if matches!(node.tag.as_str(), "PointData" | "CellData") {
                for (_, active) in &mut node.attributes {
                    let is_stepped = |field| {
                        self.slots().any(|slot| {
                            slot.step.is_some() && slot.key().is_some_and(|key| key.name == field)
                        })
                    };
                    if let Some((field, _)) = parse(active).filter(|(field, _)| is_stepped(*field))
                    {
                        *active = field.into();
                    }
                }
            }
        }
        outline
    }
}
