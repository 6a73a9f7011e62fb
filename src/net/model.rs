//! The models to choose from.

use crate::choice::choice;

choice! {
    /// What represents a field.
    pub enum Model {
        /// Latents on the mesh's nodes, steered by two small networks. By far the smallest.
        Field = "field",
        /// A tanh perceptron.
        Mlp = "mlp",
        /// `mlp` behind cosines of random frequencies.
        MlpPe = "mlp-pe",
        /// `mlp` behind sines and cosines of octaves.
        MlpPe2l = "mlp-pe-2l",
        /// Octaves of time; space is repeated as it is.
        MlpPe2lId = "mlp-pe-2l-id",
        /// Octaves of time; space goes through trained linear functions.
        MlpPe2lLin = "mlp-pe-2l-lin",
        /// A perceptron of sines.
        Siren = "siren",
        /// A multiplicative filter network of sines.
        MfnFourier = "mfn-fourier",
        /// A multiplicative filter network of Gabor wavelets.
        MfnGabor = "mfn-gabor",
        /// A SiLU perceptron behind a multi-resolution hash encoding.
        Mhe = "mhe",
    }
    default = Field
}
