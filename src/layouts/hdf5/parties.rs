//! Sorts lanes into series, and series into cases.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::bundle::Party;
use super::lane::{Lane, Moment};
use crate::disk::{Root, extension};
use crate::layouts::templates::series_name;

/// A series is named after no more files than this.
const MOST_NAMED: usize = 3;

/// A lane, and the name of its file or files without any step or extension.
struct Named {
    stem: String,
    lane: Lane,
}

impl Named {
    fn origin(&self) -> &Path {
        &self.lane.moments[0].origin
    }
}

fn stem_of(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into()
}

/// `flow_0012` as `flow_` and 12.
fn split_number(stem: &str) -> Option<(&str, i64)> {
    let name = stem.trim_end_matches(|letter: char| letter.is_ascii_digit());
    Some((name, stem[name.len()..].parse().ok()?))
}

/// Makes one lane of files that have a step each, and whose names differ only in a last number.
fn join_sequels(lanes: Vec<Lane>) -> Vec<Named> {
    let mut named = Vec::new();
    let mut sequels = BTreeMap::<_, BTreeMap<i64, Lane>>::new();
    let mut ranks = HashMap::<PathBuf, usize>::new();
    for lane in lanes {
        let path = lane.moments[0].origin.clone();
        let stem = stem_of(&path);
        let rank = ranks.entry(path.to_path_buf()).or_default();
        *rank += 1;
        match split_number(&stem).filter(|_| lane.moments.len() == 1) {
            Some((name, number)) => {
                let family = sequels.entry((
                    path.with_file_name(format!("{name}0.{}", extension(&path))),
                    name.to_owned(),
                    *rank,
                ));
                let displaced = family.or_default().insert(number, lane);
                named.extend(displaced.map(|lane| Named { stem, lane }));
            }
            None => named.push(Named { stem, lane }),
        }
    }
    for ((_, name, _), family) in sequels {
        let is_alone = family.len() == 1;
        let renumbered = family.into_iter().map(|(number, mut lane)| {
            if !is_alone {
                lane.moments[0].number = number;
            }
            lane
        });
        let joined = renumbered.reduce(|mut all, mut next| {
            all.moments.append(&mut next.moments);
            all
        });
        named.extend(joined.map(|lane| Named {
            stem: match is_alone {
                true => stem_of(&lane.moments[0].origin),
                false => name.trim_end_matches(['_', '-', '.']).into(),
            },
            lane,
        }));
    }
    named
}

/// The numbers that the `leader` has for the steps of `other`, if it has them all.
fn numbers_in(leader: &Named, other: &Named) -> Option<Vec<i64>> {
    let (ours, theirs) = (&leader.lane.moments, &other.lane.moments);
    let is_same =
        |a: &Moment, b: &Moment| a.time == b.time && (a.time.is_some() || a.number == b.number);
    // Two files with other steps may be of other runs.
    if leader.origin() != other.origin() && (ours.len() != theirs.len() || ours.len() == 1) {
        return None;
    }
    let mut rest = ours.iter();
    let find = |wanted| Some(rest.find(|own| is_same(own, wanted))?.number);
    theirs.iter().map(find).collect()
}

/// Whether a lane only has a mesh that another lane of its file has too.
fn is_redundant(own: &Named, all: &[Named]) -> bool {
    let [
        Moment {
            time: None, pieces, ..
        },
    ] = &own.lane.moments[..]
    else {
        return false;
    };
    let has_it = |other: &Named| {
        let first = &other.lane.moments[0];
        let meshes = first.pieces.iter().map(|piece| &piece.mesh);
        (first.time.is_some() || first.fields().next().is_some())
            && meshes.eq(pieces.iter().map(|piece| &piece.mesh))
    };
    pieces.iter().all(|piece| piece.fields.is_empty()) && all.iter().any(has_it)
}

/// Lanes join up if they lie together, seem to have one mesh, and have different fields.
fn gather(lanes: Vec<Named>) -> Vec<Vec<Named>> {
    let is_needed = Vec::from_iter(lanes.iter().map(|own| !is_redundant(own, &lanes)));
    let needed = lanes
        .into_iter()
        .zip(is_needed)
        .filter_map(|(lane, is_needed)| is_needed.then_some(lane));
    let mut parties: Vec<(Vec<Named>, BTreeSet<String>)> = Vec::new();
    for mut own in needed.sorted_by_key(|own| std::cmp::Reverse(own.lane.moments.len())) {
        let mut names = own.lane.field_names();
        let found = parties
            .iter()
            .enumerate()
            .find_map(|(index, (party, taken))| {
                let leader = &party[0];
                let may_join = leader.origin().parent() == own.origin().parent()
                    && leader.lane.moments[0].mesh_sizes() == own.lane.moments[0].mesh_sizes()
                    && taken.is_disjoint(&names);
                Some((index, may_join.then(|| numbers_in(leader, &own))??))
            });
        let Some((index, numbers)) = found else {
            parties.push((vec![own], names));
            continue;
        };
        for (moment, number) in own.lane.moments.iter_mut().zip(numbers) {
            moment.number = number;
        }
        parties[index].0.push(own);
        parties[index].1.append(&mut names);
    }
    parties.into_iter().map(|(party, _)| party).collect()
}

fn name_of(party: &[Named], root: &Root) -> String {
    let stems = party
        .iter()
        .map(|own| &own.stem)
        .sorted()
        .dedup()
        .collect_vec();
    let more = if stems.len() > MOST_NAMED {
        "+more"
    } else {
        ""
    };
    let folder = root.name_of(party[0].origin().parent().unwrap_or(Path::new("")));
    series_name(&folder, &(stems.iter().take(MOST_NAMED).join("+") + more))
}

fn files_of(party: &Party) -> BTreeSet<PathBuf> {
    let mut files = BTreeSet::<&Path>::new();
    for moment in party.lanes.iter().flat_map(|lane| &lane.moments) {
        files.insert(&moment.origin);
        files.extend(moment.datasets().map(|dataset| &*dataset.container.path));
    }
    files.into_iter().map(PathBuf::from).collect()
}

/// The parties of each case. No file is in two.
pub fn cases(lanes: Vec<Lane>, root: &Root) -> Vec<Vec<Party>> {
    let parties = gather(join_sequels(lanes));
    let names = Vec::from_iter(parties.iter().map(|party| name_of(party, root)));
    let mut taken = BTreeSet::new();
    let mut cases: Vec<(Vec<Party>, BTreeSet<PathBuf>)> = Vec::new();
    for (party, name) in parties.into_iter().zip(&names) {
        let is_shared = names.iter().filter(|other| *other == name).count() > 1;
        let series = match &party[0].lane.label {
            label if is_shared && !label.is_empty() => series_name(name, label),
            _ => name.clone(),
        };
        let numbered = (2..).map(|rank| format!("{series}#{rank}"));
        let mut free = [series.clone()].into_iter().chain(numbered);
        let party = Party {
            series: free
                .find(|name| taken.insert(name.clone()))
                .unwrap_or_default(),
            lanes: party.into_iter().map(|own| own.lane).collect(),
        };
        let mut files = files_of(&party);
        let mut parties = Vec::new();
        for (earlier, their_files) in cases
            .extract_if(.., |(_, own)| !own.is_disjoint(&files))
            .collect_vec()
        {
            parties.extend(earlier);
            files.extend(their_files);
        }
        parties.push(party);
        cases.push((parties, files));
    }
    cases.into_iter().map(|(parties, _)| parties).collect()
}
