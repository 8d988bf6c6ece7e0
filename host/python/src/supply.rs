//! The arrays and the drawn numbers that a rack's text names.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use baton_effects::{Clip, Value, limits};
use baton_engine::Automation;
use baton_files::SampleFormat;
use baton_files::samples::Float;
use baton_language::Supply;
use baton_language::signature::Shape;

use crate::array::Array;
use crate::curve::breakpoints;

/// The most samples of audio in one array of a rack.
const MOST_SAMPLES: usize = 1 << 28;
/// The most values in a curve or a list.
const MOST_VALUES: usize = 1 << 26;

/// Each array by its name, with its own rate if it has one.
pub(crate) type Arrays = HashMap<String, (Array, Option<f64>)>;

#[derive(Debug)]
pub(crate) struct Values {
    arrays: Arrays,
    sample_rate: u32,
    shortest_curve: AtomicUsize,
}

impl Values {
    pub(crate) fn new(arrays: Arrays, sample_rate: u32) -> Self {
        Self {
            arrays,
            sample_rate,
            shortest_curve: usize::MAX.into(),
        }
    }

    /// The length of the shortest array so far that was taken for a value at each frame.
    pub(crate) fn shortest_curve(&self) -> usize {
        self.shortest_curve.load(Ordering::Relaxed)
    }

    fn of_array(
        &self,
        array: &Array,
        own_rate: Option<f64>,
        shape: Shape,
    ) -> Result<Value, String> {
        let rate = own_rate.unwrap_or(self.sample_rate.into());
        match shape {
            Shape::Audio if limits::RATES.contains(&(rate as u32)) && rate.fract() == 0.0 => Ok(
                Value::Audio(Clip::new(rate as u32, planes(array, MOST_SAMPLES)?).into()),
            ),
            Shape::Audio => Err(format!(
                "audio has a whole rate from 8000 to 768000 Hz, not {rate}"
            )),
            Shape::List(_) => Ok(Value::List(numbers(array)?.into())),
            Shape::Number(scale) if rate.is_normal() && rate > 0.0 => {
                if own_rate.is_none() {
                    self.shortest_curve
                        .fetch_min(array.frames, Ordering::Relaxed);
                }
                let points = breakpoints(&numbers(array)?, rate, scale.logarithmic);
                Ok(Value::Automated(Automation::Breakpoints(points.into())))
            }
            Shape::Number(_) => Err(format!("a curve has a rate above 0 Hz, not {rate}")),
            _ => Err("this parameter takes no array".into()),
        }
    }
}

impl Supply for Values {
    /// A name that is a number stands for itself, in the parameter's unit.
    fn value(&self, name: &str, shape: Shape) -> Option<Result<Value, String>> {
        if let Some((array, rate)) = self.arrays.get(name) {
            return Some(self.of_array(array, *rate, shape));
        }
        let number: f64 = name.parse().ok()?;
        Some(match shape {
            Shape::Number(scale) if scale.whole => Ok(number.round().into()),
            Shape::Number(_) => Ok(number.into()),
            _ => Err("this parameter is not one number, so it takes no range; use `OneOf`".into()),
        })
    }
}

fn numbers(array: &Array) -> Result<Vec<f64>, String> {
    if array.channels != 1 || !matches!(array.format, SampleFormat::F32 | SampleFormat::F64) {
        return Err("a parameter's array has one dimension, of floats".into());
    }
    Ok(planes(array, MOST_VALUES)?.swap_remove(0))
}

fn planes<T: Float>(array: &Array, most: usize) -> Result<Vec<Vec<T>>, String> {
    const PIECE: usize = 4096;
    let count = array.channels.saturating_mul(array.frames);
    if !(1..=most).contains(&count) {
        return Err(format!(
            "this array holds {count} values, and may hold 1 to {most}"
        ));
    }
    // The rate does not matter to reading.
    let mut reader = array.reader(48_000).map_err(|error| error.to_string())?;
    let mut planes = vec![vec![T::from(0.0); array.frames]; array.channels];
    for start in (0..array.frames).step_by(PIECE) {
        let end = array.frames.min(start + PIECE);
        let mut piece = Vec::from_iter(planes.iter_mut().map(|plane| &mut plane[start..end]));
        reader.read(&mut piece).map_err(|error| error.to_string())?;
    }
    if reader.findings().warnings.is_empty() {
        Ok(planes)
    } else {
        Err("this array holds NaN or infinity".into())
    }
}
