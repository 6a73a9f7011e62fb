//! Says which series are read together: a volume and its patches, which predict each other.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use itertools::Itertools;

use super::timeline::Series;
use crate::disk::extension;

/// More would hold too many steps in memory at once.
const MOST_PATCHES: usize = 63;

fn first_file(series: &Series) -> &Path {
    Path::new(&series.entries[0].name)
}

fn numbers(series: &Series) -> Vec<i64> {
    series
        .entries
        .iter()
        .map(|entry| entry.number)
        .dedup()
        .collect()
}

/// The indices of all the `series`, in groups. A patch is a `.vtp` series that has the steps of a
/// `.vtu` one, and lies in its folder or below. The volume comes last in its group.
pub fn parties(series: &[Series]) -> Vec<Vec<usize>> {
    let having = |wanted: &'static str| {
        let is_of_kind = move |own: &Series| extension(first_file(own)) == wanted;
        series.iter().positions(is_of_kind)
    };
    let mut volumes = HashMap::<_, Vec<_>>::new();
    for index in having("vtu") {
        let home = (first_file(&series[index]).parent(), numbers(&series[index]));
        volumes.entry(home).or_default().push(index);
    }
    let mut parties = BTreeMap::from_iter((0..series.len()).map(|index| (index, vec![index])));
    for patch in having("vtp") {
        let own = numbers(&series[patch]);
        let mut folders = first_file(&series[patch]).ancestors().skip(1);
        let near = folders.find_map(|folder| volumes.get(&(Some(folder), own.clone())));
        let nearest = near.and_then(|near| {
            near.iter()
                .min_by_key(|&&at| (at < patch, at.abs_diff(patch)))
        });
        let party = nearest.and_then(|volume| parties.get_mut(volume));
        if let Some(party) = party.filter(|party| party.len() <= MOST_PATCHES) {
            party.insert(party.len() - 1, patch);
            parties.remove(&patch);
        }
    }
    parties.into_values().collect()
}
