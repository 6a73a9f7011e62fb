//! Reads a field at some of its nodes, from only the blocks that have them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::archive::Archive;
use super::handles::{Field, Track};
use super::recent::window_bytes;
use super::sources::Decoded;
use super::stored::Address;
use super::windows::{Keep, jobs_for};
use crate::error::{Context, Result, ensure};
use crate::numeric::in_default_mode;
use crate::series::{Array, Place};

fn existing(nodes: &[u32], tuples: usize) -> Vec<u32> {
    let exists = |&node: &u32| (node as usize) < tuples;
    nodes.iter().copied().filter(exists).collect()
}

/// One field at one step, at those of some nodes that it has.
pub struct Picked {
    pub array: Arc<Array>,
    /// Of the whole array.
    pub tuples: usize,
}

impl Archive {
    /// The tuples of the array at `address`, if its run is in blocks.
    fn tuples_in_blocks(&self, address: Address) -> Option<usize> {
        let manifest = &self.stored().manifest;
        let bounded = manifest.run(address.run).bounded()?;
        Some(self.stored().nodes(address.run, bounded))
    }

    fn pick_from_arrays(
        &self,
        field: Field,
        numbers: &[i64],
        nodes: &[u32],
    ) -> Result<Vec<Picked>> {
        let mut picked = Vec::new();
        self.for_each_step(&[field], numbers, |_, arrays| {
            let tuples = arrays[0].tuples();
            let array = Arc::new(arrays[0].gather(&existing(nodes, tuples)));
            picked.push(Picked { array, tuples });
            Ok(())
        })?;
        Ok(picked)
    }

    /// The tuples at `nodes`, for each of `numbers`.
    pub(crate) fn pick(&self, field: Field, numbers: &[i64], nodes: &[u32]) -> Result<Vec<Picked>> {
        let stored = self.stored();
        let addresses = numbers.iter().map(|&number| self.address(field, number));
        let addresses = addresses.collect::<Result<Vec<_>>>()?;
        let is_one_block = |address: &Address| stored.manifest.run(address.run).blocks() == 1;
        let recent = &self.decoder().store.recent;
        let is_at_hand = addresses.iter().all(|&at| recent.get(at).is_some());
        let is_going_through = matches!(addresses[..], [only] if recent.note_pick(only));
        // Whole windows then cost little more than the nodes do, and serve the next choice too.
        let is_worth_whole = is_going_through || addresses.iter().all(is_one_block);
        let fits = window_bytes(stored, addresses.iter().copied()) <= stored.budget.values;
        if is_at_hand || (is_worth_whole && fits) {
            return self.pick_from_arrays(field, numbers, nodes);
        }
        let mut exact = Vec::new();
        let mut in_blocks = BTreeMap::<_, Vec<_>>::new();
        for (&address, &number) in addresses.iter().zip(numbers) {
            match self.tuples_in_blocks(address) {
                Some(tuples) => in_blocks.entry(tuples).or_default().push(address),
                None => exact.push(number),
            }
        }
        let mut decoded = Decoded::new();
        for (tuples, addresses) in in_blocks {
            let nodes = existing(nodes, tuples);
            let jobs = jobs_for(addresses, Keep::AtNodes(&nodes));
            let runs = in_default_mode(|| self.decoder().decode_all(&jobs));
            decoded.extend(runs.into_iter().flatten());
        }
        let mut exact = self.pick_from_arrays(field, &exact, nodes)?.into_iter();
        let picked = |(&address, &number): (&Address, &i64)| {
            let Some(tuples) = self.tuples_in_blocks(address) else {
                return Ok(exact.next().expect("each exact step was read"));
            };
            let array = decoded[&address].clone().and_then(|kept| kept.array());
            let array = self.at_step(array, field, number)?;
            Ok(Picked { array, tuples })
        };
        addresses.iter().zip(numbers).map(picked).collect()
    }

    /// The tuples at `nodes`, or all of them, for each of `numbers`, step after step. Only the
    /// blocks that hold the nodes are decoded.
    pub fn history(&self, field: Field, numbers: &[i64], nodes: Option<&[u32]>) -> Result<Array> {
        let key = field.key();
        let mut bytes = Vec::new();
        if let Some(nodes) = nodes {
            for Picked { array, tuples } in self.pick(field, numbers, nodes)? {
                let exist = array.tuples() == nodes.len();
                ensure!(exist, Usage, "field {} has only {tuples} tuples", key.name);
                bytes.extend_from_slice(array.bytes());
            }
        } else {
            self.for_each_step(&[field], numbers, |_, arrays| {
                bytes.extend_from_slice(arrays[0].bytes());
                Ok(())
            })?;
        }
        Array::from_bytes(key.scalar, key.components, bytes)
    }

    /// The nodes of each spatial block of a field, which are decoded together. Neighbouring blocks
    /// lie side by side. A field that is exact has none.
    pub fn blocks(&self, field: Field) -> Result<Vec<Vec<u32>>> {
        self.ensure_own(field.track())?;
        let manifest = &self.stored().manifest;
        let mut runs = manifest.run_ids_of(field.id);
        let Some((id, bounded)) = runs.find_map(|id| Some((id, manifest.run(id).bounded()?)))
        else {
            return Ok(Vec::new());
        };
        let segment = in_default_mode(|| self.decoder().segment(id, bounded));
        Ok(segment.in_file(self.path())?.blocks.clone())
    }

    /// Where a node is at each of `numbers`. It takes no cells.
    #[cfg_attr(
        not(feature = "analysis"),
        allow(dead_code, reason = "only probes ask")
    )]
    pub(crate) fn path_of_node(
        &self,
        track: Track,
        numbers: &[i64],
        node: usize,
    ) -> Result<Vec<[f64; 3]>> {
        self.ensure_own(track)?;
        let stored = self.stored();
        let mut path = Vec::new();
        let source = |&number: &i64| (track.motion_at(number), track.mesh_at(number).ok());
        for numbers in numbers.chunk_by(|a, b| source(a) == source(b)) {
            let mesh = track.mesh_at(numbers[0])?;
            let points = stored.manifest.meshes[mesh].name.points;
            ensure!(
                node < points,
                Usage,
                "there is no node {node}: the mesh has {points}, counted from 0"
            );
            if let Some(motion) = track.motion_at(numbers[0]) {
                let moved = self.history(motion, numbers, Some(&[node as u32]))?;
                let is_sound = moved.components() == 3;
                ensure!(is_sound, Archive, "its moved points lack three coordinates");
                path.extend_from_slice(moved.to_f64().as_chunks().0);
            } else {
                let positions = self
                    .decoder()
                    .meshes
                    .coordinates(stored, mesh, Place::Point);
                let position = positions.in_file(self.path())?[node];
                path.extend(numbers.iter().map(|_| position));
            }
        }
        Ok(path)
    }
}
