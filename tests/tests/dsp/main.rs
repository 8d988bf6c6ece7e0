//! Filters, the compressor, the reverbs and the containers against independent truths, and one
//! suite of checks over the whole catalog.

mod amp;
mod catalog;
mod compressor;
mod containers;
mod convolution;
mod faults;
mod filters;
mod loudness;
mod matched;
mod motion;
mod random_racks;
mod reference;
mod reverb;
mod sinc;
mod waking;
