//! Colours for values, and the bar that explains them.

use glamx::DVec3 as Vector;
use itertools::Itertools;

/// Evenly spaced stops.
#[derive(Clone, Copy)]
pub struct Ramp {
    name: &'static str,
    stops: [[u8; 3]; 5],
}

impl Ramp {
    pub const VIRIDIS: Self = Self {
        name: "viridis",
        stops: [
            [68, 1, 84],
            [59, 82, 139],
            [33, 145, 140],
            [94, 201, 98],
            [253, 231, 37],
        ],
    };
    /// Without its black end, in which no shape shows.
    pub const MAGMA: Self = Self {
        name: "magma",
        stops: [
            [59, 15, 112],
            [140, 41, 129],
            [222, 73, 104],
            [254, 159, 109],
            [252, 240, 178],
        ],
    };
    pub const COOL_TO_WARM: Self = Self {
        name: "cool-to-warm",
        stops: [
            [59, 76, 192],
            [141, 176, 254],
            [221, 221, 221],
            [244, 154, 123],
            [180, 4, 38],
        ],
    };
}

/// A jet's few nodes would leave the rest of the wall one colour, so this share may be off the scale.
const OFF_SCALE: f64 = 0.02;
const MOST_INTERVALS: f64 = 5.0;

pub struct Scale {
    ramp: Ramp,
    /// The distance between ticks, and the first and last of them as multiples of that.
    stride: f64,
    first: i64,
    last: i64,
}

/// The least of 1, 2, 5, 10 and so on that is no less than `least`.
fn round_stride(least: f64) -> f64 {
    let decade = 10f64.powf(least.log10().floor());
    let mut strides = [1.0, 2.0, 5.0].into_iter().map(|digit| digit * decade);
    strides
        .find(|&own| own >= least * 0.999)
        .unwrap_or(10.0 * decade)
}

/// The ends of the finite `values`, less those that may be off the scale.
fn ends(values: &[f64]) -> [f64; 2] {
    let finite = values.iter().copied().filter(|value| value.is_finite());
    let sorted = finite.sorted_by(f64::total_cmp).collect_vec();
    let off = (OFF_SCALE * sorted.len() as f64) as usize;
    let ends = [sorted.get(off), sorted.iter().nth_back(off)];
    ends.map(|end| end.copied().unwrap_or(0.0))
}

impl Scale {
    pub fn between(low: f64, high: f64, ramp: Ramp) -> Self {
        let width = match (high - low).max(1e-4 * high.abs()) {
            0.0 => 1.0,
            width => width,
        };
        let stride = round_stride(width / MOST_INTERVALS);
        let first = (low / stride).floor() as i64;
        let last = ((high / stride).ceil() as i64).max(first + 1);
        Self {
            ramp,
            stride,
            first,
            last,
        }
    }

    pub fn from_zero(values: &[f64], ramp: Ramp) -> Self {
        Self::between(0.0, ends(values)[1], ramp)
    }

    pub fn around(values: &[f64], ramp: Ramp) -> Self {
        let [low, high] = ends(values);
        Self::between(low, high, ramp)
    }

    /// 0 at its low end, and 1 at its high one.
    fn share(&self, value: f64) -> f64 {
        (value / self.stride - self.first as f64) / (self.last - self.first) as f64
    }

    pub fn colour(&self, value: f64) -> Vector {
        let stops = self
            .ramp
            .stops
            .map(|stop| Vector::from_array(stop.map(f64::from)));
        let place = self.share(value).clamp(0.0, 1.0) * (stops.len() - 1) as f64;
        let stop = (place as usize).min(stops.len() - 2);
        stops[stop].lerp(stops[stop + 1], place - stop as f64)
    }

    fn tick_text(&self, tick: i64, values: &[f64]) -> String {
        let value = tick as f64 * self.stride;
        let decimals = (-self.stride.log10().floor()).max(0.0) as usize;
        let number = match self.stride {
            _ if tick == 0 => "0".into(),
            1e-4..1e6 => format!("{value:.decimals$}"),
            _ => format!("{value:.1e}"),
        };
        let shares = || values.iter().map(|&value| self.share(value));
        if tick == self.last && shares().any(|share| share > 1.001) {
            format!("≥{number}")
        } else if tick == self.first && shares().any(|share| share < -0.001) {
            format!("≤{number}")
        } else {
            number
        }
    }

    /// SVG, over the width `across` and from `top` down. Its ends say if `values` go beyond them.
    pub fn bar(&self, values: &[f64], across: std::ops::Range<f64>, top: f64) -> String {
        let Ramp { name, stops } = self.ramp;
        let stop = |(at, [red, green, blue]): (usize, [u8; 3])| {
            let offset = at as f64 / (stops.len() - 1) as f64;
            format!("<stop offset=\"{offset}\" stop-color=\"rgb({red},{green},{blue})\"/>")
        };
        let stops: String = stops.into_iter().enumerate().map(stop).collect();
        let (left, width) = (across.start, across.end - across.start);
        let mut svg = format!(
            "<linearGradient id=\"{name}\">{stops}</linearGradient>\
             <rect x=\"{left}\" y=\"{top}\" width=\"{width}\" height=\"30\" fill=\"url(#{name})\"/>"
        );
        for tick in self.first..=self.last {
            let x = left + width * self.share(tick as f64 * self.stride);
            svg += &format!(
                "<path d=\"M{x:.0} {top}v42\" stroke=\"#1c2430\" stroke-width=\"2\"/>\
                 <text class=\"label\" x=\"{x:.0}\" y=\"{}\" text-anchor=\"middle\">{}</text>",
                top + 78.0,
                self.tick_text(tick, values)
            );
        }
        svg
    }
}
