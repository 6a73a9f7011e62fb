//! Random coronary trees: branching by a power law, taper, and stenoses.

use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::{Node, Tree};

/// No branch starts thinner than this, in centimetres.
const THINNEST: f64 = 0.06;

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
    fn branch(&mut self, mut parent: usize, radius: f64, generations: usize) {
        let random = &mut self.random;
        let length = random.random_range(0.8..if generations == 0 { 8.0 } else { 3.5 });
        let taper = (random.random_range(0.0..0.04f64) * length).min(0.3);
        let mut stenoses = Vec::new();
        while stenoses.len() < 2 && random.random_bool(self.disease) {
            let half: f64 = random.random_range(0.15..(length * 0.4f64).min(1.2));
            stenoses.push((
                random.random_range(half..length - half),
                half,
                random.random_range(0.1..0.75),
            ));
        }
        let (points, wavelength, phase) = (
            (length / self.spacing).ceil() as usize,
            random.random_range(0.3..1.5),
            random.random_range(0.0..6.3),
        );
        for point in 1..=points {
            let x = length * point as f64 / points as f64;
            let dip = |&(centre, half, severity): &(f64, f64, f64)| {
                severity
                    * (((x - centre) / half).clamp(-1.0, 1.0) * std::f64::consts::FRAC_PI_2)
                        .cos()
                        .powi(2)
            };
            let wobble =
                1.0 + self.roughness * (x / wavelength * std::f64::consts::TAU + phase).sin();
            let radius = radius
                * (1.0 - taper * x / length)
                * (1.0 - stenoses.iter().map(dip).fold(0.0, f64::max))
                * wobble;
            self.nodes.push(Node {
                parent,
                length: length / points as f64,
                radius,
            });
            parent = self.nodes.len() - 1;
        }
        // The children's radii, to a power near Murray's 3, add up to the parent's.
        let (power, ratio) = (
            random.random_range(2.3..3.0f64),
            random.random_range(0.45..1.0f64),
        );
        let larger = radius * (1.0 - taper) / (1.0 + ratio.powf(power)).powf(1.0 / power);
        if generations > 0 && larger * ratio > THINNEST {
            let side = random.random_range(0..generations);
            self.branch(parent, larger, generations - 1);
            self.branch(parent, larger * ratio, side);
        }
    }
}

impl Tree {
    /// The same tree for the same seed.
    pub fn synthetic(seed: u64) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        let (radius, generations) = (random.random_range(0.11..0.28), random.random_range(0..=5));
        let (spacing, disease, roughness) = (
            random.random_range(0.03..0.1),
            random.random_range(0.0..0.45),
            random.random_range(0.0..0.03),
        );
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
