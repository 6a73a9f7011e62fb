//! Networks (`spec/networks.md`).

use crate::codec::StoredNetwork;
use crate::format::record::{alternatives, record};
use crate::net::{Activation, Architecture, Encoding, Family, HashGrid, Model};

alternatives!(Model, "a model", {
    0 => Field,
    1 => Mlp,
    2 => MlpPe,
    3 => MlpPe2l,
    4 => MlpPe2lId,
    5 => MlpPe2lLin,
    6 => Siren,
    7 => MfnFourier,
    8 => MfnGabor,
    9 => Mhe,
});

record!(StoredNetwork {
    architecture,
    spacings,
    stored_rows,
    planes
});
record!(Architecture {
    family,
    inputs,
    hidden,
    outputs
});
record!(HashGrid {
    resolutions,
    features,
    table_bits
});

alternatives!(Family, "a network", {
    0 => Perceptron(activation),
    1 => Encoded(encodings),
    2 => Filters { gabor, scale },
    3 => Hashed(grid),
});

alternatives!(Encoding, "an encoding of a network's input", {
    0 => Cosines(frequencies),
    1 => Octaves(count),
    2 => Repeated(count),
    3 => Linear(count),
});

alternatives!(Activation, "an activation", {
    0 => Linear,
    1 => Relu,
    2 => Tanh,
    3 => Sigmoid,
    4 => Silu,
    5 => Exp,
    6 => Sine(omega),
});
