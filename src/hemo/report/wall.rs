//! The figures of wall shear stress.

use std::sync::Arc;

use super::inexact::Inexact;
use super::results::WallReport;
use super::tally::{Spot, Tallies, Tally};
use crate::error::Result;
use crate::series::{Array, Mesh, Place, Step};

/// The oscillatory shear index: 0 for one direction, ½ for no net shear.
fn osi(spot: &Spot) -> Inexact {
    let Inexact { value, slack } = spot.tawss;
    let net_share = spot.shear.vector.length() / value;
    // Both the mean shear and TAWSS move by at most the slack, and their ratio is at most one.
    Inexact::new(
        if value > 0.0 {
            0.5 * (1.0 - net_share)
        } else {
            0.0
        },
        if slack > 0.0 {
            (slack / value).min(0.5)
        } else {
            0.0
        },
    )
}

/// The size of the mean shear, which is (1 − 2 OSI) TAWSS. RRT is its inverse.
fn net_shear(spot: &Spot) -> Inexact {
    Inexact::new(spot.shear.vector.length(), spot.shear.slack)
}

fn mean(tally: &Tally, value: impl Fn(&Spot) -> Inexact) -> Inexact {
    Inexact::mean(tally.spots.iter().map(|spot| (value(spot), spot.area)))
}

fn area(tally: &Tally) -> Inexact {
    tally.spots.iter().map(|spot| spot.area).sum()
}

/// The least value that has so much `area` at or below it.
fn quantile(tally: &Tally, area: f64, value: impl Fn(&Spot) -> f64) -> f64 {
    let spots = tally.spots.iter();
    let mut sorted = Vec::from_iter(spots.map(|spot| (value(spot), spot.area.value)));
    sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut below = 0.0;
    let reached = sorted.iter().find(|(_, own)| {
        below += own;
        below >= area
    });
    reached.or(sorted.last()).map_or(0.0, |&(value, _)| value)
}

/// A mean would say nothing: RRT has no limit where the mean shear vanishes.
fn median_rrt(tally: &Tally) -> Inexact {
    let half = area(tally) * 0.5;
    let least = quantile(tally, half.low(), |spot| net_shear(spot).low());
    let median = quantile(tally, half.value, |spot| net_shear(spot).value);
    let most = quantile(tally, half.high(), |spot| net_shear(spot).high());
    Inexact::between(1.0 / most, 1.0 / median, 1.0 / least.max(0.0))
}

fn area_below(tally: &Tally, threshold: f64) -> Inexact {
    let [mut surely, mut likely, mut perhaps] = [0.0; 3];
    for Spot { area, tawss, .. } in &tally.spots {
        surely += f64::from(tawss.high() < threshold) * area.low();
        likely += f64::from(tawss.value < threshold) * area.value;
        perhaps += f64::from(tawss.low() < threshold) * area.high();
    }
    Inexact::between(surely, likely, perhaps)
}

/// What the wall's figures are of.
pub struct WallSource {
    pub name: String,
    pub mesh: Arc<Mesh>,
    /// Where on the mesh the spots are.
    pub place: Place,
    pub low_shear: Option<f64>,
}

type Column = fn(&Spot) -> f64;

fn surface(source: &WallSource, spots: &[Spot]) -> Result<Step> {
    let columns: [(&str, Column); 4] = [
        ("TAWSS", |spot| spot.tawss.value),
        ("TAWSS_worst_case", |spot| spot.tawss.slack),
        ("OSI", |spot| osi(spot).value),
        ("RRT", |spot| 1.0 / net_shear(spot).value),
    ];
    let mut step = Step::new(0, None, source.mesh.clone());
    for (name, value) in columns {
        let values = Vec::from_iter(spots.iter().map(value));
        step = step.with(name, source.place, Array::new(1, &values)?);
    }
    Ok(step)
}

pub fn wall_report(tallies: &Tallies, source: WallSource) -> Result<WallReport> {
    let largest = |tally: &Tally| Inexact::largest(tally.spots.iter().map(|spot| spot.tawss));
    let low_area = |threshold| tallies.figure(|tally| area_below(tally, threshold));
    Ok(WallReport {
        area: area(&tallies.decoded).value,
        mean_tawss: tallies.figure(|tally| mean(tally, |spot| spot.tawss)),
        largest_tawss: tallies.figure(largest),
        mean_osi: tallies.figure(|tally| mean(tally, osi)),
        median_rrt: tallies.figure(median_rrt),
        low_shear: source.low_shear,
        low_shear_area: source.low_shear.map(low_area),
        surface: surface(&source, &tallies.decoded.spots)?,
        source: source.name,
    })
}
