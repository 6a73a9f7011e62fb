//! Says which series are read together: a volume and its patches, which predict each other.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::path::Path;

use itertools::Itertools;

use super::timeline::Series;
use crate::disk::extension;

/// More would hold too many steps in memory at once.
const MOST_PATCHES: usize = 63;

fn first_file(series: &Series) -> &Path {
    Path::new(&series.entries[0].name)
}

/// What tells its steps from another series'. Those of a single file are still unknown, but svPost
/// gives its `.vtu` and `.vtp` one name.
fn steps(series: &Series) -> (Vec<i64>, Option<&OsStr>) {
    let numbers = series.entries.iter().map(|entry| entry.number).dedup();
    let numbers = Vec::from_iter(numbers);
    let name = first_file(series)
        .file_stem()
        .filter(|_| numbers.len() == 1);
    (numbers, name)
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
        let home = (first_file(&series[index]).parent(), steps(&series[index]));
        volumes.entry(home).or_default().push(index);
    }
    let mut parties = BTreeMap::from_iter((0..series.len()).map(|index| (index, vec![index])));
    for patch in having("vtp") {
        let own = steps(&series[patch]);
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
