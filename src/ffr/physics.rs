//! The steady reduced-order model at hyperaemia that labels the training data. CGS units.

use std::f64::consts::PI;

use super::tree::Tree;

const VISCOSITY: f64 = 0.04;
const DENSITY: f64 = 1.06;
/// 90 mmHg. The veins are at zero.
const AORTIC_PRESSURE: f64 = 90.0 * 1333.22;
/// The hyperaemic flow out of a healthy vessel, in mL/s per cm³ of its cubed radius.
const FLOW_PER_CUBED_RADIUS: f64 = 700.0;
/// Young and Tsai's coefficient for the loss where a jet expands.
const EXPANSION: f64 = 1.52;

/// The pressure that an edge loses to a flow q is `viscous` q + `expansion` q².
struct Edge {
    viscous: f64,
    expansion: f64,
}

/// The flow into an edge, as `slope` × the pressure upstream + `offset`.
#[derive(Clone, Copy, Default)]
struct Inflow {
    slope: f64,
    offset: f64,
}

impl Tree {
    fn edge(&self, at: usize) -> Edge {
        Edge {
            viscous: 8.0 * VISCOSITY / PI * self.slenderness(at),
            expansion: EXPANSION * DENSITY / (2.0 * PI * PI) * self.constriction(at),
        }
    }

    /// The sweep from the outlets up, with each edge replaced by its tangent at `flows`.
    fn inflows(&self, edges: &[Edge], flows: &[f64]) -> Vec<Inflow> {
        let mut inflows = vec![Inflow::default(); edges.len()];
        for at in (1..edges.len()).rev() {
            let mut onward = Inflow::default();
            if self.is_outlet(at) {
                onward.slope = FLOW_PER_CUBED_RADIUS * self.demand[at] / AORTIC_PRESSURE;
            }
            for &child in &self.children[at] {
                onward.slope += inflows[child].slope;
                onward.offset += inflows[child].offset;
            }
            let Edge { viscous, expansion } = edges[at];
            let flow = flows[at];
            let divisor = 1.0 + onward.slope * (viscous + 2.0 * expansion * flow);
            inflows[at] = Inflow {
                slope: onward.slope / divisor,
                offset: (onward.offset + onward.slope * expansion * flow * flow) / divisor,
            };
        }
        inflows
    }

    /// Pressure over aortic pressure at every node.
    ///
    /// Each edge loses R q + K q², and each outlet drains through a resistance. Newton's method
    /// replaces the edges by their tangents, and a tree of those is solved by one sweep each way.
    pub fn physics_ffr(&self) -> Vec<f64> {
        let count = self.nodes.len();
        let edges: Vec<_> = (0..count).map(|at| self.edge(at)).collect();
        let mut flows = vec![0.0; count];
        let mut pressures = vec![AORTIC_PRESSURE; count];
        for _ in 0..100 {
            let inflows = self.inflows(&edges, &flows);
            let mut change = 0.0f64;
            for at in 1..count {
                let Edge { viscous, expansion } = edges[at];
                let upstream = pressures[self.nodes[at].parent];
                let flow = inflows[at].slope * upstream + inflows[at].offset;
                let jet_loss = expansion * flows[at] * (2.0 * flow - flows[at]);
                pressures[at] = upstream - viscous * flow - jet_loss;
                change = change.max((flow - flows[at]).abs() / flow);
                flows[at] = flow;
            }
            if change < 1e-10 {
                break;
            }
        }
        pressures
            .into_iter()
            .map(|pressure| pressure / AORTIC_PRESSURE)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ffr::tree::Node;

    fn tube(radius: impl Fn(usize) -> f64) -> Tree {
        Tree::new(
            (0..=100)
                .map(|at: usize| Node {
                    parent: at.saturating_sub(1),
                    length: 0.1,
                    radius: radius(at),
                })
                .collect(),
        )
        .unwrap()
    }

    #[test]
    fn a_straight_tube_obeys_poiseuilles_law() {
        let ffr = tube(|_| 0.15).physics_ffr();
        let flow = FLOW_PER_CUBED_RADIUS * 0.15f64.powi(3) * ffr[100];
        for (at, ratio) in ffr.iter().enumerate() {
            let drop = 8.0 * VISCOSITY * (0.1 * at as f64) * flow / (PI * 0.15f64.powi(4));
            assert!(
                (AORTIC_PRESSURE * (1.0 - ratio) - drop).abs() < 1e-6,
                "node {at}"
            );
        }
    }

    #[test]
    fn a_stenosis_adds_the_expansion_loss() {
        let ffr = tube(|at| if at == 50 { 0.05 } else { 0.15 }).physics_ffr();
        let flow = FLOW_PER_CUBED_RADIUS * 0.15f64.powi(3) * ffr[100];
        let viscous = 8.0 * VISCOSITY * flow / PI * (9.9 / 0.15f64.powi(4) + 0.1 / 0.05f64.powi(4));
        let jet = flow / (PI * 0.05 * 0.05) - flow / (PI * 0.15 * 0.15);
        assert!(
            (AORTIC_PRESSURE * (1.0 - ffr[100]) - viscous - EXPANSION * DENSITY / 2.0 * jet * jet)
                .abs()
                < 1e-4
        );
    }
}
