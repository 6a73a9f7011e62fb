//! Random coronary trees: branching by a power law, taper, and stenoses.

use std::f64::consts::{FRAC_PI_2, TAU};

use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::tree::{Node, Tree};

/// No branch starts thinner than this, in centimetres.
const THINNEST: f64 = 0.06;

/// A stenosis, along its branch.
struct Dip {
    centre: f64,
    half_length: f64,
    severity: f64,
}

impl Dip {
    /// The share of the radius that is lost at `x`.
    fn depth(&self, x: f64) -> f64 {
        let place = ((x - self.centre) / self.half_length).clamp(-1.0, 1.0);
        self.severity * (place * FRAC_PI_2).cos().powi(2)
    }
}

struct Grower {
    random: StdRng,
    nodes: Vec<Node>,
    spacing: f64,
    /// The chance that a branch has a stenosis.
    disease: f64,
    /// How much measured radii wobble.
    roughness: f64,
}

impl Grower {
    fn dips(&mut self, length: f64) -> Vec<Dip> {
        let mut dips = Vec::new();
        while dips.len() < 2 && self.random.random_bool(self.disease) {
            let half_length = self.random.random_range(0.15..(length * 0.4).min(1.2));
            let centre = self.random.random_range(half_length..length - half_length);
            let severity = self.random.random_range(0.1..0.75);
            dips.push(Dip {
                centre,
                half_length,
                severity,
            });
        }
        dips
    }

    fn branch(&mut self, mut parent: usize, radius: f64, generations: usize) {
        let longest = if generations == 0 { 8.0 } else { 3.5 };
        let length: f64 = self.random.random_range(0.8..longest);
        let taper = (self.random.random_range(0.0..0.04f64) * length).min(0.3);
        let dips = self.dips(length);
        let wavelength = self.random.random_range(0.3..1.5);
        let phase = self.random.random_range(0.0..6.3);
        let points = (length / self.spacing).ceil() as usize;
        for point in 1..=points {
            let x = length * point as f64 / points as f64;
            let healthy = radius * (1.0 - taper * x / length);
            let lost = dips.iter().map(|dip| dip.depth(x)).fold(0.0, f64::max);
            let wobble = 1.0 + self.roughness * (x / wavelength * TAU + phase).sin();
            self.nodes.push(Node {
                parent,
                length: length / points as f64,
                radius: healthy * (1.0 - lost) * wobble,
            });
            parent = self.nodes.len() - 1;
        }
        // The children's radii, to a power near Murray's 3, add up to the parent's.
        let power = self.random.random_range(2.3..3.0f64);
        let ratio = self.random.random_range(0.45..1.0f64);
        let larger = radius * (1.0 - taper) / (1.0 + ratio.powf(power)).powf(1.0 / power);
        if generations > 0 && larger * ratio > THINNEST {
            let side = self.random.random_range(0..generations);
            self.branch(parent, larger, generations - 1);
            self.branch(parent, larger * ratio, side);
        }
    }
}

impl Tree {
    /// The same tree for the same seed.
    pub(super) fn synthetic(seed: u64) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        let radius = random.random_range(0.11..0.28);
        let generations = random.random_range(0..=5);
        let spacing = random.random_range(0.03..0.1);
        let disease = random.random_range(0.0..0.45);
        let roughness = random.random_range(0.0..0.03);
        let mut grower = Grower {
            random,
            nodes: vec![Node {
                parent: 0,
                length: 0.0,
                radius,
            }],
            spacing,
            disease,
            roughness,
        };
        grower.branch(0, radius, generations);
        Self::new(grower.nodes).expect("grown trees are well formed")
    }
}
