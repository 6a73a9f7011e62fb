//! Finds the formulas that give a track's fields from others.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;

use super::candidates::{Candidate, Neighbours, Probe};
use super::least_squares::{gains, misses};
use super::subject::Subject;
use crate::error::Result;
use crate::fit::original::gather;
use crate::fit::sampling::{lively, scattered};
use crate::series::Place;

/// A smaller field could not pay for a formula.
const LEAST_VALUES: usize = 2048;
/// Each field is judged at this many nodes where it is not zero, out of the second, and at this
/// many steps.
const NODES: usize = 96;
const CANDIDATE_NODES: usize = 4096;
const STEPS: usize = 3;
/// So many of the candidates most like a field are fitted, if their cosine with it is this high.
const MOST_FITTED: usize = 6;
const LEAST_LIKENESS: f64 = 0.5;
/// A formula must save this many of the bits of the field's spread, or else half of them.
const LEAST_SAVED_BITS: f64 = 2.0;
/// A second term must save this many bits a value, and so must a formula once its inputs err.
const WORTH_A_TERM_BITS: f64 = 0.1;
/// What a formula is charged for each term and input, and for reading another mesh.
const TERM_BITS: f64 = 0.05;
const INPUT_BITS: f64 = 0.002;
const CROSSING_BITS: f64 = 0.1;

pub struct Derivation<'a> {
    pub target: &'a Subject<'a>,
    /// Each with its gain.
    pub terms: Vec<(Candidate<'a>, f32)>,
    /// About what it leaves of a value.
    pub bits: f64,
    /// The share of the values that it misses by more than their bound.
    pub miss_share: f64,
}

/// A field at those of a probe's nodes and steps where the walk would code it.
struct Sample {
    /// In its bound, as is everything that is compared with it.
    values: Vec<f64>,
    /// For each of those: its place among the probe's values, and its bound.
    places: Vec<(usize, f64)>,
    /// The indices of those of each component and step.
    groups: Vec<Vec<usize>>,
}

fn bits(misses: &[f64]) -> f64 {
    let total: f64 = misses.iter().map(|miss| (1.0 + miss * miss).log2()).sum();
    0.5 * total / misses.len() as f64
}

fn cosine(a: &[f64], b: &[f64]) -> f64 {
    let product = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    product(a, b).abs() / (product(a, a) * product(b, b)).sqrt()
}

impl Sample {
    fn new(target: &Subject, probe: &Probe) -> Result<Self> {
        let components = target.key.components;
        let steps = probe.numbers.len();
        let mut sample = Self {
            values: Vec::new(),
            places: Vec::new(),
            groups: vec![Vec::new(); components * steps],
        };
        for (step, &number) in probe.numbers.iter().enumerate() {
            let snapshot = target.at(number);
            let Some(frame) = &snapshot.frame else {
                continue;
            };
            let values = gather([&snapshot.values], &probe.nodes)?[0].to_f64();
            for (row, tuple) in values.chunks(components).enumerate() {
                if tuple.iter().all(|&x| x == 0.0) || !tuple.iter().all(|x| x.is_finite()) {
                    continue;
                }
                let rest = |axis: usize| target.site.body.position(probe.nodes[row])[axis];
                for (component, &value) in tuple.iter().enumerate() {
                    let bound = frame.tolerance.around(value);
                    if bound == 0.0 {
                        continue;
                    }
                    let moved = match target.key.place {
                        Place::Motion if component < 3 => value - rest(component),
                        _ => value,
                    };
                    sample.groups[component * steps + step].push(sample.values.len());
                    sample.values.push(moved / bound);
                    sample
                        .places
                        .push(((row * components + component) * steps + step, bound));
                }
            }
        }
        Ok(sample)
    }

    fn column(&self, probed: &[f64]) -> Vec<f64> {
        self.places
            .iter()
            .map(|&(place, bound)| probed[place] / bound)
            .collect()
    }

    /// Less the mean of each component at each step.
    fn centred(&self, column: &[f64]) -> Vec<f64> {
        let mut centred = column.to_vec();
        for group in &self.groups {
            // Under a pointwise bound, each value has a bound of its own.
            let bound = |at: usize| self.places[at].1;
            let total: f64 = group.iter().map(|&at| column[at] * bound(at)).sum();
            for &at in group {
                centred[at] -= total / group.len() as f64 / bound(at);
            }
        }
        centred
    }
}

/// A candidate at the values of a sample.
struct Column<'c, 'a> {
    candidate: &'c Candidate<'a>,
    values: Vec<f64>,
    centred: Vec<f64>,
}

struct Fit<'c, 'a> {
    columns: Vec<&'c Column<'c, 'a>>,
    gains: Vec<f64>,
    misses: Vec<f64>,
    bits: f64,
}

impl<'c, 'a> Fit<'c, 'a> {
    fn new(sample: &Sample, columns: Vec<&'c Column<'c, 'a>>) -> Option<Self> {
        let values = Vec::from_iter(columns.iter().map(|column| &column.values[..]));
        let gains = gains(&sample.values, &values)?;
        let misses = misses(&sample.values, &values, &gains);
        Some(Self {
            bits: bits(&misses),
            columns,
            gains,
            misses,
        })
    }

    /// The same with a second term, if one is worth having.
    fn extended(self, sample: &Sample, columns: &'c [Column<'c, 'a>]) -> Self {
        let constant = columns.iter().filter(|own| own.candidate.inputs.is_empty());
        let seconds = most_like(&sample.centred(&self.misses), columns).chain(constant);
        let pairs = seconds.filter_map(|second| Self::new(sample, vec![self.columns[0], second]));
        let best = pairs.min_by(|a, b| a.bits.total_cmp(&b.bits));
        best.filter(|pair| pair.bits < self.bits - WORTH_A_TERM_BITS && pair.bits < self.bits / 2.0)
            .unwrap_or(self)
    }
}

fn most_like<'c, 'a>(
    centred: &[f64],
    columns: &'c [Column<'c, 'a>],
) -> impl Iterator<Item = &'c Column<'c, 'a>> + use<'c, 'a> {
    let rated = columns
        .iter()
        .map(|column| (cosine(centred, &column.centred), column));
    let alike = rated.filter(|&(likeness, _)| likeness > LEAST_LIKENESS);
    let best = alike
        .sorted_by(|a, b| b.0.total_cmp(&a.0))
        .take(MOST_FITTED);
    best.map(|(_, column)| column)
}

/// `probed` has each candidate with its values.
fn derivations_of<'a>(
    target: &'a Subject,
    probe: &Probe,
    probed: &[(Candidate<'a>, Vec<f64>)],
) -> Result<Vec<Derivation<'a>>> {
    let sample = Sample::new(target, probe)?;
    let mut columns = Vec::new();
    for (candidate, values) in probed.iter().filter(|(own, _)| own.suits(target)) {
        let values = sample.column(values);
        columns.push(Column {
            candidate,
            centred: sample.centred(&values),
            values,
        });
    }
    let centred = sample.centred(&sample.values);
    let spread = bits(&centred);
    let mut derivations = Vec::new();
    let firsts = most_like(&centred, &columns);
    let mut fits = Vec::from_iter(firsts.filter_map(|first| Fit::new(&sample, vec![first])));
    if fits.iter().all(|fit| fit.bits > WORTH_A_TERM_BITS) {
        fits = fits
            .into_iter()
            .map(|fit| fit.extended(&sample, &columns))
            .collect();
    }
    fits.retain(|fit| fit.bits < (spread - LEAST_SAVED_BITS).max(spread / 2.0));
    for fit in fits {
        let mut left = sample.values.clone();
        let mut charge = 0.0;
        for (Column { candidate, .. }, &gain) in fit.columns.iter().zip(&fit.gains) {
            if let Some(noisy) = probe.values(candidate, true)? {
                left = misses(&left, &[&sample.column(&noisy)], &[gain]);
            }
            charge += TERM_BITS * candidate.terms(1.0).count() as f64;
            charge += INPUT_BITS * candidate.inputs.len() as f64;
            charge += CROSSING_BITS * f64::from(candidate.operator.crosses_meshes());
        }
        let candidates = fit.columns.iter().map(|column| column.candidate.clone());
        if bits(&left) < spread - WORTH_A_TERM_BITS {
            derivations.push(Derivation {
                target,
                terms: candidates
                    .zip(fit.gains.iter().map(|&gain| gain as f32))
                    .collect(),
                bits: bits(&left) + charge,
                miss_share: left.iter().filter(|miss| miss.abs() > 1.0).count() as f64
                    / left.len() as f64,
            });
        }
    }
    Ok(derivations)
}

/// The `targets` share their site, and are judged at some of the `steps`.
fn derivations_at<'a>(
    targets: &[&'a Subject],
    steps: &[i64],
    neighbours: &Neighbours<'a>,
    waiting: &'a [i64],
) -> Result<Vec<Derivation<'a>>> {
    let site = &targets[0].site;
    let middles = (0..STEPS).map(|third| steps[(2 * third + 1) * steps.len() / (2 * STEPS)]);
    let numbers: Vec<_> = middles.dedup().collect();
    let scattered = scattered(targets[0].whole_nodes, CANDIDATE_NODES);
    let mut nodes = Vec::new();
    let mut has_zeros = false;
    for target in targets {
        let middle = &target.at(numbers[numbers.len() / 2]).values;
        let own = lively(&scattered, &gather([middle], &scattered)?[0], NODES);
        has_zeros |= !scattered.starts_with(&own);
        nodes.extend(own);
    }
    nodes.sort_unstable();
    nodes.dedup();
    let mut candidates = neighbours.candidates(targets, has_zeros);
    if candidates.is_empty() || nodes.is_empty() {
        return Ok(Vec::new());
    }
    candidates.push(Candidate::ONE);
    let probe = Probe::new(site.clone(), nodes, numbers, waiting, &candidates);
    let with_values = |candidate: Candidate<'a>| {
        let values = probe.values(&candidate, false).transpose()?;
        Some(values.map(|values| (candidate, values)))
    };
    let probed: Vec<_> = candidates
        .into_par_iter()
        .filter_map(with_values)
        .collect::<Result<_>>()?;
    let of_each = targets
        .par_iter()
        .map(|target| derivations_of(target, &probe, &probed));
    Ok(of_each
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect())
}

/// For the fields of one track, at the steps that are `waiting`. A field may have several.
pub fn derivations<'a>(
    neighbours: &Neighbours<'a>,
    waiting: &'a [i64],
) -> Result<Vec<Derivation<'a>>> {
    let targets = neighbours
        .own
        .iter()
        .filter(|own| own.values() >= LEAST_VALUES);
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for target in targets {
        let steps = if target.is_sparse {
            &target.numbers
        } else {
            waiting
        };
        let group = groups.entry((!target.site.is_cells(), steps));
        group.or_default().push(target);
    }
    let mut derivations = Vec::new();
    for ((_, steps), targets) in groups {
        derivations.extend(derivations_at(&targets, steps, neighbours, waiting)?);
    }
    Ok(derivations)
}
