//! The dynamics, time, colour and routing effects, each against what theory says it does.

mod automation_timing;
mod colour;
mod dehum;
mod delay;
mod denoise;
mod dynamics;
mod envelope;
mod gain_meters;
mod leveller;
mod limiter;
mod modulation;
mod moving_filters;
mod normalize;
mod oversample;
mod pitch;
mod probe;
mod routing;
mod side_chain;
mod swept_filters;
mod true_peak;
mod voice;
