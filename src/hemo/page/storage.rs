//! The page's part on compression: errors against their bounds, and where the bytes went.

use std::cmp::Reverse;

use itertools::Itertools;
use quick_xml::escape::escape;

use super::charts::{Chart, Curve};
use super::html::{self, columns, note, swatch, table};
use crate::archive::{StepError, Summary};
use crate::error::Result;
use crate::hemo::report::{FieldErrors, Report};
use crate::series::Place;
use crate::table::with_commas;

/// So many of the costliest fields get a row.
const MOST_FIELDS: usize = 7;

fn errors(report: &Report) -> Result<String> {
    let is_bounded = |field: &&FieldErrors| field.steps.iter().any(|step| step.bound > 0.0);
    let percent = |step: &StepError| match step.bound {
        0.0 => 0.0,
        bound => 100.0 * step.worst / bound,
    };
    let mut curves = Vec::new();
    for (colour, field) in report.errors.iter().filter(is_bounded).enumerate() {
        curves.push(Curve {
            name: &field.label,
            colour,
            values: field.steps.iter().map(percent).collect(),
        });
    }
    if curves.is_empty() {
        return Ok(note("Every value that the report reads is exact."));
    }
    let chart = Chart {
        title: "Worst error at each step, against its bound",
        y_title: "% of the bound",
        curves,
        reach: &[0.0, 100.0],
    };
    chart.to_html(report)
}

/// Fields of one name count together, whatever their track.
fn bytes(summary: &Summary) -> String {
    let total = summary.bytes.total;
    let fields = summary.tracks.iter().flat_map(|track| &track.fields);
    let fields = fields.filter(|field| field.key.place != Place::Motion);
    let by_name = fields.map(|field| (field.key.name.as_str(), field.bytes));
    let by_name = by_name.into_grouping_map().sum().into_iter();
    let costliest = by_name.sorted_by_key(|&(name, bytes)| (Reverse(bytes), name));
    let mut parts = vec![("mesh", summary.bytes.mesh)];
    parts.extend(costliest.take(MOST_FIELDS));
    let listed: u64 = parts.iter().map(|(_, bytes)| bytes).sum();
    parts.push(("everything else", total.saturating_sub(listed)));
    let row = |(name, part): (&str, u64)| {
        let share = 100.0 * part as f64 / total as f64;
        let bar = swatch(&format!("width:{:.1}em;background:#0072b2", share / 14.0));
        let name = escape(name).into();
        vec![name, with_commas(part), format!("{bar}{share:.1}%")]
    };
    table(&["part", "bytes", "share"], parts.into_iter().map(row))
}

pub fn section(report: &Report) -> Result<String> {
    let blocks = [errors(report)?, bytes(&report.summary)];
    Ok(html::section("Compression", &columns(&blocks)))
}
