//! `nrf estimate`.

use std::path::PathBuf;
use std::sync::Arc;

use super::print::{self, count};
use super::progress;
use crate::estimate::{Estimate, EstimateOptions, FieldEstimate, Row, estimate};
use crate::options::Event;
use crate::table::significant;
use crate::{Result, StepRange};

/// So many of the costliest fields are shown.
const MOST_FIELDS: usize = 12;

#[derive(clap::Args)]
pub struct Arguments {
    /// Folders, result files or indexes, as for `nrf compress`
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// As for `nrf compress`. Each further one for the same field, or for none, adds rows [default:
    /// 1%, 0.1% and 0.01%]
    #[arg(long, value_name = "B")]
    bound: Vec<String>,
    /// Take only these steps
    #[arg(long, value_name = "A:B[:STRIDE]")]
    steps: Option<StepRange>,
    /// Leave out files and folders that match. May be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// The velocity field, if it has an unusual name
    #[arg(long, value_name = "NAME")]
    velocity: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let bar = progress::bar("sampling");
    let shown = bar.clone();
    let observer = move |event| {
        if let Event::Advanced { steps, total } = event {
            shown.set_length(total as u64);
            shown.inc(steps as u64);
        }
    };
    let options = EstimateOptions {
        bounds: arguments.bound,
        steps: arguments.steps.unwrap_or_default(),
        exclude: arguments.exclude,
        velocity: arguments.velocity,
        observer: Some(Arc::new(observer)),
        ..EstimateOptions::default()
    };
    let estimate = estimate(&arguments.inputs, &options);
    bar.finish_and_clear();
    print::either(arguments.json, &estimate?, show)
}

fn percent(share: Option<f64>) -> String {
    share.map_or("-".into(), |own| {
        format!("{}%", significant(100.0 * own, 2))
    })
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{seconds:.0} s", seconds = seconds.max(1.0)),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

fn show_rows(estimate: &Estimate) -> Result<()> {
    let mut titles = vec!["bound", "bytes", "smaller", "time"];
    if estimate.rows.iter().any(|row| row.derived.is_some()) {
        titles.extend(["WSS", "vorticity", "Q", "acceleration", "weakest component"]);
    }
    let mut table = vec![Vec::from_iter(titles.iter().map(|&own| own.to_owned()))];
    for row in &estimate.rows {
        let ratio = estimate.input_bytes as f64 / row.bytes as f64;
        let ratio = format!("{}\u{d7}", significant(ratio, 2));
        let mut cells = vec![
            row.bound.clone(),
            count(row.bytes),
            ratio,
            duration(row.seconds),
        ];
        if let Some(own) = row.derived {
            let shares = [
                own.wss,
                own.vorticity,
                own.q,
                own.acceleration,
                own.weakest_component,
            ];
            cells.extend(shares.map(percent));
        }
        cells.resize(titles.len(), String::new());
        table.push(cells);
    }
    print::aligned(&table, Vec::new())
}

fn show_fields(rows: &[Row]) -> Result<()> {
    let error = |field: &FieldEstimate| match field.worst_error {
        0.0 => "exact".into(),
        worst => format!(
            "{} ({})",
            significant(worst, 3),
            percent(Some(field.relative_error))
        ),
    };
    let mut order = Vec::from_iter(0..rows[0].fields.len());
    order.sort_by_key(|&field| std::cmp::Reverse(rows[0].fields[field].bytes));
    let mut table = vec![vec!["worst error (RMS)".to_owned()]];
    table[0].extend(rows.iter().map(|row| row.bound.clone()));
    for &field in order.iter().take(MOST_FIELDS) {
        let mut cells = vec![rows[0].fields[field].name.clone()];
        cells.extend(rows.iter().map(|row| error(&row.fields[field])));
        table.push(cells);
    }
    print::aligned(&table, Vec::new())?;
    match order.len().saturating_sub(MOST_FIELDS) {
        0 => Ok(()),
        more => print::line(format_args!("  and {more} more, which --json lists")),
    }
}

fn show(estimate: &Estimate) -> Result<()> {
    show_rows(estimate)?;
    print::line("")?;
    show_fields(&estimate.rows)?;
    print::line(format_args!(
        "\u{2022} Each size includes about {} bytes of mesh and {} of attachments.",
        count(estimate.mesh_bytes),
        count(estimate.attachment_bytes)
    ))?;
    print::line(
        "\u{2022} A percentage is the error's root mean square over that of the quantity, in a sample.",
    )?;
    if estimate.rows.iter().all(|row| row.derived.is_none()) {
        return Ok(());
    }
    print::line(
        "\u{2022} The last columns come from the restored velocity. One that is nearly zero, as the Q-criterion",
    )?;
    print::line("  and the cross-flow are in a straight pipe, has a large percentage.")
}
